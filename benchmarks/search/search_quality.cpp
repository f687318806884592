// How near each strategy comes to the optimum of recorded landscapes.
//
// usage: search_quality FOLDER [SEEDS [CASE...]]
// FOLDER holds KERNEL__DEVICE.csv files. A case is a strategy, then optionally "/16" for that many
// proposals in flight, then optionally "+priors" for the kernel's other files.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <ctime>
#include <future>
#include <thread>

#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "tools/formats/recorded/recorded.hpp"
#include "tune/search/replay.hpp"

namespace varitune {
namespace {

constexpr std::array<std::size_t, 4> checkpoints{25, 50, 100, 200};

struct File {
  std::string kernel;
  Landscape landscape;
};

struct Run {
  std::array<double, checkpoints.size()> quality{};
  double seconds = 0;
};

std::vector<File> read_folder(const Path& folder) {
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".csv") paths.push_back(entry.path());
  }
  if (paths.empty()) throw InputError(folder.string() + " has no .csv file");
  std::sort(paths.begin(), paths.end());
  std::vector<File> files;
  for (const Path& path : paths) {
    const std::string name = path.stem().string();
    files.push_back({name.substr(0, name.find("__")),
                     Landscape(read_recorded(path, [](const std::string&) {}).front().recording)});
    if (!files.back().landscape.best_time_us()) throw InputError(path.string() + " has no time");
  }
  return files;
}

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

Run run_once(const Landscape& landscape, std::string_view strategy, const SearchOptions& options,
             std::size_t in_flight) {
  const double start = thread_seconds();
  std::vector<Evaluation> evaluations = replay(landscape, strategy, options, in_flight);
  Run run{{}, thread_seconds() - start};
  for (std::size_t i = checkpoints.size(); i-- > 0;) {
    evaluations.resize(std::min(evaluations.size(), checkpoints[i]));
    const Evaluation* best = best_of(evaluations);
    run.quality[i] = best != nullptr ? *landscape.best_time_us() / *best->time_us : 0;
  }
  return run;
}

/// A run for each seed. No two files share a seed, so that their runs are independent.
std::vector<Run> run_file(const std::vector<File>& files, std::size_t index, std::size_t seeds,
                          std::string_view name) {
  const std::vector<std::string_view> parts = split(split(name, '+').front(), '/');
  const std::size_t in_flight = parts.size() > 1 ? Value::parse(parts[1]).as_uint() : 1;
  SearchOptions options{0, checkpoints.back()};
  for (const File& other : files) {
    if (name.ends_with("+priors") && other.kernel == files[index].kernel &&
        &other != &files[index]) {
      options.priors.push_back(other.landscape.as_prior());
    }
  }
  std::vector<Run> runs;
  for (std::size_t seed = 0; seed < seeds; ++seed) {
    options.seed = index * seeds + seed;
    runs.push_back(run_once(files[index].landscape, parts[0], options, in_flight));
  }
  return runs;
}

void print_row(std::string_view name, const std::vector<std::vector<Run>>& by_file) {
  const auto files = static_cast<double>(by_file.size());
  const auto seeds = static_cast<double>(by_file.front().size());
  fmt::print("| {} | {} |", name, seeds);
  for (std::size_t i = 0; i < checkpoints.size(); ++i) {
    double sum = 0, variance = 0;
    for (const std::vector<Run>& runs : by_file) {
      double mean = 0;
      for (const Run& run : runs) mean += run.quality[i] / seeds;
      for (const Run& run : runs) variance += std::pow(run.quality[i] - mean, 2) / seeds;
      sum += mean;
    }
    fmt::print(" {:.4f} ± {:.4f} |", sum / files,
               std::sqrt(variance / std::max(seeds - 1, 1.0)) / files);
  }
  double slowest = 0;
  for (const std::vector<Run>& runs : by_file) {
    for (const Run& run : runs) slowest = std::max(slowest, run.seconds);
  }
  fmt::print(" {:.3f} |\n", slowest);
  std::fflush(stdout);
}

void run_case(const std::vector<File>& files, std::size_t seeds, std::string_view name) {
  const char* jobs = std::getenv("JOBS");
  std::vector<std::future<void>> workers(std::max<std::size_t>(
      jobs != nullptr ? Value::parse(jobs).as_uint() : std::thread::hardware_concurrency(), 1));
  std::vector<std::vector<Run>> by_file(files.size());
  std::atomic<std::size_t> next = 0;
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t i = 0; (i = next++) < files.size();)
        by_file[i] = run_file(files, i, seeds, name);
    });
  }
  for (const std::future<void>& worker : workers) worker.wait();
  for (std::future<void>& worker : workers) worker.get();
  print_row(name, by_file);
}

}  // namespace
}  // namespace varitune

int main(int argc, char** argv) try {
  using namespace varitune;
  const std::size_t seeds = argc > 2 ? Value::parse(argv[2]).as_uint() : 30;
  if (argc < 2 || seeds == 0) throw InputError("usage: search_quality FOLDER [SEEDS [CASE...]]");
  std::vector<std::string> cases{"auto",    "auto/16",   "auto+priors",
                                 "genetic", "annealing", "random"};
  if (argc > 3) cases.assign(argv + 3, argv + argc);
  const std::vector<File> files = read_folder(argv[1]);
  fmt::print("| Strategy | Seeds | 25 | 50 | 100 | 200 | Slowest run, CPU s |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- | --- |\n");
  for (const std::string& name : cases) run_case(files, seeds, name);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 2;
}
