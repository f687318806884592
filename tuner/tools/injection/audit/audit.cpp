// The dynamic linker loads this library into a process that has it in LD_AUDIT, and lets it choose
// the address of each symbol. It gives out hooks in the place of the driver's watched functions, so
// that the injected library sees them without CUPTI, which takes 11 ms to start.
//
// It links nothing, since it would get a copy of its own even of the C library.
#include <link.h>

#include <utility>

#include "tools/injection/audit/hooks.hpp"

namespace varitune::injection {
namespace {

struct Entry {
  const char *name, *suffix;
  int version = 12000;  // of CUDA, at which `cuGetProcAddress` gives that symbol for the name
};

#define VARITUNE_ENTRY(name, suffix) {#name, #suffix},
constexpr Entry entries[] = {VARITUNE_WATCHED_CALLS(VARITUNE_ENTRY){"cuGetProcAddress", "_v2"},
                             {"cuGetProcAddress", "", 11030}};
constexpr std::size_t entry_count = std::size(entries), watched_count = entry_count - 2;

using AnyCall = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
using GetAddress = int(const char* name, Word* address, int version, Word flags, void* status);

constexpr std::uintptr_t driver_cookie = 1;

std::array<Word, entry_count> real_functions;
Hooks hooks;
bool has_driver, misses_calls;

/// What follows that start, or null where the text has another.
const char* after(const char* text, const char* start) {
  while (*start != 0 && *start == *text) ++start, ++text;
  return *start == 0 ? text : nullptr;
}

bool is_spelt(const char* text, const char* start, const char* end = "") {
  const char* rest = after(text, start);
  rest = rest != nullptr ? after(rest, end) : nullptr;
  return rest != nullptr && *rest == 0;
}

/// Its index, or `entry_count`.
std::size_t entry_named(const char* symbol) {
  std::size_t i = 0;
  while (i < entry_count && !is_spelt(symbol, entries[i].name, entries[i].suffix)) ++i;
  return i;
}

Word hook_for(std::size_t index, Word real);

/// A name alone does not tell which of a function's versions the program was given.
void hook_result(GetAddress* get, const char* name, Word& address) {
  constexpr Word legacy_stream = 1, per_thread_stream = 2;
  for (std::size_t i = 0; i < entry_count; ++i) {
    const Word flags = is_spelt(entries[i].suffix, "_ptsz") ? per_thread_stream : legacy_stream;
    Word known = 0;
    if (is_spelt(name, entries[i].name) &&
        get(name, &known, entries[i].version, flags, nullptr) == 0 && known != 0 &&
        known == address) {
      address = hook_for(i, address);
      return;
    }
  }
}

// NOLINTBEGIN(performance-no-int-to-ptr): the linker has addresses as integers
/// A function with fewer arguments ignores the rest.
template <std::size_t index>
int hook(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) {
  const Word real = __atomic_load_n(&real_functions[index], __ATOMIC_RELAXED);
  if (misses_calls && hooks.give_up != nullptr) hooks.give_up();
  const auto watch = __atomic_load_n(&hooks.watch, __ATOMIC_RELAXED);
  if (index < watched_count && watch != nullptr)
    return watch(index, real, {a, b, c, d, e, f, g, h, i, j, k});
  const int result = reinterpret_cast<AnyCall*>(real)(a, b, c, d, e, f, g, h, i, j, k);
  if (index >= watched_count && result == 0) {
    hook_result(reinterpret_cast<GetAddress*>(real), reinterpret_cast<const char*>(a),
                *reinterpret_cast<Word*>(b));
  }
  return result;
}
// NOLINTEND(performance-no-int-to-ptr)

Word hook_for(std::size_t index, Word real) {
  static constexpr auto all = []<std::size_t... each>(std::index_sequence<each...>) {
    return std::array{&hook<each>...};
  }(std::make_index_sequence<entry_count>());
  __atomic_store_n(&real_functions[index], real, __ATOMIC_RELAXED);
  return reinterpret_cast<Word>(all[index]);
}

bool is_driver(const char* path) {
  const char* name = path;
  for (; *path != 0; ++path) name = *path == '/' ? path + 1 : name;
  return after(name, "libcuda.so") != nullptr;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the linker has addresses as integers
/// Whether an object is linked to the driver, and takes the address of a hooked function. The
/// linker audits only its plain calls.
bool gets_past_hooks(const link_map& object) {
  std::array<Word, DT_NUM> tags{};
  for (const Elf64_Dyn* each = object.l_ld; each != nullptr && each->d_tag != DT_NULL; ++each) {
    if (each->d_tag < DT_NUM) tags[each->d_tag] = each->d_un.d_ptr;
  }
  // A read-only table is not relocated.
  const auto table = [&](int tag) {
    return tags[tag] + (tags[tag] < object.l_addr) * object.l_addr;
  };
  const auto* names = reinterpret_cast<const char*>(table(DT_STRTAB));
  bool is_linked = false;
  for (const Elf64_Dyn* each = object.l_ld; each != nullptr && each->d_tag != DT_NULL; ++each)
    is_linked |= each->d_tag == DT_NEEDED && is_driver(names + each->d_un.d_val);
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(table(DT_SYMTAB));
  const auto* addresses = reinterpret_cast<const Elf64_Rela*>(table(DT_RELA));
  for (std::size_t i = 0; is_linked && i < tags[DT_RELASZ] / sizeof *addresses; ++i) {
    if (entry_named(names + symbols[ELF64_R_SYM(addresses[i].r_info)].st_name) < entry_count)
      return true;
  }
  return false;
}
// NOLINTEND(performance-no-int-to-ptr)

/// A child process may not be hookable, so it uses CUPTI.
[[gnu::constructor]] void hide_from_children(int /*count*/, char** /*words*/, char** variables) {
  for (; *variables != nullptr; ++variables) {
    if (const char* value = after(*variables, "LD_AUDIT=")) (*variables)[value - *variables] = 0;
  }
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
extern "C" {

unsigned la_version(unsigned version) { return version; }

// Where one driver loads another, as under WSL, the program calls the first.
unsigned la_objopen(link_map* object, Lmid_t space, std::uintptr_t* cookie) {
  misses_calls |= gets_past_hooks(*object);
  if (space == LM_ID_BASE && is_driver(object->l_name) && !std::exchange(has_driver, true)) {
    *cookie = driver_cookie;
    return LA_FLG_BINDTO;
  }
  return LA_FLG_BINDFROM;
}

unsigned la_objclose(std::uintptr_t* cookie) {
  if (*cookie == driver_cookie) has_driver = false;
  return 0;
}

std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, std::uintptr_t* user,
                            std::uintptr_t* owner, unsigned* /*flags*/, const char* name) {
  if (has_driver && !misses_calls && is_spelt(name, hooks_symbol))
    return reinterpret_cast<Word>(&hooks);
  const std::size_t index =
      *owner == driver_cookie && *user != driver_cookie ? entry_named(name) : entry_count;
  return index < entry_count ? hook_for(index, symbol->st_value) : symbol->st_value;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
#pragma GCC visibility pop

}  // namespace varitune::injection
