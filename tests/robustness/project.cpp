#include "robustness/project.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include <varitune/error.hpp>

#include "core/support/locations.hpp"

namespace varitune::test {
namespace {

constexpr std::string_view kernel = R"(#include "offset.h"

__global__ void copy(const float* in, float* out, int work) {
#ifdef WORK
  work = WORK;
#endif
  for (volatile int i = 0; i < work || work == -3; i = i + 1) {}
  if (work == -1) out[1000] = 0;
  if (work == -2) __trap();
  out[threadIdx.x] = in[threadIdx.x] + offset;
}

__global__ void reference(const float* in, float* out, int) {
  out[threadIdx.x] = offset + in[threadIdx.x];
}
)";

nlohmann::json document(const Finished& finished) {
  if (finished.status != 0) {
    throw Error(fmt::format("exit status {}:\n{}", finished.status, finished.err));
  }
  return nlohmann::json::parse(finished.out);
}

}  // namespace

std::vector<int> Summary::measured() const {
  std::vector<int> values;
  for (const Row& row : trials) {
    if (!row.resumed) values.push_back(row.work);
  }
  std::ranges::sort(values);
  return values;
}

const Summary::Row& Summary::trial(int work) const {
  return trials.at(std::ranges::find(trials, work, &Row::work) - trials.begin());
}

Summary parse_summary(const Finished& finished) {
  const nlohmann::json result = document(finished).at("results").at(0);
  Summary summary;
  for (const nlohmann::json& trial : result.at("trials")) {
    const nlohmann::json& message = trial.at("message");
    summary.trials.push_back({trial.at("parameters").at("WORK"), trial.at("status"),
                              message.is_string() ? message.get<std::string>() : "",
                              trial.at("resumed")});
  }
  if (!result.at("best").is_null()) summary.best = result["best"].at("parameters").at("WORK");
  return summary;
}

Project::Project(const std::string& values, const Path& name) : folder(scratch.path() / name) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // orphans become this process's children
  write_file(folder / "copy.cu", kernel);
  write_file(folder / "offset.h", "constexpr float offset = 0.5f;\n");
  write_space(values);
}

void Project::write_space(const std::string& values, bool compiled_apart) const {
  write_file(folder / "copy.json", fmt::format(R"({{
    "kernel": {{"source": "copy.cu", "entry": "copy"}},
    "parameters": {{"WORK": {{"values": "{}", "define": {}}}}},
    "arguments": [
      {{"name": "in", "type": "float32", "shape": [4], "fill": {{"uniform": [0.25, 1.5]}}}},
      {{"name": "out", "type": "float32", "shape": [4], "role": "out"}},
      {{"name": "work", "type": "int32", "value": "WORK"}}],
    "launch": {{"block": [4], "grid": [1]}},
    "reference": {{"entry": "reference", "block": [4], "grid": [1],
                  "arguments": ["in", "out", {{"name": "none", "type": "int32", "value": 0}}]}}
  }})",
                                               values, compiled_apart));
}

void Project::wrap_compiler(const std::string& first) {
  const Path script = scratch.write(
      "compiler", fmt::format("#!/bin/sh\nunit=$(cat)\n{}\nprintf '%s\\n' \"$unit\" | {} \"$@\"\n",
                              first, varitune::environment("CXX").value_or("c++")));
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  environment["CXX"] = script;
}

Words Project::command(const Words& flags) const {
  Words words{build_dir() / "tune", "--space", folder / "copy.json",
              "--device",           "host",    "--cache-dir",
              folder / "cache",     "--json"};
  if (std::ranges::count(flags, "--strategy") == 0)
    words.insert(words.end(), {"--strategy", "exhaustive"});
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

Finished Project::run(const Words& flags) const {
  return test::run(command(flags), folder, environment);
}

Summary Project::tune(const Words& flags) const { return parse_summary(run(flags)); }

Project::Answer Project::lookup() const {
  const nlohmann::json answer = document(test::tune(
      {"lookup", "--space", "copy.json", "--device", "host", "--cache-dir", "cache", "--json"},
      folder, environment));
  if (answer.at("match") != (answer.at("stale") == true ? "default" : "exact"))
    throw Error("no winner is stored: " + answer.dump());
  return {answer.at("parameters").at("WORK"), answer.at("stale")};
}

std::vector<Trial> Project::stored() const {
  std::vector<Trial> trials;
  scan_journal(journal(), {}, [&](Trial&& trial) { trials.push_back(std::move(trial)); });
  return trials;
}

std::size_t Project::lines() const {
  return std::filesystem::exists(journal()) ? std::ranges::count(read_file(journal()), '\n') : 0;
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

bool no_orphans() {
  const auto none_left = [] {
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    return ended < 0;
  };
  return eventually(none_left, std::chrono::seconds(10));
}

}  // namespace varitune::test
