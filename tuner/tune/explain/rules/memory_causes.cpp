// The causes that lie in how a kernel uses memory, in words.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"
#include "tune/explain/rules/telling.hpp"

namespace varitune::explaining {
namespace {

double replayed_share(const Work& work) {
  return std::min(share_of(work.conflicts_us(), work["shared_us"]), 1.0);
}
double used_share(const Work& work) { return 1 - work.wasted_sector_share(); }
double asked_bytes(const Work& work) { return 32 * work.useful_sectors(); }
double awaiting_memory(const Work& work) {
  return work.stalled({"long_scoreboard", "lg_throttle"});
}
double bytes_per_load(const Work& work) {
  return 32 * share_of(work["load_sectors"], work["load_requests"]);
}
double growth(const Telling& t, const char* name) { return t.slow[name] - t.fast[name]; }

void show_l1(Telling& t) { t.show({"L1 and shared memory busy", busy(UnitKind::l1), "share"}); }
void show_asked(Telling& t) { t.show({"asked of global memory", asked_bytes, "bytes"}); }

void tell_conflicts(Telling& t) {
  show_l1(t);
  t.say(
      fmt::format("Threads of a warp ask the same bank of shared memory for different words, so "
                  "they take turns. {} of its time in shared memory goes to these replays.",
                  format_share(replayed_share(t.slow))));
  t.advise("Make the distance between neighbouring threads' words an odd number.");
  t.advise("Padding each row does that.", {{.pad = 4}, {.pad = 8}, {.pad = 16}});
  t.blame({{"wavefronts", 1}, {"ideal_wavefronts", -1}}, "code_shared");
}

void tell_uncoalesced(Telling& t) {
  t.show({"sectors for each request", [](const Work& work) {
            return share_of(work.global_sectors(), work.global_requests());
          }});
  t.say(
      fmt::format("Neighbouring threads touch addresses that are far apart. Memory moves in "
                  "sectors of 32 bytes, and it uses only {} of those bytes.",
                  format_share(used_share(t.slow))));
  t.advise(
      "Give neighbouring threads neighbouring addresses, by changing the indexing or the "
      "data's layout.");
  t.advise("", {{.swap = 1}, {.swap = 1, .block_x = 32, .block_y = 4}});
  t.blame({{"sectors", 1}, {"ideal_sectors", -1}, {"loads", -1}}, "code_loads");
}

double cached_growth_us(const Telling& t) {
  return std::max(growth(t, "l1_us") - growth(t, "shared_us"), growth(t, "busiest_l2_tag_us"));
}

bool is_shared_traffic(const Telling& t) {
  const double shared_us = growth(t, "shared_us") - t.slow.conflicts_us() + t.fast.conflicts_us();
  return shared_us > std::max(cached_growth_us(t), growth(t, "dram_us"));
}

void tell_shuffles(Telling& t) {
  show_asked(t);
  show_l1(t);
  t.say(
      fmt::format("It passes {} values between lanes. Shuffles take their turns in the same "
                  "hardware as the L1 cache.",
                  t.alone ? "many" : "more"));
  t.advise("Give each thread more results, so that fewer values come from its neighbours.");
}

void tell_shared_traffic(Telling& t) {
  show_asked(t);
  show_l1(t);
  const auto global = [](const Work& work) {
    return asked_bytes(work) + 128 * work["texture_requests"];
  };
  t.say(fmt::format(
      "It moves {} data through shared memory, which is the same hardware as the L1 cache and no "
      "faster.{}",
      t.alone ? "much" : "more",
      t.alone ? ""
      : global(t.slow) < 0.8 * global(t.fast)
          ? " That costs more than the global accesses that it saves."
          : " That comes on top of its global accesses, of which it saves few or none."));
  t.advise(
      "Stage only what several threads read again, and keep a thread's own values in registers.");
  t.advise("", {{.coarsen_x = 2, .coarsen_y = 2}, {.coarsen_y = 4}, {.coarsen_x = 4}});
  t.blame({{"ideal_wavefronts", 1}}, "code_shared");
}

void tell_dram_traffic(Telling& t) {
  show_asked(t);
  t.show({"DRAM busy", busy(UnitKind::dram), "share"});
  t.say(fmt::format(
      "It moves {} to and from DRAM, the GPU's slowest memory.",
      t.alone ? format_bytes(std::llround(t.slow["dram_bytes"])) : t.times("as much") + " data"));
  t.advise(
      "Touch each byte once: join passes, or order the work so that a reuse comes while the "
      "cache still has it.");
  t.blame({{"ideal_sectors", 1}}, "code_loads");
}

void tell_cache_traffic(Telling& t) {
  t.show({"moved to and from DRAM", counter("dram_bytes"), "bytes"});
  show_l1(t);
  t.show({"L2 busy", busy(UnitKind::l2), "share"});
  t.say(fmt::format(
      "It asks the caches for {}. Each request takes their time, even where it saves "
      "the trip to DRAM.",
      t.alone ? format_bytes(std::llround(asked_bytes(t.slow))) : t.times("as much") + " data"));
  t.advise("Load each value once, and reuse it from registers or from a shared tile.");
  t.advise("", {{.restricted = 1},
                {.restricted = 1, .coarsen_x = 4, .adjacent_x = 1},
                {.restricted = 1, .coarsen_y = 4, .adjacent_y = 1}});
  t.blame({{"ideal_sectors", 1}}, "code_loads");
}

void advise_wider_loads(Telling& t) {
  t.show({"bytes for each load of a warp", bytes_per_load, "bytes"});
  t.advise("Load 16 bytes at a time, or start several independent loads before using the first.",
           {{.restricted = 1, .alignment = 1, .coarsen_x = 4, .adjacent_x = 1},
            {.restricted = 1, .coarsen_x = 4},
            {.restricted = 1, .unroll = 8}});
  t.blame({{"loads", 1}, {"textures", 1}}, "code_loads");
}

void tell_waiting_for_memory(Telling& t) {
  const double dram = t.show({"DRAM busy", busy(UnitKind::dram), "share"});
  t.say(
      fmt::format("Too few bytes are on their way at once to cover the delay of memory. Its "
                  "warps wait for it {} of the time, while DRAM is only {} busy.",
                  format_share(awaiting_memory(t.slow)), format_share(dram)));
  advise_wider_loads(t);
}

void tell_narrow_requests(Telling& t) {
  show_asked(t);
  t.say(fmt::format("It moves its data in narrow pieces, which takes {} requests.",
                    t.times("as many")));
  advise_wider_loads(t);
}

void tell_local_memory(Telling& t) {
  if (has_counters(t.slow))
    t.show({"local memory for each thread", counter("local_bytes"), "bytes"});
  t.show({"registers for each thread", counter("registers")});
  t.say(
      fmt::format("Each thread keeps {} bytes in local memory, not in registers. Despite its "
                  "name, that is as slow as global memory.",
                  counted(t.slow["local_bytes"])));
  if (t.slow.lines.empty()) {  // only its lines tell an array from registers that were spilt
    t.advise("Index arrays only by constants, and keep fewer values alive at once.");
    t.advise("", {{.constants = 1, .unroll = 64}, {.bounds = 1}, {.tables = 1}});
  } else if (t.slow.in_lines("code_local") > 0) {
    t.advise(
        "Index arrays only by constants, in loops that unroll, so that they can live in "
        "registers.");
    t.advise("", {{.constants = 1, .unroll = 64}, {.tables = 1}});
  } else {
    t.advise("Keep fewer values alive at once.");
    t.advise("Or allow more registers.", {{.bounds = 1}});
  }
  t.blame({{"local", 1}}, "code_local");
}

void tell_shared_atomics(Telling& t) {
  t.say("Its atomics in shared memory meet at a few addresses, where they take turns.");
  t.advise("Sum within each thread and warp first, so that one lane makes the atomic.");
  t.blame({{"atomics", 1}}, "code_atomics");
}

void tell_global_atomics(Telling& t) {
  t.show({"global atomics",
          [](const Work& work) { return work["atomic_requests"] + work["reduction_requests"]; }});
  t.say(t.slow["busiest_l2_atomic_us"] < 2 * t.slow["l2_atomic_us"]
            ? "Its atomics queue in L2, though they are spread over many addresses."
            : "Its atomics in global memory meet at a few addresses, where they take turns.");
  t.advise("Sum within each warp or block first, so that few atomics reach global memory.");
  t.blame({{"atomics", 1}}, "code_atomics");
}

double texture_us(const Work& work) { return work.busy_share(UnitKind::texture) * work.span_us(); }

void tell_textures(Telling& t) {
  const double share = t.show({"texture unit busy", busy(UnitKind::texture), "share"});
  t.show({"texture requests", counter("texture_requests")});
  t.say(
      fmt::format("The texture unit is busy {} of the time. It serves fewer threads at once than "
                  "plain loads do, from the same cache.",
                  format_share(share)));
  t.advise("Read with plain loads, or fetch wider texels.");
  t.blame({{"textures", 1}}, "code_textures");
}

}  // namespace

std::span<const Account> memory_accounts() {
  using enum Cause;
  using enum Worse;
  using T = const Telling&;
  static const std::vector<Account> all{
      {bank_conflicts,
       {"shared-memory time spent on replays", replayed_share, "share"},
       higher,
       [](T t) { return replayed_share(t.slow) > 0.05; },
       tell_conflicts},
      {uncoalesced,
       {"bytes used, of those moved", used_share, "share"},
       lower,
       [](T t) { return used_share(t.slow) < 0.9; },
       tell_uncoalesced},
      {more_traffic,
       {"time on shuffles", counter("shared_us"), "us"},
       higher,
       [](T t) { return is_shared_traffic(t) && t.slow["shared_bytes"] == 0; },
       tell_shuffles},
      {more_traffic,
       {"time in shared memory", counter("shared_us"), "us"},
       higher,
       is_shared_traffic,
       tell_shared_traffic},
      {more_traffic,
       {"moved to and from DRAM", counter("dram_bytes"), "bytes"},
       higher,
       [](T t) { return growth(t, "dram_us") > 0.7 * cached_growth_us(t); },
       tell_dram_traffic},
      {more_traffic,
       {"asked of global memory", asked_bytes, "bytes"},
       higher,
       [](T) { return true; },
       tell_cache_traffic},
      {few_bytes_in_flight,
       {"time spent waiting for memory",
        [](const Work& work) { return awaiting_memory(work) * work.span_us(); }, "us"},
       higher,
       [](T t) { return awaiting_memory(t.slow) > 0.2 && t.slow.busy_share(UnitKind::dram) < 0.8; },
       tell_waiting_for_memory},
      {few_bytes_in_flight,
       {"requests to global memory", &Work::global_requests},
       higher,
       [](T t) { return bytes_per_load(t.slow) < 0.8 * bytes_per_load(t.fast); },
       tell_narrow_requests},
      {local_memory,
       {"local memory moved", [](const Work& work) { return 32 * work.local_sectors(); }, "bytes"},
       higher,
       [](T t) { return t.slow["local_bytes"] > 0; },
       tell_local_memory},
      {local_memory,
       {"local memory for each thread", counter("local_bytes"), "bytes"},
       higher,
       [](T t) { return !has_counters(t.slow); },
       tell_local_memory},
      {atomic_contention,
       {"time on atomics in shared memory", counter("shared_atomic_us"), "us"},
       higher,
       [](T t) { return growth(t, "shared_atomic_us") > growth(t, "busiest_l2_atomic_us"); },
       tell_shared_atomics},
      {atomic_contention,
       {"time on atomics in the busiest part of L2", counter("busiest_l2_atomic_us"), "us"},
       higher,
       [](T t) { return t.slow.atomic_sectors() > 0; },
       tell_global_atomics},
      {texture_rate,
       {"time in the texture unit", texture_us, "us"},
       higher,
       [](T t) { return t.slow["texture_requests"] > 0; },
       tell_textures}};
  return all;
}

}  // namespace varitune::explaining
