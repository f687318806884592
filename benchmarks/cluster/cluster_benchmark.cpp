// How fast an MPI job gets through trials when the devices are simulated. The search, the journal
// and the messages are real; each rank's device only waits for a fixed time.
//
// usage: mpirun -n RANKS cluster_benchmark MILLISECONDS_A_TRIAL TRIALS
#include <fmt/format.h>

#include <deque>
#include <thread>

#include "core/space/reader.hpp"
#include "tune/cluster/cluster.hpp"

namespace varitune {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class SimulatedDevice final : public Executor {
 public:
  explicit SimulatedDevice(std::chrono::milliseconds trial) : trial_(trial) {}

  const Capability& capability() const override { return capability_; }

  void submit(Order order) override {
    const Outcome outcome{.timing = Timing{1, 0, 1}, .resources = Resources{}};
    if (const auto* screening = std::get_if<Screening>(&order)) {
      busy_until_ = std::max(busy_until_, Clock::now()) + trial_;
      due_.emplace_back(busy_until_, Screened{screening->id, outcome});
    } else if (const auto* final = std::get_if<Final>(&order)) {
      due_.emplace_back(Clock::now(), FinalRound{std::vector(final->finalists.size(), outcome)});
    } else if (const auto* probe = std::get_if<Probe>(&order)) {
      due_.emplace_back(Clock::now(), FinalRound{std::vector(probe->variants.size(), outcome)});
    }
  }

  std::optional<Event> wait(std::chrono::microseconds patience) override {
    const Clock::time_point deadline = Clock::now() + patience;
    const bool in_time = !due_.empty() && due_.front().first <= deadline;
    std::this_thread::sleep_until(in_time ? due_.front().first : deadline);
    if (!in_time) return std::nullopt;
    Event event = std::move(due_.front().second);
    due_.pop_front();
    return event;
  }

 private:
  Capability capability_{{.name = "simulated"}, "none", 1};
  std::chrono::milliseconds trial_;
  Clock::time_point busy_until_;
  std::deque<std::pair<Clock::time_point, Event>> due_;
};

void benchmark(std::chrono::milliseconds trial, std::uint64_t trials) {
  const std::unique_ptr<Cluster> cluster =
      join_cluster([&](auto&&...) { return std::make_unique<SimulatedDevice>(trial); });
  if (!cluster->leads()) return cluster->follow(settled({}));

  const TemporaryFolder folder;
  write_file(folder.path() / "k.cu", "");
  const auto bundle =
      std::make_shared<const Bundle>(make_bundle(parse_space(R"j({
    "kernel": {"source": "k.cu", "entry": "k"}, "arguments": [], "reference": "none",
    "parameters": {"A": "range(100)", "B": "range(100)", "C": "range(100)"},
    "launch": {"block": [1], "grid": [1]}})j",
                                                             "simulated.json", folder.path())));

  const Clock::time_point start = Clock::now();
  const TuneOptions options{.strategy = "exhaustive", .trials = trials, .cache_dir = folder.path()};
  const std::size_t done = cluster->lead(bundle, settled(options)).at(0).trials.size();
  const double seconds = Seconds(Clock::now() - start).count();
  fmt::print("{} trials of {} ms in {:.2f} s: {:.0f} a second", done, trial.count(), seconds,
             done / seconds);
  if (trial.count() > 0)
    fmt::print(", as many as {:.2f} devices that never wait",
               done * Seconds(trial).count() / seconds);
  fmt::print("\n");
}

}  // namespace
}  // namespace varitune

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: mpirun -n RANKS cluster_benchmark MILLISECONDS_A_TRIAL TRIALS\n");
    return 2;
  }
  varitune::benchmark(std::chrono::milliseconds(std::stoul(argv[1])), std::stoul(argv[2]));
}
