// Makes a module that cannot fault on an address, trap or loop for ever. An access that is
// misaligned or outside the allowed memory is skipped, and a trap or an endless loop ends its
// thread. Each of them sets the flag. Nothing here needs to know what other instructions do.
//
// Tiles that the copy engine moves through a tensor map, and other blocks' shared memory, are not
// tested: the hardware clips the former, and the place of neither depends on a size.
#include <fmt/format.h>

#include <cstdio>
#include <set>

#include "core/support/text.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

constexpr const char* shared_end = "varitune_fence_shared";  // where dynamic shared memory starts
constexpr std::int64_t longest_life_ns = 5'000'000'000;

struct Access {
  Operand address;
  std::string_view space;  // empty for a generic address
  std::int64_t alignment;
  std::optional<Operand> last;    // the distance to its last byte, where that exceeds the alignment
  std::optional<Operand> unless;  // a predicate under which it touches nothing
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
  FunctionFence(Function& function, std::vector<Variable> variables, std::size_t ranges)
      : function_(function), variables_(std::move(variables)), ranges_(ranges) {
    for (const Statement& declaration : function.declarations)
      variables_.insert(variables_.end(), declaration.variables.begin(),
                        declaration.variables.end());
  }

  void apply(const Module& module) {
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
      if (access.address.kind != Operand::reg || is_among(access.space, "param shared::cluster"))
        continue;
      if (is_among(name, "ldmatrix stmatrix wmma")) access.alignment = 16;
      if (name == "wmma") access.last = last_of_fragment(statement);
      if (name == "cp" && statement.operands.size() > 1) size_copy(statement, seen == 2, access);
      accesses.push_back(std::move(access));
    }
    return accesses;
  }

  /// The start and the size of each range of memory that an access to a space may touch.
  std::vector<std::pair<Operand, Operand>> allowed_in(std::string_view space) {
    const auto reaches = [&](std::string_view other) { return space.empty() || space == other; };
    const auto start_of = [&](const std::string& name, std::string_view own) {
      const Operand address = wide("mov.u64", {symbol(name)});
      if (!space.empty()) return address;
      return wide(fmt::format("cvta.{}.u64", own).c_str(), {address});
    };
    std::vector<std::pair<Operand, Operand>> allowed;
    for (std::size_t i = 0; reaches("global") && i < ranges_; ++i) {
      const auto at = static_cast<std::int64_t>(16 * i);
      const Operand start = wide("ld.const.u64", {memory_at(symbol(fence_ranges), at)});
      allowed.emplace_back(start, wide("ld.const.u64", {memory_at(symbol(fence_ranges), at + 8)}));
    }
    for (const Variable& variable : variables_) {
      const std::string_view own = std::string_view(variable.space).substr(1);
      if (variable.bytes > 0 && is_among(own, "global const local") && reaches(own))
        allowed.emplace_back(start_of(variable.name, own),
                             number(static_cast<std::int64_t>(variable.bytes)));
    }
    if (!reaches("shared")) return allowed;
    // The higher bits of a shared address number the block in its cluster. A block's shared memory
    // is a whole number of 128 bytes.
    const Operand fixed =
        wide("and.b64", {wide("mov.u64", {symbol(shared_end)}), number(0xFF'FFFF)});
    const Operand dynamic =
        wide("cvt.u64.u32", {narrow("mov.u32", {special("%dynamic_smem_size")})});
    const Operand used = wide("add.s64", {wide("add.s64", {fixed, dynamic}), number(127)});
    const Operand start = wide("sub.s64", {start_of(shared_end, "shared"), fixed});
    allowed.emplace_back(start, wide("and.b64", {used, number(-128)}));
    return allowed;
  }

  Operand is_allowed(Access access) {
    const Operand offset = number(std::exchange(access.address.offset, 0));
    const Operand address =
        bytes_of(access.address) == 8
            ? wide("add.s64", {access.address, offset})
            : wide("cvt.u64.u32", {narrow("add.s32", {access.address, offset})});
    Operand is_inside = test("mov.pred", {number(0)});
    for (const auto& [start, size] : allowed_in(access.space)) {
      Operand distance = wide("sub.s64", {address, start});
      if (access.last)
        distance = wide("max.u64", {distance, wide("add.s64", {distance, *access.last})});
      is_inside = test("setp.lt.or.u64", {distance, size, is_inside});
    }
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
  std::vector<Variable> variables_;
  const std::size_t ranges_;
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
  std::vector<Variable> variables;
  for (auto& item : module.items) {
    auto* function = std::get_if<Function>(&item);
    if (function == nullptr) {
      const std::vector<Variable>& declared = std::get<Statement>(item).variables;
      variables.insert(variables.end(), declared.begin(), declared.end());
    } else if (function->has_body) {
      FunctionFence(*function, variables, fence.ranges).apply(module);
      if (function->is_entry) limit_registers(*function, fence.threads);
    }
  }
  const auto is_header = [](const auto& item) {
    const auto* line = std::get_if<Statement>(&item);
    return line != nullptr && is_among(line->text.substr(0, line->text.find_first_of(" \t")),
                                       ".version .target .address_size");
  };
  module.items.insert(
      std::ranges::find_if_not(module.items, is_header),
      Statement{Statement::directive,
                fmt::format(".visible .global .align 4 .u32 {};\n"
                            ".visible .const .align 8 .u64 {}[{}];\n"
                            ".extern .shared .align 16 .b8 {}[];",
                            fence_flag, fence_ranges, 2 * fence.ranges, shared_end)});
  return write_module(module);
}

}  // namespace varitune::ptx
