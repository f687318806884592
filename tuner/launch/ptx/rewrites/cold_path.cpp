// Where the copies of a thread disagree at a branch, each runs alone to where the branch's paths
// meet. A short region is written out for each copy. A long one is written once, in a loop over the
// copies, so that a guard round the whole kernel adds little to compile.
#include <set>

#include "launch/ptx/rewrites/copies.hpp"

namespace varitune::ptx {
namespace {

constexpr std::size_t most_written_out = 256;  // instructions, over all copies

class ColdPath {
 public:
  ColdPath(Code& code, Copies& copies, int block)
      : code_(code),
        copies_(copies),
        flow_(copies.flow),
        branch_(flow_.blocks[block].end - 1),
        region_(flow_.controlled_by(block)),
        live_(flow_.live_before(branch_)) {
    std::set<RegisterId> used(flow_.reads[branch_].begin(), flow_.reads[branch_].end());
    for (const int inside : region_) {
      for (std::size_t at = flow_.blocks[inside].first; at < flow_.blocks[inside].end; ++at) {
        used.insert(flow_.reads[at].begin(), flow_.reads[at].end());
        instructions_ += flow_.effects[at] != Effect::none;
      }
    }
    for (const RegisterId id : flow_.written_in(region_)) {
      if (!flow_.blocks[flow_.blocks[block].join].is_live_in(id)) continue;
      outputs_.push_back(id);
      used.insert(id);
    }
    std::ranges::set_intersection(live_, used, std::back_inserter(inputs_));
  }

  bool is_short() const { return instructions_ * copies_.count() <= most_written_out; }

  void write_out() {
    for (int copy = 0; copy < copies_.count(); ++copy) {
      run_alone([&](int candidate, const auto& move) {
        if (candidate == copy) move(std::nullopt);
      });
    }
  }

  void write_as_loop() {
    // A guarded write leaves the old value, and without one the register would be live from the
    // start of the kernel.
    for (const RegisterId id : outputs_) {
      if (std::ranges::binary_search(live_, id)) continue;
      for (const int copy : copies_.distinct(copies_.dependence.of_register(id))) {
        code_.move(copies_.of_copy(reg(id), copy), number(0));
      }
    }
    const Operand turn = code_.compute(".b32", "mov.u32", {number(0)});
    const std::string again = copies_.entry.add_label();
    code_.label(again);
    code_.no_unrolling();
    run_alone([&](int candidate, const auto& move) {
      move(code_.compute(".pred", "setp.eq.u32", {turn, number(candidate)}));
    });
    code_.add("add.u32", {turn, turn, number(1)});
    code_.jump(again, code_.compute(".pred", "setp.lt.u32", {turn, number(copies_.count())}));
  }

 private:
  /// Adds the region once. `select(copy, move)` calls `move` with the guard under which it is that
  /// copy's turn, or not at all where it never is.
  template <typename Select>
  void run_alone(Select select) {
    const std::string after = copies_.entry.add_label();
    LoneCode lone(copies_, region_, after);
    for (const RegisterId id : inputs_) {
      if (lone.is_private(id)) code_.move(lone.own(id), reg(id));  // that is the first copy's
    }
    for (int copy = 1; copy < copies_.count(); ++copy) {
      select(copy, [&](const std::optional<Operand>& guard) {
        for (const RegisterId id : inputs_) {
          const Operand value = copies_.of_copy(reg(id), copy);
          if (value.id != id) code_.move(lone.own(id), value, guard);
        }
      });
    }
    lone.add(code_, branch_);
    lone.add_region(code_);
    code_.label(after);
    for (int copy = 0; copy < copies_.count(); ++copy) {
      select(copy, [&](const std::optional<Operand>& guard) {
        for (const RegisterId id : outputs_) {
          // Copies that share a register get the same result, but each needs the old value first.
          if (copies_.last_alike(copy, copies_.dependence.of_register(id)) == copy)
            code_.move(copies_.of_copy(reg(id), copy), lone.own(id), guard);
        }
      });
    }
  }

  Code& code_;
  Copies& copies_;
  const Flow& flow_;
  std::size_t branch_;
  std::vector<int> region_;
  std::vector<RegisterId> live_, inputs_, outputs_;
  std::size_t instructions_ = 0;
};

}  // namespace

void add_cold_path(Code& code, Copies& copies, int block, const std::string& join) {
  ColdPath path(code, copies, block);
  if (path.is_short()) {
    path.write_out();
  } else {
    path.write_as_loop();
  }
  code.jump(join);
}

}  // namespace varitune::ptx
