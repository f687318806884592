// The causes that lie in how a kernel is launched and in what it executes, in words.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"
#include "tune/explain/rules/telling.hpp"

namespace varitune::explaining {
namespace {

double time_with_work(const Work& work) { return work.launch_count > 0 ? work.fill() : 0; }
double at_barriers(const Work& work) { return work.stalled({"barrier", "membar"}); }
double launches(const Work& work) { return static_cast<double>(work.launch_count); }
double resident_warps(const Work& work) {
  return work.resident_occupancy() * work.device.max_threads_per_sm / 32;
}

Amount pipe_busy(const char* name) {
  return [=](const Work& work) {
    return std::min(share_of(work[name] / work.fill(), work.span_us()), 1.0);
  };
}

void show_achieved(Telling& t) {
  t.show({"achieved occupancy", &Work::achieved_occupancy, "share"});
}

void tell_blocks(Telling& t, const std::string& outcome) {
  show_achieved(t);
  t.say(fmt::format("It launches {} for {} multiprocessors, {}.",
                    plural(std::llround(t.slow["blocks"]), "block"), t.slow.device.sm_count,
                    outcome));
  t.advise("Split the work evenly into several blocks for each multiprocessor.");
  t.advise("", {{.block_x = 32}, {.block_x = 128}});
}

void tell_empty_multiprocessors(Telling& t) {
  if (has_counters(t.slow)) t.show({"multiprocessors' time with work", time_with_work, "share"});
  tell_blocks(t, fmt::format("so {} of them have nothing to do",
                             counted(t.slow.device.sm_count - t.slow["blocks"])));
}

void tell_sparse_grid(Telling& t) {
  t.show({"warps for each multiprocessor", resident_warps});
  tell_blocks(t, "which leaves each with too few warps to switch to while others wait");
}

void tell_tail(Telling& t) {
  t.show({"blocks", counter("blocks")});
  constexpr double many_turns = 10;
  tell_blocks(t, t.slow.grid_occupancy() > many_turns * t.slow.allowed_occupancy()
                     ? "but a few of the blocks have most of the work, so some multiprocessors "
                       "stand idle"
                     : "and some of them stand idle while the last blocks finish");
}

bool has_sparse_grid(const Telling& t) {
  return t.slow.grid_occupancy() < t.slow.allowed_occupancy() && t.slow.grid_occupancy() <= 0.5;
}

bool has_small_blocks(const Telling& t) {
  return t.slow["threads"] < (t.alone ? 128 : t.fast["threads"]);
}

void tell_small_blocks(Telling& t) {
  t.show({"threads for each block", counter("threads")});
  t.show({"blocks", counter("blocks")});
  show_achieved(t);
  t.say(
      fmt::format("Its {} of {} threads give each multiprocessor too few warps to keep it busy "
                  "while they wait.",
                  plural(std::llround(t.slow["blocks"]), "block"), counted(t.slow["threads"])));
  t.advise("Share each block's work among more threads.");
}

/// Names whatever leaves no room for one more block.
void tell_scarce_resource(Telling& t) {
  const Work& work = t.slow;
  show_achieved(t);
  t.show({"registers for each thread", counter("registers")});
  t.show({"shared memory for each block", counter("shared_bytes"), "bytes"});
  t.show({"threads for each block", counter("threads")});
  const auto name = [&](const char* count, const char* words) {
    t.say(
        fmt::format("Its {} let a multiprocessor hold only {} of the warps that it could. That is "
                    "too few to keep it busy while they wait.",
                    fmt::format(fmt::runtime(words), counted(work[count])),
                    format_share(work.allowed_occupancy())));
  };
  const auto round_up = [](double number, double unit) { return std::ceil(number / unit) * unit; };
  const double one_more = work["blocks_per_sm"] + 1;
  const double reserved = work.device.arch >= 80 ? 1024 : 0;  // by the driver, in each block
  constexpr double schedulers = 4, registers_per_scheduler = 16384;
  const double warps = schedulers * std::floor(share_of(registers_per_scheduler,
                                                        round_up(work["registers"], 8) * 32));
  if (work["shared_bytes"] > 0 && one_more * round_up(work["shared_bytes"] + reserved, 128) >
                                      static_cast<double>(work.device.shared_bytes_per_sm)) {
    name("shared_bytes", "{} bytes of shared memory for each block");
    t.advise("Use less shared memory for each block, or give the block more threads.");
  } else if (one_more * std::ceil(work["threads"] / 32) > warps) {
    name("registers", "{} registers for each thread");
    const int blocks = static_cast<int>(std::min(one_more, 16.0));
    t.advise("Keep fewer values alive at once.");
    t.advise("Or cap the registers with __launch_bounds__.",
             {{.bounds = blocks}, {.bounds = 2 * blocks}});
  } else {
    name("threads", "blocks of {} threads");
    t.advise("Try blocks of 128 or 256 threads.", {{.block_x = 128}, {.block_x = 256}});
  }
}

void tell_divergence(Telling& t) {
  t.show({"instructions issued", counter("instructions")});
  t.say(
      fmt::format("The threads of a warp take different paths, which run one after another. On "
                  "average only {:.1f} of its 32 lanes do anything.",
                  t.slow.active_lanes()));
  t.advise(
      "Arrange the work so that the threads of a warp take the same branches, and loop "
      "equally often.");
  t.blame({{"instructions", 1}, {"lanes", -1.0 / 32}});
}

void tell_barrier_waits(Telling& t) {
  const double share = t.show({"warps' time spent at barriers", at_barriers, "share"});
  t.say(
      fmt::format("Its warps spend {} of their time at barriers, waiting for the slowest warp of "
                  "their block.",
                  format_share(share)));
  t.advise(
      "Spread the work before each barrier over all of the block's threads, or do more "
      "between barriers.");
  t.blame({{"barriers", 1}}, "code_barriers");
}

void tell_barrier_count(Telling& t) {
  t.show({"instructions issued", counter("instructions")});
  t.say(
      fmt::format("It passes {} barriers. Each is an instruction to issue, even where no warp "
                  "has to wait.",
                  t.alone ? "many" : t.times("as many")));
  t.advise("Do more between barriers, and remove those that guard nothing.");
  t.blame({{"barriers", 1}}, "code_barriers");
}

void tell_doubles(Telling& t) {
  t.show({"pipe for doubles busy", pipe_busy("double_us"), "share"});
  t.show({"pipe for conversions and special functions busy", pipe_busy("special_us"), "share"});
  t.say(
      "It computes in double precision. A GPU has few units for that, and fewer still to convert "
      "between float and double.");
  t.advise("If float is precise enough, write 0.5f and not 0.5, and call functions such as sqrtf.");
  t.blame({{"doubles", 1}, {"special", 1}}, "code_doubles");
}

void tell_special_functions(Telling& t) {
  const double share = t.show({"that pipe busy", pipe_busy("special_us"), "share"});
  t.say(
      fmt::format("Divisions, roots, sines and conversions share one narrow pipe, which is busy "
                  "{} of the time.",
                  format_share(share)));
  t.advise("Move them out of the loop, or multiply by a reciprocal.");
  t.advise("", {{.constants = Rewrites::all_scalars}, {.fast_math = 1}});
  t.blame({{"special", 1}}, "code_special");
}

double half_rate_us(const Work& work) { return std::max(work["alu_us"], work["multiply_us"]); }

void tell_half_rate(Telling& t) {
  t.show({"instructions issued", counter("instructions")});
  t.say(
      "More of its instructions are of kinds that run at half rate, such as integer products, "
      "shifts and comparisons.");
  t.advise("Do that arithmetic in float, or on several packed values at once.");
  t.blame({{"instructions", 1}});
}

void tell_instructions(Telling& t) {
  const double share = t.show({"issue and arithmetic busy", busy(UnitKind::instructions), "share"});
  t.say(t.alone ? fmt::format("Its instructions keep the multiprocessors busy {} of the time.",
                              format_share(share))
                : fmt::format("It runs {} instructions for the same result.", t.times("as many")));
  t.advise("Do less for each element, and move repeated work out of loops.");
  t.advise("Or make the sizes constants, and give each thread several elements.",
           {{.constants = 1}, {.constants = 1, .restricted = 1, .coarsen_x = 4}});
  t.blame({{"instructions", 1}});
}

void tell_gaps_between_launches(Telling& t) {
  t.show({"launches", launches});
  t.say(
      "The GPU stands idle between its launches. The faster one starts the next while the last "
      "still runs.");
  t.advise(
      "Give the steps `overlap`, and have each wait only where it needs the last one's results.");
}

void tell_launches(Telling& t) {
  if (t.slow.launch_count == 1) {
    t.say("It is so short that starting it takes much of its time.");
    return t.advise("Give each launch more work, or join it with its neighbours.");
  }
  t.say(fmt::format("It takes {} launches, and each costs time before it does anything.",
                    t.slow.launch_count));
  t.advise("Join the steps into fewer kernels.");
}

void tell_removed_work(Telling& t) {
  t.show({"instructions for loads in the code", in_lines("code_loads")});
  t.say(
      "The faster variant has no code for this work, and nothing in its place. A compiler drops "
      "whatever does not reach a store, so the two times are not of the same job.");
  t.advise("Store the result in both variants, and give the space a reference that checks it.");
  t.blame({{"instructions", 1}}, "code");
}

}  // namespace

std::span<const Account> execution_accounts() {
  using enum Cause;
  using enum Worse;
  using T = const Telling&;
  const auto always = [](T) { return true; };
  static const std::vector<Account> all{
      {too_few_blocks,
       {"blocks", counter("blocks")},
       lower,
       [](T t) { return t.slow["blocks"] < 0.9 * t.slow.device.sm_count; },
       tell_empty_multiprocessors},
      {too_few_blocks,
       {"multiprocessors' time with work", time_with_work, "share"},
       lower,
       [](T t) { return t.slow.fill() < 0.9; },
       tell_tail},
      {too_few_blocks,
       {"blocks", counter("blocks")},
       lower,
       [](T t) { return has_sparse_grid(t) && !(t.alone && has_small_blocks(t)); },
       tell_sparse_grid},
      {too_few_blocks,
       {"multiprocessors with a block, on average", &Work::block_spread, "share"},
       lower,
       [](T t) { return !has_counters(t.slow); },
       tell_tail},
      {low_occupancy,
       {"warps for each multiprocessor", resident_warps},
       lower,
       [](T t) { return has_sparse_grid(t) && has_small_blocks(t); },
       tell_small_blocks},
      {low_occupancy,
       {"possible occupancy", &Work::allowed_occupancy, "share"},
       lower,
       [](T t) { return t.slow.allowed_occupancy() <= std::min(t.slow.grid_occupancy(), 0.8); },
       tell_scarce_resource},
      {divergence,
       {"active lanes, of 32", &Work::active_lanes},
       lower,
       [](T t) { return t.slow.active_lanes() < 28; },
       tell_divergence},
      {barriers,
       {"time spent at barriers",
        [](const Work& work) { return at_barriers(work) * work.span_us(); }, "us"},
       higher,
       [](T t) { return at_barriers(t.slow) > 0.1; },
       tell_barrier_waits},
      {barriers, {"barriers passed", in_lines("barriers")}, higher, always, tell_barrier_count},
      {slow_arithmetic,
       {"time in the pipe for doubles", counter("double_us"), "us"},
       higher,
       [](T t) {
         return t.slow["double_us"] > 2 * t.fast["double_us"] &&
                pipe_busy("double_us")(t.slow) > 0.02;
       },
       tell_doubles},
      {slow_arithmetic,
       {"instructions on doubles in the code", in_lines("code_doubles")},
       higher,
       [](T t) { return !has_counters(t.slow); },
       tell_doubles},
      {slow_arithmetic,
       {"time in the pipe for conversions and special functions", counter("special_us"), "us"},
       higher,
       [](T t) {
         return t.slow["special_us"] > 1.2 * t.fast["special_us"] &&
                pipe_busy("special_us")(t.slow) > 0.1;
       },
       tell_special_functions},
      {slow_arithmetic,
       {"time on instructions that run at half rate", half_rate_us, "us"},
       higher,
       [](T t) {
         return half_rate_us(t.slow) * t.fast["instructions"] >
                1.1 * half_rate_us(t.fast) * t.slow["instructions"];
       },
       tell_half_rate},
      {more_instructions,
       {"instructions issued", counter("instructions")},
       higher,
       always,
       tell_instructions},
      {more_launches,
       {"launches that overlap the one before", counter("overlaps")},
       lower,
       [](T t) {
         return t.fast["overlaps"] - t.slow["overlaps"] >
                std::max(launches(t.slow) - launches(t.fast), 0.0);
       },
       tell_gaps_between_launches},
      {more_launches, {"launches", launches}, higher, always, tell_launches},
      {work_removed,
       {"instructions issued", in_lines("instructions")},
       higher,
       always,
       tell_removed_work},
      {work_removed,
       {"instructions in the code", in_lines("code")},
       higher,
       always,
       tell_removed_work}};
  return all;
}

}  // namespace varitune::explaining
