// Merges accesses to neighbouring elements of global memory into one of up to 16 bytes.
//
// Conditions: they lie in one block, go through one register, and together fill a stretch that is
// certain to be aligned. Nothing between them synchronises, or may touch those elements.
// Assumption: the given pointers are aligned to 16 bytes.
#include <fmt/format.h>

#include <map>

#include "launch/ptx/analysis/low_bits.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// Accesses of one opcode through one register, by their offsets. Any of them may take the place of
/// any other.
using Run = std::map<std::int64_t, std::size_t>;

class Merger {
 public:
  Merger(Function& entry, const std::vector<Field>& aligned)
      : entry_(entry), flow_(entry), low_bits_(flow_, [&](const Statement& statement) {
          const std::optional<Field> field = loaded_field(entry, statement);
          return field && std::ranges::count(aligned, *field) > 0 ? std::optional(LowestBits{4, 0})
                                                                  : std::nullopt;
        }) {}

  bool run() {
    for (const Block& block : flow_.blocks) {
      for (std::size_t at = block.first; at < block.end; ++at) visit(at);
      close_if([](const Statement&) { return true; });
    }
    std::vector<Statement> body;
    for (std::size_t at = 0; at < entry_.body.size(); ++at) {
      const auto found = replacements_.find(at);
      if (found == replacements_.end()) {
        body.push_back(std::move(entry_.body[at]));
      } else {
        body.insert(body.end(), found->second.begin(), found->second.end());
      }
    }
    entry_.body = std::move(body);
    return !replacements_.empty();
  }

 private:
  static const Operand& value_of(const Statement& access) {
    return access.operands[access.name() == "ld" ? 0 : 1];
  }

  std::string_view width_of(const Statement& access) const {
    return plain_type(entry_.registers[value_of(access).id]);
  }

  bool can_merge(const Statement& access) const {
    const std::string type(access.type());
    if (access.text != "ld.global" + type && access.text != "ld.global.nc" + type &&
        access.text != "st.global" + type)
      return false;
    return !access.guard && !access.sequenced && access.operands.size() == 2 &&
           address_of(access)->kind == Operand::reg && value_of(access).kind == Operand::reg &&
           type_bytes(type) <= 8 && !width_of(access).empty();
  }

  /// Whether a statement is one that `member`, and the others of its run, cannot pass.
  bool stops(std::size_t at, const Statement& member) const {
    const Statement& statement = entry_.body[at];
    const Effect effect = flow_.effects[at];
    if (effect == Effect::none || effect == Effect::compute || member.has(".nc")) return false;
    if (!is_access(effect) || is_ordered(statement) || effect == Effect::atomic) return true;
    if (!may_be_global(space_of(statement)) || statement.has(".nc")) return false;
    if (effect == Effect::load && member.name() == "ld") return false;
    // Aligned elements of one size overlap only where they are the same, and `visit` sees to that.
    return !can_merge(statement) || statement.text != member.text ||
           address_of(statement)->id != address_of(member)->id ||
           width_of(statement) != width_of(member);
  }

  void visit(std::size_t at) {
    const Statement& statement = entry_.body[at];
    close_if([&](const Statement& member) { return stops(at, member); });
    if (is_access(flow_.effects[at]) && can_merge(statement)) {
      const Operand& address = *address_of(statement);
      Run& run = runs_[{statement.text, address.id, width_of(statement)}];
      if (statement.name() == "st" && run.contains(address.offset)) merge(std::exchange(run, {}));
      run.emplace(address.offset, at);
    }
    close_if([&](const Statement& member) {
      return std::ranges::count(flow_.writes[at], address_of(member)->id) > 0;
    });
  }

  void close_if(const std::function<bool(const Statement& member)>& test) {
    std::erase_if(runs_, [&](const auto& each) {
      if (!test(entry_.body[each.second.begin()->second])) return false;
      merge(each.second);
      return true;
    });
  }

  void merge(const Run& run) {
    for (auto next = run.begin(); next != run.end();) {
      const Statement& first = entry_.body[next->second];
      const auto bytes = static_cast<std::int64_t>(access_bytes(first));
      std::vector<std::size_t> members;
      for (std::int64_t count = bytes == 8 ? 2 : 4; count > 1 && members.empty(); count /= 2) {
        if (low_bits_.of(*address_of(first)).modulo(count * bytes) != 0) continue;
        for (std::int64_t i = 0; i < count; ++i) {
          if (const auto found = run.find(next->first + i * bytes); found != run.end())
            members.push_back(found->second);
        }
        if (std::ssize(members) < count) members.clear();
      }
      if (!members.empty()) replace(members);
      std::advance(next, std::max<std::size_t>(members.size(), 1));
    }
  }

  /// A wide load takes the place of the earliest, and a wide store that of the latest. Each value
  /// passes through a new register where its own access was.
  void replace(const std::vector<std::size_t>& members) {
    Statement wide = entry_.body[members[0]];
    const bool loads = wide.name() == "ld";
    Operand values{.kind = Operand::vector};
    for (const std::size_t at : members) {
      const Operand own = value_of(entry_.body[at]);
      const Operand& held = values.parts.emplace_back(
          reg(entry_.add_register(std::string(entry_.registers[own.id].type))));
      Code code(entry_);
      loads ? code.move(own, held) : code.move(held, own);
      replacements_[at] = std::move(code.statements);
    }
    wide.text.insert(wide.text.rfind('.'), fmt::format(".v{}", members.size()));
    wide.operands[loads ? 0 : 1] = std::move(values);
    std::vector<Statement>& place =
        replacements_[loads ? std::ranges::min(members) : std::ranges::max(members)];
    place.insert(loads ? place.begin() : place.end(), std::move(wide));
  }

  Function& entry_;
  const Flow flow_;
  const KnownLowBits low_bits_;
  /// By opcode, address register and the type of the values' registers. None is empty.
  std::map<std::tuple<std::string, RegisterId, std::string_view>, Run> runs_;
  std::map<std::size_t, std::vector<Statement>> replacements_;
};

}  // namespace

void merge_accesses(Kernel& kernel, const std::vector<Field>& aligned, Rewritten& result) {
  if (Merger(kernel.entry, aligned).run()) result.assumptions.aligned = aligned;
}

}  // namespace varitune::ptx
