// Makes a module that cannot fault on an address, trap or loop for ever. An access that is
// misaligned or outside the allowed memory is skipped, and a trap or an endless loop ends its
// thread. Each of them sets the flag. Nothing here needs to know what other instructions do.
//
// Tiles that the copy engine moves through a tensor map are not tested: the hardware clips them,
// and their place in shared memory depends on no size.
#include <fmt/format.h>

#include <cstdio>
#include <set>

#include "core/support/text.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

constexpr const char* shared_end = "varitune_fence_shared";  // where dynamic shared memory starts
constexpr const char* stack_end = "varitune_fence_stack";    // where the entry's frame ends
constexpr std::int64_t longest_life_ns = 5'000'000'000;

struct Access {
  Operand address;
  std::string_view space;  // empty for a generic address
  std::int64_t alignment;
  std::optional<Operand> last;    // the distance to its last byte, where that exceeds the alignment
  std::optional<Operand> unless;  // a predicate under which it touches nothing
  bool writes = false;
};

/// What the fence has to know of a whole module.
struct Setting {
  std::size_t ranges = 0;
  std::vector<Variable> variables;  // those that are declared so far
  bool has_callees = false, has_grid_barrier = false, maps_shared_memory = false;
};

std::vector<std::string_view> spaces_of(const Statement& statement) {
  std::vector<std::string_view> spaces;
  for (const std::string_view part : split(statement.text, '.')) {
    const std::string_view name = part.substr(0, part.find(':'));
    if (is_among(name, "global shared local const param"))
      spaces.push_back(part.ends_with("::cluster") ? part : name);
  }
  return spaces;
}

class FunctionFence {
 public:
  FunctionFence(Function& function, Setting setting)
      : function_(function), setting_(std::move(setting)) {
    for (const auto* declarations : {&function.declarations, &function.parameters}) {
      for (const Statement& each : *declarations)
        std::ranges::copy(each.variables, std::back_inserter(setting_.variables));
    }
  }

  void apply(const Module& module) {
    if (function_.is_entry && setting_.has_callees) note_end_of_stack();
    std::set<std::string> passed;  // every loop has a branch back to one of these labels
    for (Statement& statement : function_.body) {
      if (statement.kind == Statement::label) passed.insert(statement.text);
      const std::string_view name = statement.name();
      if (name == "brx" || (name == "bra" && passed.contains(statement.operands[0].text)))
        end_if_overdue();
      if (is_among(name, "trap brkpt") || is_assertion(statement, module)) {
        raise_flag(statement.guard);
        code_.add("exit", {}, statement.guard);
        continue;
      }
      guard(statement);
      code_.add(std::move(statement));
    }
    function_.body = std::move(code_.statements);
  }

 private:
  Operand wide(const char* opcode, std::vector<Operand> inputs) {
    return code_.compute(".b64", opcode, std::move(inputs));
  }
  Operand narrow(const char* opcode, std::vector<Operand> inputs) {
    return code_.compute(".b32", opcode, std::move(inputs));
  }
  Operand test(const char* opcode, std::vector<Operand> inputs) {
    return code_.compute(".pred", opcode, std::move(inputs));
  }
  std::size_t bytes_of(const Operand& operand) const {
    return operand.kind == Operand::reg ? type_bytes(function_.registers[operand.id].type) : 4;
  }

  void raise_flag(const std::optional<Operand>& condition) {
    code_.add("st.volatile.global.u32", {memory_at(symbol(fence_flag)), number(1)}, condition);
  }

  /// A function may be handed an array of any of its callers, and all of those lie below this.
  void note_end_of_stack() {
    Operand end = wide("stacksave.u64", {});
    for (const Variable& variable : setting_.variables) {
      if (variable.space != ".local") continue;
      const Operand start = wide("mov.u64", {symbol(variable.name)});
      end = wide("max.u64", {end, wide("add.s64", {start, size_of(variable)})});
    }
    code_.add("st.volatile.global.u64", {memory_at(symbol(stack_end)), end});
  }

  static Operand size_of(const Variable& variable) {
    return number(static_cast<std::int64_t>(variable.bytes));
  }

  static bool is_assertion(const Statement& statement, const Module& module) {
    if (statement.name() != "call") return false;
    const auto callee = std::ranges::find(statement.operands, Operand::symbol, &Operand::kind);
    const auto is_register = [](const Operand& each) { return each.kind == Operand::reg; };
    if (std::ranges::any_of(statement.operands, is_register) ||
        callee == statement.operands.end() || module.find(callee->text) != nullptr ||
        callee->text == "vprintf")
      return false;
    if (callee->text == "__assertfail") return true;
    throw Declined(fmt::format("it calls {}, whose code is not in this PTX", callee->text));
  }

  /// On every 256th pass, a thread ends if it is too old or if any thread has set the flag.
  void end_if_overdue() {
    code_.add("add.u32", {passes_, passes_, number(1)});
    const Operand looks =
        test("setp.eq.u32", {narrow("and.b32", {passes_, number(255)}), number(0)});
    const Operand now = wide("mov.u64", {born_}), flag = narrow("mov.u32", {number(0)});
    code_.add("mov.u64", {now, special("%globaltimer")}, looks);
    code_.add("ld.volatile.global.u32", {flag, memory_at(symbol(fence_flag))}, looks);
    const Operand ends =
        test("setp.gt.or.s64", {wide("sub.s64", {now, born_}), number(longest_life_ns),
                                test("setp.ne.u32", {flag, number(0)})});
    raise_flag(ends);
    code_.add("exit", {}, ends);
  }

  /// A fragment has a line for each of its rows or columns, and its stride lies between them.
  Operand last_of_fragment(const Statement& statement) {
    int m = 0, n = 0, k = 0;
    for (const std::string_view part : split(statement.text, '.'))
      std::sscanf(std::string(part).c_str(), "m%dn%dk%d", &m, &n, &k);  // NOLINT(cert-err34-c)
    int lines = statement.has(".b") ? k : m, length = statement.has(".a") ? k : n;
    if (statement.has(".col")) std::swap(lines, length);
    const auto element =
        static_cast<std::int64_t>(statement.has(".tf32") ? 4 : type_bytes(statement.type()));
    if (element == 0 || k == 0) throw Declined("it has fragments of under a byte an element");
    const Operand stride = statement.operands.size() > 2 ? statement.operands[2] : number(length);
    return wide("mad.wide.u32", {narrow("mov.u32", {stride}), number((lines - 1) * element),
                                 number(length * element - 1)});
  }

  /// Sets the extent of one side of a copy, whose third operand is its size.
  void size_copy(const Statement& statement, bool is_source, Access& access) {
    const Operand& size = statement.operands.at(2);
    if (statement.has(".bulk")) {
      access.alignment = 16;
      access.last = wide("mad.wide.u32", {narrow("mov.u32", {size}), number(1), number(-1)});
      return;
    }
    access.alignment = parse_integer(size.text).value_or(16);
    if (!is_source || statement.operands.size() < 4) return;
    const Operand& taken = statement.operands[3];
    if (bytes_of(taken) == 0) access.unless = taken;
    if (bytes_of(taken) == 4) access.unless = test("setp.eq.u32", {taken, number(0)});
  }

  std::vector<Access> accesses_of(const Statement& statement) {
    const std::string_view name = statement.name();
    if (address_of(statement) == nullptr || statement.has(".tensor") ||
        statement.has(".prefetch") ||
        is_among(name, "tex tld4 txq prefetch prefetchu fence createpolicy"))
      return {};
    if (!is_among(name, "ld ldu st atom red mbarrier ldmatrix stmatrix wmma cp"))
      throw Declined(fmt::format("{} has {}", place_of(statement), statement.text));
    const std::vector<std::string_view> spaces = spaces_of(statement);
    std::vector<Access> accesses;
    std::size_t seen = 0;
    for (const Operand& operand : statement.operands) {
      if (operand.kind != Operand::address || seen++ >= std::max<std::size_t>(spaces.size(), 1))
        continue;
      Access access{operand.parts[0], spaces.empty() ? "" : spaces[seen - 1],
                    static_cast<std::int64_t>(access_bytes(statement))};
      if (access.address.kind != Operand::reg || (access.space == "param" && !function_.is_entry))
        continue;
      access.writes = !is_among(name, "ld ldu ldmatrix") && !statement.has(".load") &&
                      !(name == "cp" && seen == 2);
      if (is_among(name, "ldmatrix stmatrix wmma")) access.alignment = 16;
      if (name == "wmma") access.last = last_of_fragment(statement);
      if (name == "cp" && statement.operands.size() > 1) size_copy(statement, seen == 2, access);
      accesses.push_back(std::move(access));
    }
    return accesses;
  }

  /// An address within its block. The higher bits of a shared address number the block.
  Operand within_block(const Operand& address) {
    return wide("and.b64", {address, number(0xFF'FFFF)});
  }

  /// A block's shared memory, which is a whole number of 128 bytes.
  Operand shared_bytes() {
    const Operand fixed = within_block(wide("mov.u64", {symbol(shared_end)}));
    const Operand dynamic = narrow("mov.u32", {special("%dynamic_smem_size")});
    const Operand used = wide("mad.wide.u32", {dynamic, number(1), fixed});
    return wide("and.b64", {wide("add.s64", {used, number(127)}), number(-128)});
  }

  /// The start and the size of each range of memory that an access to a space may touch, but for
  /// shared memory.
  std::vector<std::pair<Operand, Operand>> allowed_in(std::string_view space, bool writes) {
    const auto reaches = [&](std::string_view other) {
      return space == other || (space.empty() && is_among(other, "global const local"));
    };
    const auto as_used = [&](const Operand& address, std::string_view own) {
      return space.empty() ? wide(fmt::format("cvta.{}.u64", own).c_str(), {address}) : address;
    };
    const auto range_word = [&](std::size_t index) {
      return wide("ld.global.nc.u64",
                  {memory_at(symbol(fence_ranges), static_cast<std::int64_t>(8 * index))});
    };
    std::vector<std::pair<Operand, Operand>> allowed;
    for (std::size_t i = 0; reaches("global") && i < setting_.ranges; ++i)
      allowed.emplace_back(range_word(3 * i), range_word(3 * i + (writes ? 2 : 1)));
    for (const Variable& variable : setting_.variables) {
      const std::string_view own = std::string_view(variable.space).substr(1);
      if (variable.bytes > 0 && own != "shared" && reaches(own))
        allowed.emplace_back(as_used(wide("mov.u64", {symbol(variable.name)}), own),
                             size_of(variable));
    }
    if (reaches("local") && !function_.is_entry) {
      const Operand start = wide("stacksave.u64", {});
      const Operand end = wide("ld.volatile.global.u64", {memory_at(symbol(stack_end))});
      allowed.emplace_back(as_used(start, "local"),
                           wide("sub.s64", {wide("max.u64", {start, end}), start}));
    }
    if (reaches("global") && setting_.has_grid_barrier) {  // the driver's two words, or null
      const Operand words =
          wide("mov.b64", {{.kind = Operand::vector,
                            .parts = {narrow("mov.u32", {special("%envreg2")}),
                                      narrow("mov.u32", {special("%envreg1")})}}});
      allowed.emplace_back(words, wide("min.u64", {words, number(8)}));
    }
    return allowed;
  }

  Operand is_allowed(Access access) {
    const Operand offset = number(std::exchange(access.address.offset, 0));
    const Operand address =
        bytes_of(access.address) == 8
            ? wide("add.s64", {access.address, offset})
            : wide("cvt.u64.u32", {narrow("add.s32", {access.address, offset})});
    const auto is_below = [&](Operand distance, const Operand& size) {
      if (access.last)
        distance = wide("max.u64", {distance, wide("add.s64", {distance, *access.last})});
      return test("setp.lt.u64", {distance, size});
    };
    Operand is_inside;
    if (access.space == "shared") {
      const Operand end = wide("mov.u64", {symbol(shared_end)});
      const Operand start = wide("sub.s64", {end, within_block(end)});
      is_inside = is_below(wide("sub.s64", {address, start}), shared_bytes());
    } else if (access.space == "shared::cluster") {
      is_inside = is_below(within_block(address), shared_bytes());
    } else if (access.space.empty()) {
      const std::string window = setting_.maps_shared_memory ? "shared::cluster" : "shared";
      const Operand inner = wide(("cvta.to." + window + ".u64").c_str(), {address});
      is_inside = test("and.pred", {test(("isspacep." + window).c_str(), {address}),
                                    is_below(within_block(inner), shared_bytes())});
    } else {
      is_inside = test("mov.pred", {number(0)});
    }
    for (const auto& [start, size] : allowed_in(access.space, access.writes))
      is_inside = test("or.pred", {is_inside, is_below(wide("sub.s64", {address, start}), size)});
    const Operand excess = wide("and.b64", {address, number(std::max(access.alignment, 1L) - 1)});
    const Operand is_right = test("setp.eq.and.u64", {excess, number(0), is_inside});
    return access.unless ? test("or.pred", {is_right, *access.unless}) : is_right;
  }

  void guard(Statement& statement) {
    for (Access& access : accesses_of(statement)) {
      Operand may_run = is_allowed(std::move(access));
      if (statement.has(".aligned"))  // a warp runs it as one
        code_.add("vote.sync.all.pred", {may_run, may_run, number(-1)}, statement.guard);
      const Operand runs = statement.guard.value_or(test("mov.pred", {number(1)}));
      raise_flag(test("and.pred", {runs, negated(may_run)}));
      statement.guard = test("and.pred", {runs, may_run});
    }
  }

  Function& function_;
  Setting setting_;
  Code code_{function_};
  const Operand born_ = wide("mov.u64", {special("%globaltimer")});
  const Operand passes_ = narrow("mov.u32", {number(0)});
};

/// The tests take registers, and the block has to fit all the same.
void limit_registers(Function& entry, std::uint64_t threads) {
  const auto is_limit = [](const std::string& attribute) {
    return is_among(attribute.substr(0, 8), ".maxntid .reqntid .maxnreg");
  };
  if (std::ranges::none_of(entry.attributes, is_limit))
    entry.attributes.push_back(fmt::format(".maxntid {}", threads));
}

}  // namespace

std::string with_fence(std::string_view ptx, const Fence& fence) {
  Module module = read_module(ptx);
  const auto is_callee = [](const auto& item) {
    const auto* function = std::get_if<Function>(&item);
    return function != nullptr && function->has_body && !function->is_entry;
  };
  Setting setting{.ranges = fence.ranges,
                  .has_callees = std::ranges::any_of(module.items, is_callee),
                  .has_grid_barrier = ptx.find("%envreg1") != ptx.npos,
                  .maps_shared_memory = module.target >= 90 && ptx.find("mapa.") != ptx.npos};
  for (auto& item : module.items) {
    auto* function = std::get_if<Function>(&item);
    if (function == nullptr) {
      // Headers declare dozens of variables that nothing uses, and each would cost a test.
      for (const Variable& variable : std::get<Statement>(item).variables) {
        if (ptx.find(variable.name) != ptx.rfind(variable.name))
          setting.variables.push_back(variable);
      }
    } else if (function->has_body) {
      FunctionFence(*function, setting).apply(module);
      if (function->is_entry) limit_registers(*function, fence.threads);
    }
  }
  module.declare(
      Statement{Statement::directive,
                fmt::format(".visible .global .align 4 .u32 {};\n"
                            ".visible .global .align 8 .u64 {}[{}];\n"
                            ".global .align 8 .u64 {};\n"
                            ".extern .shared .align 16 .b8 {}[];",
                            fence_flag, fence_ranges, 3 * fence.ranges, stack_end, shared_end)});
  return write_module(module);
}

}  // namespace varitune::ptx
