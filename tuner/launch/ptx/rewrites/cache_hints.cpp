// Cache hints on the ordinary accesses to global memory. They change no value, so they assume
// nothing. An access for which the author chose a policy keeps it.
#include <fmt/format.h>

#include <array>

#include "core/support/text.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

struct Hint {
  const char* modifier;
  int target, version;  // the oldest that have it
};

// In the order of their enumerations.
constexpr std::array<Hint, 5> load_hints{{{"", 0, 0},
                                          {".L1::no_allocate", 70, 74},
                                          {".L1::evict_last", 70, 74},
                                          {".L2::128B", 75, 74},
                                          {".L2::256B", 80, 74}}};
constexpr std::array<Hint, 3> store_hints{{{"", 0, 0}, {".cs", 0, 0}, {".cg", 0, 0}}};

bool has_no_policy(const Statement& access) {
  return std::ranges::all_of(split(access.text, '.'), [&](std::string_view part) {
    return is_among(part, "ld st global nc v2 v4") || part == access.type().substr(1);
  });
}

void add_hint(Kernel& kernel, std::string_view name, const char* accesses, const Hint& hint) {
  if (*hint.modifier == '\0') return;
  if (kernel.module.target < hint.target || kernel.module.version < hint.version)
    throw Declined(fmt::format("the hint {} needs PTX {}.{} for sm_{} or later", hint.modifier,
                               hint.version / 10, hint.version % 10, hint.target));
  bool found = false;
  for (Statement& access : kernel.entry.body) {
    if (access.name() != name || !access.has(".global") || !has_no_policy(access)) continue;
    access.text.insert(std::min(access.text.find(".v"), access.text.rfind('.')), hint.modifier);
    found = true;
  }
  if (!found) throw Declined(fmt::format("it has no ordinary {} global memory", accesses));
}

}  // namespace

void add_cache_hints(Kernel& kernel, LoadHint load, StoreHint store) {
  add_hint(kernel, "ld", "load from", load_hints.at(static_cast<std::size_t>(load)));
  add_hint(kernel, "st", "store to", store_hints.at(static_cast<std::size_t>(store)));
}

}  // namespace varitune::ptx
