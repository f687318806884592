// Where the copies of a thread disagree at a branch that has a barrier under it, as after an early
// return, none can run to the end alone. They take turns instead, for the rest of the kernel. Each
// runs to its next barrier or its end, and then the real thread waits once for all of them.
//
// Between its turns a copy lies in a frame in local memory, which keeps this path from costing the
// usual one any registers. A frame starts with the place where its copy goes on, or 0 at the end.
#include <fmt/format.h>

#include <set>

#include "launch/ptx/rewrites/copies.hpp"

namespace varitune::ptx {
namespace {

constexpr std::size_t most_frame_bytes =
    4096;  // the driver reserves them for every resident thread

class BarrierPath {
 public:
  BarrierPath(Code& code, Copies& copies, const std::vector<int>& region)
      : code_(code),
        copies_(copies),
        entry_(copies.entry),
        ended_(entry_.add_label()),
        lone_(copies, region, ended_) {}

  /// Makes the point before a statement one where copies go on.
  void add_place(std::size_t statement) {
    Place& place = places_[statement];
    place = {static_cast<int>(places_.size()), entry_.add_label()};
    for (const RegisterId id : copies_.flow.live_before(statement)) {
      if (!lone_.is_private(id)) continue;
      place.saved.push_back(id);
      if (slots_.contains(id)) continue;
      const std::size_t bytes = plain_type(entry_.registers[id]) == ".b64" ? 8 : 4;
      frame_bytes_ = (frame_bytes_ + bytes - 1) / bytes * bytes + bytes;
      slots_[id] = static_cast<std::int64_t>(frame_bytes_ - bytes);
    }
  }

  void write(const std::map<int, std::string>& entries) {
    const auto stride = static_cast<std::int64_t>((frame_bytes_ + 7) / 8 * 8);
    const std::int64_t all_bytes = stride * copies_.count();
    if (static_cast<std::size_t>(all_bytes) > most_frame_bytes)
      throw Declined("its copies may part before a barrier, and hold too much to take turns");
    const Operand frames = symbol(declare_local(entry_, all_bytes, 8));
    const std::string round = entry_.add_label(), turn = entry_.add_label(),
                      next = entry_.add_label();
    for (const auto& [block, label] : entries) {
      code_.label(label);
      for (int copy = 0; copy < copies_.count(); ++copy) {
        Operand frame = frames;
        frame.offset = stride * copy;
        save(places_[copies_.flow.blocks[block].end - 1], frame,
             [&](RegisterId id) { return copies_.of_copy(reg(id), copy); });
      }
      code_.jump(round);
    }

    code_.label(round);
    code_.no_unrolling();
    const Operand waiting = code_.compute(".pred", "mov.pred", {number(0)});
    const Operand frame = code_.compute(".b64", "mov.u64", {frames});
    const Operand end = code_.compute(".b64", "add.u64", {frame, number(all_bytes)});
    code_.label(turn);
    code_.no_unrolling();
    const Operand where = code_.compute(".b32", "ld.local.u32", {memory_at(frame)});
    for (const auto& [statement, place] : places_) {
      code_.jump(place.label, code_.compute(".pred", "setp.eq.u32", {where, number(place.number)}));
    }
    code_.jump(next);
    for (const auto& entry : entries) {
      const std::size_t branch = copies_.flow.blocks[entry.first].end - 1;
      restore(places_[branch], frame);
      lone_.add(code_, branch);
    }
    lone_.add_region(code_, [&](std::size_t barrier) {
      save(places_[barrier], frame, [&](RegisterId id) { return lone_.own(id); });
      code_.move(waiting, number(1));
      code_.jump(next);
      restore(places_[barrier], frame);
    });

    code_.label(ended_);
    code_.add("st.local.u32", {memory_at(frame), number(0)});
    code_.label(next);
    code_.add("add.u64", {frame, frame, number(stride)});
    code_.jump(turn, code_.compute(".pred", "setp.ne.u64", {frame, end}));
    code_.jump(exit_label(entry_), negated(waiting));
    code_.add("barrier.sync", {number(0)});
    code_.jump(round);
  }

 private:
  struct Place {
    int number = 0;
    std::string label;
    std::vector<RegisterId> saved;
  };

  void save(const Place& place, const Operand& frame,
            const std::function<Operand(RegisterId)>& holder) {
    code_.add("st.local.u32", {memory_at(frame), number(place.number)});
    for (const RegisterId id : place.saved) {
      std::string type(plain_type(entry_.registers[id]));
      Operand value = holder(id);
      if (type == ".pred") {
        value = code_.compute(".b32", "selp.u32", {number(1), number(0), value});
        type = ".b32";
      }
      code_.add("st.local" + type, {memory_at(frame, slots_[id]), value});
    }
  }

  void restore(const Place& place, const Operand& frame) {
    code_.label(place.label);
    for (const RegisterId id : place.saved) {
      const std::string type(plain_type(entry_.registers[id]));
      const Operand slot = memory_at(frame, slots_[id]);
      if (type == ".pred") {
        const Operand word = code_.compute(".b32", "ld.local.b32", {slot});
        code_.add("setp.ne.u32", {lone_.own(id), word, number(0)});
      } else {
        code_.add("ld.local" + type, {lone_.own(id), slot});
      }
    }
  }

  Code& code_;
  Copies& copies_;
  Function& entry_;
  std::string ended_;
  LoneCode lone_;
  std::map<std::size_t, Place> places_;
  std::map<RegisterId, std::int64_t> slots_;
  std::size_t frame_bytes_ = 4;
};

}  // namespace

void add_barrier_path(Code& code, Copies& copies, const std::map<int, std::string>& entries) {
  const Flow& flow = copies.flow;
  std::set<int> reached;
  for (const auto& entry : entries) {
    for (const int block : flow.between(entry.first, flow.exit())) reached.insert(block);
  }
  const std::vector<int> region(reached.begin(), reached.end());
  BarrierPath path(code, copies, region);
  for (const auto& entry : entries) path.add_place(flow.blocks[entry.first].end - 1);
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    if (flow.effects[at] != Effect::barrier || !reached.contains(flow.block_of[at])) continue;
    if (copies.entry.body[at].has(".red"))
      throw Declined(fmt::format("its copies may part before the barrier at {}, which also votes",
                                 place_of(copies.entry.body[at])));
    path.add_place(at);
  }
  path.write(entries);
}

}  // namespace varitune::ptx
