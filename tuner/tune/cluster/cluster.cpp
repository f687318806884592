#include "tune/cluster/cluster.hpp"

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/support/locations.hpp"
#include "measure/workers/local_executor.hpp"
#include "measure/workers/messages.hpp"
#include "tune/cluster/ranks.hpp"
#include "tune/cluster/shipment.hpp"

namespace varitune {
namespace {

using Clock = std::chrono::steady_clock;

/// The ranks of a node take its GPUs in turn, and share its cores unless each is bound to its own.
std::unique_ptr<Executor> make_rank_executor(std::shared_ptr<const Bundle> bundle,
                                             TuneOptions options, LocalRank local_rank) {
  std::vector<Card> cards = chosen_cards(options);
  if (options.device.empty() && !cards.front().info.is_host()) cards = select_cards("all");
  if (options.jobs == 0 && usable_cores() == std::thread::hardware_concurrency()) {
    options.jobs = std::max<std::size_t>(usable_cores() / local_rank.count, 1);
  }
  return make_local_executor(std::move(bundle), {cards[local_rank.index % cards.size()]},
                             worker_settings(options, {}));
}

/// Processes whose MPI library does not understand their launcher each become a job of one rank,
/// and would each repeat the whole search.
void refuse_unjoined(int ranks) {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::optional<std::string> started = environment(variable);
    if (!started) continue;
    if (ranks > 1 || *started == "1") return;
    throw Error(fmt::format(
        "{} processes were started ({}), but MPI did not join them. Give srun --mpi=pmix or "
        "--mpi=pmi2, or use the mpirun of the MPI that tune was built with",
        *started, variable));
  }
}

class MpiCluster final : public Cluster {
 public:
  explicit MpiCluster(MakeExecutor make) : make_(std::move(make)) { refuse_unjoined(link_.size()); }

  ~MpiCluster() override {
    if (!leads() || link_.gave_up()) return;
    for (int rank = 1; rank < link_.size(); ++rank) link_.send(rank, {{"quit", true}});
    // Their last results must be taken off the wire before MPI can end.
    const Clock::time_point deadline = Clock::now() + silence_limit;
    Json message;
    for (int left = link_.size() - 1; left > 0;) {
      if (link_.poll(message)) {
        left -= message.contains("quit") ? 1 : 0;
      } else if (Clock::now() < deadline) {
        std::this_thread::sleep_for(poll_interval);
      } else {
        link_.give_up();
        return;
      }
    }
  }

  bool leads() const override { return link_.rank() == 0; }

  std::vector<ProblemResult> lead(const std::shared_ptr<const Bundle>& bundle,
                                  const TuneOptions& options) override {
    const std::unique_ptr<Executor> own = make_(bundle, options, link_.local_rank());
    ship(link_, bundle, chosen_problems(bundle->space, options), own->capability().device);
    std::map<std::string, Ranks> models;
    for (const auto& [rank, capability] : roll_call(own->capability())) {
      models.try_emplace(capability.device.name, link_, *own).first->second.add(rank, capability);
    }
    std::vector<ProblemResult> results;
    for (auto& [name, ranks] : models) {
      if (!tune_on(ranks, bundle, options, results)) break;
    }
    return results;
  }

  void follow(const TuneOptions& options) override {
    // Rank 0 gets these signals too, and ends the job in good order.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_IGN);
    Delivery delivery;
    std::unique_ptr<Executor> executor;
    bool failed = false;  // in this task: its error has been sent
    Clock::time_point heartbeat = Clock::now();
    while (true) {
      try {
        Json message;
        if (!link_.poll(message)) {
          relay(failed ? nullptr : executor.get(), heartbeat);
        } else if (message.contains("quit")) {
          break;
        } else if (message.contains("order")) {
          failed = failed && message.at("task") == task_;
          task_ = message.at("task");
          executor->submit(from_wire<Order>(message["order"]));
        } else if (auto bundle = delivery.take(message)) {
          executor = make_(std::move(bundle), options, link_.local_rank());
          tell({{"capability", executor->capability()}});
        }
      } catch (const std::exception&) {
        tell(pack_current_error());
        failed = true;
      }
    }
    executor.reset();
    tell({{"quit", true}});
  }

 private:
  std::map<int, Capability> roll_call(const Capability& own) {
    std::map<int, Capability> capabilities{{0, own}};
    for (Json message; std::ssize(capabilities) < link_.size();) {
      const std::optional<int> rank = link_.poll(message);
      if (!rank) {
        std::this_thread::sleep_for(poll_interval);
      } else if (message.contains("error")) {
        message["message"] =
            fmt::format("rank {}: {}", *rank, message["message"].get<std::string>());
        throw_if_error(message);
      } else if (message.contains("capability")) {
        message["capability"].get_to(capabilities[*rank]);
      }
    }
    return capabilities;
  }

  /// Waits a moment for a result, and passes it on.
  void relay(Executor* executor, Clock::time_point& heartbeat) {
    if (executor == nullptr) {
      std::this_thread::sleep_for(poll_interval);
    } else if (const std::optional<Event> event = executor->wait(poll_interval)) {
      tell({{"event", to_wire(*event)}});
    }
    if (Clock::now() - heartbeat < heartbeat_interval) return;
    heartbeat = Clock::now();
    tell(Json::object());
  }

  void tell(Json message) {
    message["task"] = task_;
    link_.send(0, message);
  }

  MakeExecutor make_;
  Link link_;
  std::uint64_t task_ = 0;
};

}  // namespace

std::unique_ptr<Cluster> join_cluster(MakeExecutor make) {
  return std::make_unique<MpiCluster>(make ? std::move(make) : make_rank_executor);
}

}  // namespace varitune
