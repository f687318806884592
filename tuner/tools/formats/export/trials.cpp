// T4 results and Kernel Tuner's cache. Both count in milliseconds.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/domain.hpp"
#include "core/store/serialise.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "tools/formats/export/export.hpp"

namespace varitune {
namespace {

constexpr int digits = 6;

/// A trial's wall time is stored as one figure. What the samples did not take counts as compiling.
struct Milliseconds {
  double kernel = 0, benchmark = 0, compile = 0;

  explicit Milliseconds(const Trial& trial) {
    if (const auto& timing = trial.outcome.timing) {
      kernel = rounded(timing->time_us / 1000, digits);
      benchmark = rounded(kernel * timing->samples * timing->batch, digits);
    }
    compile = rounded(std::max(0.0, trial.seconds * 1000 - benchmark), digits);
  }
};

/// As Python prints a moment in UTC.
std::string timestamp(std::int64_t milliseconds) {
  return fmt::format("{:%F %T}.{:03}000+00:00", fmt::gmtime(milliseconds / 1000),
                     milliseconds % 1000);
}

std::string_view invalidity(Status status, T4Style style) {
  switch (status) {
    case Status::ok: return "correct";
    case Status::wrong_result: return "correctness";
    case Status::compile_error: return "compile";
    case Status::timeout: return style == T4Style::ktt ? "runtime" : "timeout";
    default: return "runtime";
  }
}

Json t4_result(const Trial& trial, T4Style style) {
  const Milliseconds time(trial);
  const bool is_ok = trial.outcome.status == Status::ok;
  Json configuration = Json::object();
  for (const auto& [name, value] : trial.parameters) {
    configuration[name] = style == T4Style::ktt ? Json(value.text()) : Json(value);
  }
  Json runtimes = Json::array();
  Json measurements = Json::array();
  if (is_ok || style == T4Style::ktt) {
    runtimes.push_back(time.kernel);
    measurements.push_back({{"name", "time"}, {"value", time.kernel}, {"unit", "ms"}});
  }
  // The schema has `compilation_time`, but both tuners write and read `compilation`.
  const Json times = {{"compilation_time", time.compile},
                      {"compilation", time.compile},
                      {"benchmark", time.benchmark},
                      {"framework", 0},
                      {"search_algorithm", 0},
                      {"validation", 0},
                      {"runtimes", runtimes}};
  return {{"timestamp", timestamp(trial.finished)},
          {"configuration", configuration},
          {"times", times},
          {"invalidity", invalidity(trial.outcome.status, style)},
          {"correctness", is_ok ? 1 : 0},
          {"validated", trial.outcome.validated},
          {"objectives", Json::array({"time"})},
          {"measurements", measurements}};
}

std::string python_text(const Value& value) {
  if (value.is_bool()) return value.as_bool() ? "True" : "False";
  return value.text();
}

Json cache_entry(const Trial& trial) {
  const Milliseconds time(trial);
  Json entry;
  if (trial.outcome.status == Status::ok) {
    entry = {{"time", time.kernel}, {"times", Json::array({time.kernel})}};
  } else {
    const bool compiled = trial.outcome.status != Status::compile_error;
    entry["__error__"] = compiled ? "RuntimeFailedConfig" : "CompilationFailedConfig";
  }
  entry.update({{"compile_time", time.compile},
                {"verification_time", 0},
                {"benchmark_time", time.benchmark},
                {"strategy_time", 0},
                {"framework_time", 0},
                {"timestamp", timestamp(trial.finished)}});
  Json parameters = trial.parameters;
  for (const auto& [name, value] : trial.parameters) {
    if (!entry.contains(name)) continue;
    throw InputError(
        fmt::format("a Kernel Tuner cache has no room for a parameter named '{}'", name));
  }
  parameters.update(entry);
  return parameters;
}

/// Known where the space came from a T1 file.
Json problem_size(const Problem& problem) {
  Json sizes = Json::array();
  for (const char* name : {"problem_size_x", "problem_size_y", "problem_size_z"}) {
    if (const Value* size = problem.find(name)) sizes.push_back(*size);
  }
  return sizes;
}

/// An object of many members, without the search for each key that `operator[]` would make.
Json cache_entries(const TuningRun& run, const Domain& domain) {
  Json::object_t entries;
  entries.reserve(run.trials.size());
  for (const Trial& trial : run.trials) {
    if (!domain.locate(trial.parameters)) continue;
    std::vector<std::string> values;
    for (const Axis& axis : domain.axes())
      values.push_back(python_text(trial.parameters.at(axis.name)));
    entries.emplace_back(join(values, ","), cache_entry(trial));
  }
  return entries;
}

}  // namespace

std::string t4_results(const TuningRun& run, T4Style style) {
  Json results = Json::array();
  std::int64_t latest = 0;
  for (const Trial& trial : run.trials) {
    results.push_back(t4_result(trial, style));
    latest = std::max(latest, trial.finished);
  }
  const Json metadata = {{"timeunit", "milliseconds"},
                         {"compute_api", "CUDA"},
                         {"platform", run.device.is_host() ? "host" : "NVIDIA CUDA"},
                         {"device", run.device.name},
                         {"timestamp", timestamp(latest)},
                         {"autotuner", "Varitune"},
                         {"autotuner_version", version()},
                         {"space", run.space.name},
                         {"problem", run.problem}};
  return dump(
             {{"schema_version", "1.0.0"}, {"metadata", metadata}, {"results", std::move(results)}},
             1) +
         "\n";
}

std::string kernel_tuner_cache(const TuningRun& run, const Warn& warn) {
  const std::unique_ptr<Domain> domain = make_domain(run.space, run.problem, run.device);
  Json cache = {{"device_name", run.device.name}, {"kernel_name", run.space.entry}};
  std::erase_if(cache["kernel_name"].get_ref<std::string&>(),
                [](char c) { return c == '{' || c == '}'; });
  if (Json sizes = problem_size(run.problem); !sizes.empty()) cache["problem_size"] = sizes;
  cache["tune_params_keys"] = Json::array();
  cache["tune_params"] = Json::object();
  for (const Axis& axis : domain->axes()) {
    cache["tune_params_keys"].push_back(axis.name);
    cache["tune_params"][axis.name] = axis.values;
  }
  cache["objective"] = "time";
  // Kernel Tuner resumes by cutting the last two lines off, so this comes last, and indented.
  const Json& entries = cache["cache"] = cache_entries(run, *domain);

  if (entries.size() < run.trials.size()) {
    warn(fmt::format("left out {} whose configuration the space no longer has",
                     plural(run.trials.size() - entries.size(), "trial")));
  }
  if (const double valid = domain->size().count; static_cast<double>(entries.size()) < valid) {
    warn(
        fmt::format("{} of {:.0f} configurations are measured, and a simulation stops at one that "
                    "is not; restrict it to those, or tune with --strategy exhaustive",
                    entries.size(), valid));
  }
  return dump(cache, 0) + "\n";
}

}  // namespace varitune
