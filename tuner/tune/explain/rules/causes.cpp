// Each cause in words, with the numbers behind it and the lines where it happens.

#include "tune/explain/rules/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "core/support/text.hpp"

namespace varitune::explaining {
namespace {

constexpr std::array<const char*, 17> cause_names{"bank_conflicts",
                                                  "uncoalesced",
                                                  "more_traffic",
                                                  "few_bytes_in_flight",
                                                  "too_few_blocks",
                                                  "low_occupancy",
                                                  "local_memory",
                                                  "atomic_contention",
                                                  "divergence",
                                                  "barriers",
                                                  "texture_rate",
                                                  "slow_arithmetic",
                                                  "more_instructions",
                                                  "more_launches",
                                                  "work_removed",
                                                  "no_difference",
                                                  "unknown"};

std::string counted(double number) { return format_count(std::llround(number)); }

/// "Its 9,984 bytes of shared memory", or whatever else leaves no room for one more block.
std::pair<std::string, const char*> find_scarce_resource(const Work& work) {
  const auto round_up = [](double number, double unit) { return std::ceil(number / unit) * unit; };
  const DeviceInfo& device = work.device;
  const double one_more = work["blocks_per_sm"] + 1;
  const double reserved = device.arch >= 80 ? 1024 : 0;  // by the driver, in each block
  if (work["shared_bytes"] > 0 && one_more * round_up(work["shared_bytes"] + reserved, 128) >
                                      static_cast<double>(device.shared_bytes_per_sm)) {
    return {
        fmt::format("Its {} bytes of shared memory for each block", counted(work["shared_bytes"])),
        "Use less shared memory for each block, or give the block more threads."};
  }
  constexpr double schedulers = 4, registers_per_scheduler = 16384;
  const double warps =
      std::floor(share_of(registers_per_scheduler, round_up(work["registers"], 8) * 32)) *
      schedulers;
  if (one_more * std::ceil(work["threads"] / 32) > warps) {
    return {fmt::format("Its {} registers for each thread", counted(work["registers"])),
            "Keep fewer values alive at once, or cap the registers with __launch_bounds__."};
  }
  return {fmt::format("Its blocks of {} threads", counted(work["threads"])),
          "Try blocks of 128 or 256 threads."};
}

class Telling {
 public:
  Telling(Cause cause, const Comparison& step)
      : slow_(step.slower), fast_(step.faster), has_counters_(slow_.sums.contains("duration_us")) {
    told_.cause = cause_names[static_cast<std::size_t>(cause)];
    told_.step = step.step;
    switch (cause) {
      case Cause::bank_conflicts: bank_conflicts(); break;
      case Cause::uncoalesced: uncoalesced(); break;
      case Cause::more_traffic: more_traffic(); break;
      case Cause::few_bytes_in_flight: few_bytes_in_flight(); break;
      case Cause::too_few_blocks: too_few_blocks(); break;
      case Cause::low_occupancy: low_occupancy(); break;
      case Cause::local_memory: local_memory(); break;
      case Cause::atomic_contention: atomic_contention(); break;
      case Cause::divergence: divergence(); break;
      case Cause::barriers: barriers(); break;
      case Cause::texture_rate: texture_rate(); break;
      case Cause::slow_arithmetic: slow_arithmetic(); break;
      case Cause::more_instructions: more_instructions(); break;
      case Cause::more_launches: more_launches(); break;
      case Cause::work_removed: work_removed(); break;
      case Cause::unknown: unknown(); break;
      case Cause::no_difference: break;
    }
  }

  const Explanation::Cause& told() const { return told_; }

 private:
  using Amount = std::function<double(const Work&)>;
  /// Counts of a line, each with its factor.
  using Weights = std::vector<std::pair<const char*, double>>;

  static Amount counter(const char* name, double factor = 1) {
    return [=](const Work& work) { return factor * work[name]; };
  }
  static Amount in_lines(const char* name) {
    return [=](const Work& work) { return work.in_lines(name); };
  }
  static Amount busy(UnitKind kind) {
    return [=](const Work& work) {
      double most = 0;
      for (const Unit& unit : units())
        most = std::max(most, unit.kind == kind ? work.busy_us(unit) : 0);
      return std::min(share_of(most, work.span_us()), 1.0);
    };
  }
  static Amount stalled(const char* reason) {
    return [=](const Work& work) { return work.stalled({reason}); };
  }

  void say(std::string text, std::string advice) {
    told_.text = std::move(text);
    told_.advice = std::move(advice);
  }

  /// Adds a row of evidence, unless both have none of it. Gives the slower one's value.
  double show(std::string name, const Amount& amount, const char* unit = "") {
    const double slow = amount(slow_), fast = amount(fast_);
    if (slow != 0 || fast != 0) told_.evidence.push_back({std::move(name), slow, fast, unit});
    return slow;
  }

  /// "3.2× as much ", or `otherwise` where the faster one has next to none.
  std::string times(const Amount& amount, const char* words, const char* otherwise) const {
    const double ratio = share_of(amount(slow_), amount(fast_));
    return ratio >= 1.02 && ratio < 1000 ? fmt::format("{} {}", format_ratio(ratio), words)
                                         : otherwise;
  }

  /// Ranks lines by what they have beyond the faster variant's same lines. Where instructions were
  /// not counted, the lines that have `code` of some kind stand in.
  void blame_lines(const Weights& counts, const char* code = nullptr) {
    const bool is_counted = slow_.in_lines("instructions") > 0;
    if (!is_counted && code == nullptr) return;
    const auto weigh = [&](const Measurements& line) {
      double sum = 0;
      for (const auto& [name, factor] : is_counted ? counts : Weights{{code, 1}}) {
        sum += factor * value_of(line, name);
      }
      return sum;
    };
    std::vector<Explanation::Line>& lines = told_.lines;
    double total = 0;
    for (const double others : {1, 0}) {
      for (const auto& [place, line] : slow_.lines) {
        const auto same = fast_.lines.find(place);
        const double weight =
            weigh(line) - (same == fast_.lines.end() ? 0 : others * weigh(same->second));
        if (weight <= 0) continue;
        lines.push_back({place.first, place.second, weight});
        total += weight;
      }
      if (!lines.empty()) break;
    }
    std::ranges::stable_sort(lines, std::greater(), &Explanation::Line::share);
    constexpr std::size_t most = 4;
    while (lines.size() > most || (lines.size() > 1 && lines.back().share < 0.05 * total))
      lines.pop_back();
    for (Explanation::Line& line : lines) line.share = is_counted ? line.share / total : 0;
  }

  void bank_conflicts() {
    const double share = show(
        "shared-memory time spent on replays",
        [](const Work& work) {
          return std::min(share_of(work.conflicts_us(), work["shared_us"]), 1.0);
        },
        "share");
    show("L1 and shared memory busy", busy(UnitKind::l1), "share");
    say(fmt::format("Threads of a warp ask the same bank of shared memory for different words, so "
                    "they take turns. {} of its time in shared memory goes to these replays.",
                    format_share(share)),
        "Make the distance between neighbouring threads' words an odd number, for example by "
        "padding each row.");
    blame_lines({{"wavefronts", 1}, {"ideal_wavefronts", -1}}, "code_shared");
  }

  void uncoalesced() {
    const double used = show(
        "bytes used, of those moved",
        [](const Work& work) {
          return work.global_sectors() > 0 ? 1 - work.wasted_sector_share() : 0;
        },
        "share");
    show("sectors for each request",
         [](const Work& work) { return share_of(work.global_sectors(), work.global_requests()); });
    say(fmt::format("Neighbouring threads touch addresses that are far apart. Memory moves in "
                    "sectors of 32 bytes, and it uses only {} of those bytes.",
                    format_share(used)),
        "Give neighbouring threads neighbouring addresses, by changing the indexing or the data's "
        "layout.");
    blame_lines({{"sectors", 1}, {"ideal_sectors", -1}}, "code_loads");
  }

  void more_traffic() {
    const Amount asked = [](const Work& work) { return 32 * work.useful_sectors(); };
    const auto grown = [&](const char* name) { return slow_[name] - fast_[name]; };
    const double cached_us =
        std::max(grown("l1_us") - grown("shared_us"), grown("busiest_l2_tag_us"));
    const double shared_us = grown("shared_us") - slow_.conflicts_us() + fast_.conflicts_us();
    if (shared_us > std::max(cached_us, grown("dram_us"))) {
      const bool shuffles = slow_["shared_bytes"] == 0;
      show(shuffles ? "time on shuffles" : "time in shared memory", counter("shared_us"), "us");
      show("asked of global memory", asked, "bytes");
      show("L1 and shared memory busy", busy(UnitKind::l1), "share");
      if (shuffles) {
        return say(
            "It passes more values between lanes. Shuffles take their turns in the same hardware "
            "as the L1 cache.",
            "Give each thread more results, so that fewer values come from its neighbours.");
      }
      const bool saves = asked(slow_) + 128 * slow_["texture_requests"] <
                         0.8 * (asked(fast_) + 128 * fast_["texture_requests"]);
      say(fmt::format(
              "It moves more data through shared memory, which is the same hardware as the L1 "
              "cache and no faster. {}",
              saves ? "That costs more than the global accesses that it saves."
                    : "That comes on top of its global accesses, of which it saves few or none."),
          "Stage only what several threads read again, and keep a thread's own values in "
          "registers.");
      blame_lines({{"ideal_wavefronts", 1}}, "code_shared");
      return;
    }
    show("asked of global memory", asked, "bytes");
    show("moved to and from DRAM", counter("dram_bytes"), "bytes");
    const bool is_dram = grown("dram_us") > 0.7 * cached_us;
    if (is_dram) {
      show("DRAM busy", busy(UnitKind::dram), "share");
      say(fmt::format("It moves {} data to and from DRAM, the GPU's slowest memory.",
                      times(counter("dram_bytes"), "as much", "more")),
          "Touch each byte once: join passes, or order the work so that a reuse comes while the "
          "cache still has it.");
    } else {
      show("L1 and shared memory busy", busy(UnitKind::l1), "share");
      show("L2 busy", busy(UnitKind::l2), "share");
      say(fmt::format("It asks the caches for {} data. They save the trip to DRAM, but each "
                      "request still takes their time.",
                      times(asked, "as much", "more")),
          "Load each value once, and reuse it from registers or from a shared tile.");
    }
    blame_lines({{"ideal_sectors", 1}}, "code_loads");
  }

  void few_bytes_in_flight() {
    const double waiting = show(
        "warps' time spent waiting for memory",
        [](const Work& work) {
          return work.stalled({"long_scoreboard", "lg_throttle"});
        },
        "share");
    show(
        "bytes for each load of a warp",
        [](const Work& work) { return 32 * share_of(work["load_sectors"], work["load_requests"]); },
        "bytes");
    const double dram = show("DRAM busy", busy(UnitKind::dram), "share");
    say(fmt::format("Too few bytes are on their way at once to cover the delay of memory. Its "
                    "warps wait for it {} of the time, while DRAM is only {} busy.",
                    format_share(waiting), format_share(dram)),
        "Load 16 bytes at a time, or start several independent loads before using the first.");
    blame_lines({{"loads", 1}, {"textures", 1}}, "code_loads");
  }

  void too_few_blocks() {
    const double blocks = show("blocks", counter("blocks"));
    const int sms = slow_.device.sm_count;
    if (has_counters_) {
      show(
          "multiprocessors' time with work",
          [](const Work& work) { return work.launch_count > 0 ? work.fill() : 0; }, "share");
      show("achieved occupancy", &Work::achieved_occupancy, "share");
    }
    const std::string start = fmt::format("It launches {} for {} multiprocessors",
                                          plural(std::llround(blocks), "block"), sms);
    say(blocks < sms
            ? fmt::format("{}, so {} of them have nothing to do.", start, counted(sms - blocks))
        : slow_.grid_occupancy() < 0.5 * slow_.allowed_occupancy() && slow_.fill() > 0.9
            ? start + ", which leaves each with too few warps to switch to while others wait."
            : start + ", and most of them stand idle while the last blocks finish.",
        "Split the work evenly into several blocks for each multiprocessor.");
  }

  void low_occupancy() {
    const double allowed = show("possible occupancy", &Work::allowed_occupancy, "share");
    show("achieved occupancy", &Work::achieved_occupancy, "share");
    show("registers for each thread", counter("registers"));
    show("shared memory for each block", counter("shared_bytes"), "bytes");
    show("threads for each block", counter("threads"));
    const auto [resource, advice] = find_scarce_resource(slow_);
    say(fmt::format("{} let a multiprocessor hold only {} of the warps that it could. That is too "
                    "few to keep it busy while they wait.",
                    resource, format_share(allowed)),
        advice);
  }

  void local_memory() {
    const double bytes = show("local memory for each thread", counter("local_bytes"), "bytes");
    show(
        "local memory moved", [](const Work& work) { return 32 * work.local_sectors(); }, "bytes");
    show("registers for each thread", counter("registers"));
    say(fmt::format("Each thread keeps {} bytes in local memory, not in registers. Despite its "
                    "name, that is as slow as global memory.",
                    counted(bytes)),
        slow_.in_lines("code_local") > 0
            ? "Index arrays only by constants, in loops that unroll, so that they can live in "
              "registers."
            : "Allow more registers, or keep fewer values alive at once.");
    blame_lines({{"local", 1}}, "code_local");
  }

  void atomic_contention() {
    const auto grown = [&](const char* name) { return slow_[name] - fast_[name]; };
    const bool is_shared = grown("shared_atomic_us") > grown("busiest_l2_atomic_us");
    show("global atomics",
         [](const Work& work) { return work["atomic_requests"] + work["reduction_requests"]; });
    show("time on atomics in the busiest part of L2", counter("busiest_l2_atomic_us"), "us");
    show("time on atomics in shared memory", counter("shared_atomic_us"), "us");
    const bool is_spread = !is_shared && slow_["busiest_l2_atomic_us"] < 2 * slow_["l2_atomic_us"];
    say(is_spread ? "It makes more atomics than L2 can keep up with, though they are spread over "
                    "many addresses."
                  : fmt::format(
                        "Its atomics in {} memory meet at a few addresses, where they take turns.",
                        is_shared ? "shared" : "global"),
        is_shared
            ? "Sum within each thread and warp first, so that one lane makes the atomic."
            : "Sum within each warp or block first, so that few atomics reach global memory.");
    blame_lines({{"atomics", 1}}, "code_atomics");
  }

  void divergence() {
    const double lanes = show("active lanes, of 32", &Work::active_lanes);
    show("instructions issued", counter("instructions"));
    say(fmt::format("The threads of a warp take different paths, which run one after another. On "
                    "average only {:.1f} of its 32 lanes do anything.",
                    lanes),
        "Arrange the work so that the threads of a warp take the same branches, and loop equally "
        "often.");
    blame_lines({{"instructions", 1}, {"lanes", -1.0 / 32}});
  }

  void barriers() {
    const double share = show(
        "warps' time spent at barriers",
        [](const Work& work) {
          return work.stalled({"barrier", "membar"});
        },
        "share");

    say(fmt::format("Its warps spend {} of their time at barriers, waiting for the slowest warp of "
                    "their block.",
                    format_share(share)),
        "Spread the work before each barrier over all of the block's threads, or do more between "
        "barriers.");
    blame_lines({{"barriers", 1}}, "code_barriers");
  }

  void texture_rate() {
    const double share = show("texture unit busy", busy(UnitKind::texture), "share");
    show("texture requests", counter("texture_requests"));
    show("warps' time queued for it", stalled("tex_throttle"), "share");
    say(fmt::format("The texture unit is busy {} of the time. It serves fewer threads at once than "
                    "plain loads do, from the same cache.",
                    format_share(share)),
        "Read with plain loads, or fetch wider texels.");
    blame_lines({{"textures", 1}}, "code_textures");
  }

  void slow_arithmetic() {
    const auto busy_on = [](const char* name) {
      return [=](const Work& work) {
        return std::min(share_of(work[name] / work.fill(), work.span_us()), 1.0);
      };
    };
    const double special =
        show("pipe for conversions and special functions busy", busy_on("special_us"), "share");
    const double doubles = show("pipe for doubles busy", busy_on("double_us"), "share");
    if (!has_counters_) show("instructions on doubles in the code", in_lines("code_doubles"));
    const bool has_doubles =
        has_counters_ ? slow_["double_us"] > 2 * fast_["double_us"] && doubles > 0.02 : true;
    if (has_doubles) {
      say("It computes in double precision. A GPU has few units for that, and fewer still to "
          "convert between float and double.",
          "Stay in float: write 0.5f and not 0.5, and call functions such as sqrtf.");
    } else if (slow_["special_us"] > 1.2 * fast_["special_us"] && special > 0.1) {
      say(fmt::format("Divisions, roots, sines and conversions share one narrow pipe, which is "
                      "busy {} of the time.",
                      format_share(special)),
          "Move them out of the loop, or multiply by a reciprocal.");
    } else {
      show("pipe for integers and logic busy", busy_on("alu_us"), "share");
      show("pipe for integer products busy", busy_on("multiply_us"), "share");
      say("More of its instructions are of kinds that run at half rate, such as integer products, "
          "shifts and comparisons.",
          "Do that arithmetic in float, or on several packed values at once.");
      blame_lines({{"instructions", 1}});
      return;
    }
    blame_lines({{"doubles", 1}, {"special", 1}}, has_doubles ? "code_doubles" : "code_special");
  }

  void more_instructions() {
    show("instructions issued", counter("instructions"));
    show("issue and arithmetic busy", busy(UnitKind::instructions), "share");
    say(fmt::format("It runs {} instructions for the same result.",
                    times(counter("instructions"), "as many", "more")),
        "Do less in the lines named: move repeated work out of loops, or give each thread several "
        "elements to share it.");
    blame_lines({{"instructions", 1}});
  }

  void more_launches() {
    const double launches =
        show("launches", [](const Work& work) { return static_cast<double>(work.launch_count); });
    show("launches that overlap the one before", counter("overlaps"));
    const double extra = std::max(launches - static_cast<double>(fast_.launch_count), 0.0);
    if (fast_["overlaps"] - slow_["overlaps"] > extra) {
      return say(
          "The GPU stands idle between its launches. The faster one starts the next while the last "
          "still runs.",
          "Give the steps `overlap`, and have each wait only where it needs the last one's "
          "results.");
    }
    say(fmt::format("It takes {} launches, and each costs time before it does anything.",
                    counted(launches)),
        "Join the steps into fewer kernels.");
  }

  void work_removed() {
    show("instructions for loads in the code", in_lines("code_loads"));
    show("instructions in the code", in_lines("code"));
    show("instructions issued", counter("instructions"));
    say("The faster variant has no code for this work, and nothing in its place. A compiler drops "
        "whatever does not reach a store, so the two times are not of the same job.",
        "Store the result in both variants, and give the space a reference that checks it.");
    blame_lines({{"instructions", 1}}, "code");
  }

  void unknown() {
    if (has_counters_) {
      const Unit& unit = slow_.busiest_unit();
      show(
          fmt::format("{} busy", unit.name),
          [&](const Work& work) {
            return std::min(share_of(work.busy_us(unit), work.span_us()), 1.0);
          },
          "share");
      show("instructions issued", counter("instructions"));
      show("achieved occupancy", &Work::achieved_occupancy, "share");
      say("The counters show no cause for this time.",
          "Compare variants that differ in less, or look at both in Nsight Compute.");
      return;
    }
    show("instructions in the code", in_lines("code"));
    show("possible occupancy", &Work::allowed_occupancy, "share");
    show("local memory for each thread", counter("local_bytes"), "bytes");
    if (slow_.device.is_host()) {
      say("These are CPU times, whose causes say nothing of a GPU.", "Ask again on a GPU.");
    } else {
      say("The code and the launch prove no cause.", "Ask again with hardware counters.");
    }
  }

  const Work &slow_, &fast_;
  const bool has_counters_;
  Explanation::Cause told_;
};

}  // namespace

Explanation::Cause describe_cause(Cause cause, const Comparison& step) {
  return Telling(cause, step).told();
}

}  // namespace varitune::explaining
