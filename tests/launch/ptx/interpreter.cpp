#include "interpreter.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <utility>
#include <varitune/error.hpp>

#include "arithmetic.hpp"
#include "launch/ptx/analysis/instructions.hpp"

namespace varitune::ptx::rig {
namespace {

/// An operand, as a slot plus a number. Slot 0 of a call is zero, and slot 1 the address of its
/// variables. The special registers follow, and then the function's own.
struct Value {
  std::size_t slot = 0;
  Bits plus = 0;
  bool negated = false;
  Bits mask = 0;  // of a register's bits
};
constexpr std::size_t frame_slot = 1, first_special = 2, first_register = 14;

struct Step {
  const Statement* statement;
  Effect effect;
  Type type;
  std::optional<Value> guard;
  std::vector<Value> results, inputs;  // an access has its address first
  Arithmetic arithmetic;
  std::size_t target = 0;
};

struct Routine {
  std::vector<Step> steps;
  std::size_t slots = 0, frame_bytes = 0;
  std::vector<std::pair<Bits, std::size_t>> parameters;  // offsets in the frame, with sizes
};

struct Call {
  const Routine* routine;
  std::vector<Bits> slots;
  std::size_t next = 0;

  Bits read(const Value& value) const { return (slots[value.slot] + value.plus) ^ value.negated; }
  void write(const Value& to, Bits bits) { slots[to.slot] = bits & to.mask; }
};

struct Thread {
  std::vector<Call> calls;
  const Step* waits_at = nullptr;
  bool carry = false;
};

/// One flat memory holds all state spaces, so that every address is a generic one.
class Machine {
 public:
  explicit Machine(const std::string& ptx) : module_(read_module(ptx)) {}

  Bits allocate(std::size_t bytes) {
    const std::size_t start = (memory_.size() + 15) / 16 * 16;
    memory_.resize(start + bytes, 0x5a);
    return start;
  }

  char* at(Bits address, std::size_t bytes) {
    if (address < 16 || address > memory_.size() - bytes) throw Error("an access is out of bounds");
    return memory_.data() + address;
  }

  void run_block(const Launch& launch, Extent place, const std::vector<Bits>& arguments) {
    const Routine& entry = routine(RandomKernel::entry);
    if (arguments.size() != entry.parameters.size()) throw Error("the arguments do not match");
    const Extent size = launch.block, grid = launch.grid;
    std::vector<Thread> threads(std::size_t{size.x} * size.y * size.z);
    for (std::uint32_t i = 0; i < threads.size(); ++i) {
      Call call = enter(entry, {0, 0, i % size.x, i / size.x % size.y, i / size.x / size.y, size.x,
                                size.y, size.z, place.x, place.y, place.z, grid.x, grid.y, grid.z});
      for (std::size_t p = 0; p < arguments.size(); ++p) {
        const auto [offset, bytes] = entry.parameters[p];
        std::memcpy(at(call.slots[frame_slot] + offset, bytes), &arguments[p], bytes);
      }
      threads[i].calls.push_back(std::move(call));
    }
    do {
      for (Thread& thread : threads) {
        while (!thread.calls.empty() && thread.waits_at == nullptr) step(thread);
      }
    } while (release_warps(threads) || release_barrier(threads));
  }

 private:
  const Routine& routine(const std::string& name) {
    const auto [found, is_new] = routines_.try_emplace(name);
    if (is_new) decode(*module_.find(name), found->second);
    return found->second;
  }

  static Value value_of(const Operand& leaf, const Function& function,
                        const std::map<std::string, Value>& symbols) {
    Value value;
    if (leaf.kind == Operand::reg) {
      value = {first_register + leaf.id, 0, leaf.negated,
               ~Bits{0} >> (64 - Type(function.registers[leaf.id].type).width)};
    } else if (leaf.kind == Operand::special) {
      const std::map<std::string, int> order{
          {"%tid", 0}, {"%ntid", 3}, {"%ctaid", 6}, {"%nctaid", 9}};
      value.slot = first_special + order.at(leaf.text.substr(0, leaf.text.size() - 2)) +
                   (leaf.text.back() - 'x');
    } else if (leaf.kind == Operand::immediate) {
      value.plus = leaf.text.starts_with("0f") ? std::stoull(leaf.text.substr(2), nullptr, 16)
                                               : parse_integer(leaf.text).value();
    } else if (symbols.contains(leaf.text)) {
      value = symbols.at(leaf.text);
    }
    value.plus += leaf.offset;
    return value;
  }

  void decode(const Function& function, Routine& decoded) {
    std::map<std::string, Value> symbols;
    const auto declare = [&](const Variable& variable) {
      if (variable.space == ".shared") {
        symbols[variable.name] = {0, allocate(variable.bytes)};
      } else {
        symbols[variable.name] = {frame_slot, decoded.frame_bytes};
        decoded.frame_bytes += (variable.bytes + 15) / 16 * 16;
      }
    };
    declare({"func_retval0", ".param", result_bytes});
    for (const Statement& parameter : function.parameters) {
      decoded.parameters.emplace_back(decoded.frame_bytes, parameter.variables[0].bytes);
      declare(parameter.variables[0]);
    }
    for (const Statement& declaration : function.declarations) declare(declaration.variables[0]);
    std::map<std::string, std::size_t> labels;
    for (const Statement& statement : function.body) {
      if (statement.kind == Statement::label) labels[statement.text] = decoded.steps.size();
      if (statement.kind == Statement::declaration) declare(statement.variables[0]);
      if (statement.kind != Statement::instruction) continue;
      Step step{&statement, effect_of(statement), Type(statement.type())};
      if (statement.guard) step.guard = value_of(*statement.guard, function, symbols);
      for (const Operand& operand : statement.operands) {
        const bool is_result =
            &operand == statement.operands.data() &&
            (has_result(statement, step.effect) || operand.kind == Operand::list);
        Operand::each_leaf(operand, [&](const Operand& leaf) {
          (is_result ? step.results : step.inputs).push_back(value_of(leaf, function, symbols));
        });
      }
      if (step.effect == Effect::compute || step.effect == Effect::atomic)
        step.arithmetic = arithmetic_of(statement);
      decoded.steps.push_back(std::move(step));
    }
    for (Step& step : decoded.steps) {
      if (step.effect == Effect::branch) step.target = labels.at(step.statement->operands[0].text);
    }
    decoded.slots = first_register + function.registers.size();
  }

  Call enter(const Routine& entered, std::vector<Bits> slots) {
    slots.resize(first_register);
    slots.resize(entered.slots, 0x5a5a5a5a);
    slots[frame_slot] = allocate(entered.frame_bytes);
    return {&entered, std::move(slots)};
  }

  void call(Thread& thread, const Step& step) {
    const Routine& callee = routine(step.statement->operands[step.results.size()].text);
    Call inner = enter(callee, thread.calls.back().slots);
    for (std::size_t p = 0; p < callee.parameters.size(); ++p) {
      const auto [offset, bytes] = callee.parameters[p];
      std::memcpy(at(inner.slots[frame_slot] + offset, bytes),
                  at(thread.calls.back().read(step.inputs[p + 1]), bytes), bytes);
    }
    thread.calls.push_back(std::move(inner));
  }

  void leave(Thread& thread) {
    const Bits result = thread.calls.back().slots[frame_slot];
    thread.calls.pop_back();
    if (thread.calls.empty()) return;
    const Call& caller = thread.calls.back();
    for (const Value& to : caller.routine->steps[caller.next - 1].results) {
      std::memcpy(at(caller.read(to), result_bytes), at(result, result_bytes), result_bytes);
    }
  }

  void step(Thread& thread) {
    Call& now = thread.calls.back();
    const Step& step = now.routine->steps.at(now.next++);
    if (++steps_ > 20'000'000) throw Error("the kernel does not end");
    if (step.guard && (now.read(*step.guard) & 1) == 0) return;
    Bits in[5] = {};
    for (std::size_t i = 0; i < step.inputs.size() && i < 5; ++i) in[i] = now.read(step.inputs[i]);
    const std::size_t bytes = step.type.width / 8;
    const auto load = [&](Bits address) {
      Bits bits = 0;
      std::memcpy(&bits, at(address, bytes), bytes);
      return step.type.extend(bits);
    };
    switch (step.effect) {
      case Effect::compute: now.write(step.results[0], step.arithmetic(in, thread.carry)); break;
      case Effect::load:
        for (const Value& to : step.results)
          now.write(to, load(std::exchange(in[0], in[0] + bytes)));
        break;
      case Effect::store:
        for (std::size_t i = 1; i < step.inputs.size(); ++i) {
          std::memcpy(at(in[0] + (i - 1) * bytes, bytes), &in[i], bytes);
        }
        break;
      case Effect::atomic: {
        const Bits address = std::exchange(in[0], load(in[0]));
        const Bits combined = step.arithmetic(in, thread.carry);
        std::memcpy(at(address, bytes), &combined, bytes);
        for (const Value& to : step.results) now.write(to, in[0]);
        break;
      }
      case Effect::branch: now.next = step.target; break;
      case Effect::call: call(thread, step); break;
      case Effect::exit: leave(thread); break;
      case Effect::barrier:
      case Effect::warp: thread.waits_at = &step; break;
      default: throw Error("the interpreter lacks " + step.statement->text);
    }
  }

  /// Does the warp operation that all running lanes wait at. Every mask names all 32.
  static void run_warp_operation(const Step& step, std::vector<Call*>& lanes) {
    const Statement& statement = *step.statement;
    std::vector<Bits> values(32);
    Bits ballot = 0;
    for (std::size_t lane = 0; lane < 32; ++lane) {
      if (lanes[lane] != nullptr) values[lane] = lanes[lane]->read(step.inputs[0]);
      ballot |= (values[lane] & 1) << lane;
    }
    for (std::size_t lane = 0; lane < 32 && !step.results.empty(); ++lane) {
      if (lanes[lane] == nullptr) continue;
      Bits result = statement.has(".any") ? ballot != 0 : ballot;
      if (statement.name() == "shfl") {
        const Bits by = lanes[lane]->read(step.inputs[1]);
        const Bits from = statement.has(".idx")    ? by & 31
                          : statement.has(".bfly") ? lane ^ by
                                                   : lane + by;
        result = values[from < 32 ? from : lane];
      }
      lanes[lane]->write(step.results[0], result);
    }
  }

  static bool release_warps(std::vector<Thread>& threads) {
    bool released = false;
    for (std::size_t first = 0; first < threads.size(); first += 32) {
      const std::size_t end = std::min(first + 32, threads.size());
      std::vector<Call*> lanes(32);
      const Step* operation = nullptr;
      for (std::size_t i = first; i < end; ++i) {
        if (threads[i].waits_at != nullptr && threads[i].waits_at->effect == Effect::warp)
          operation = threads[i].waits_at;
      }
      if (operation == nullptr) continue;
      for (std::size_t i = first; i < end; ++i) {
        if (threads[i].calls.empty()) continue;
        const Step* own = std::exchange(threads[i].waits_at, nullptr);
        const auto only_waits = [](const Step* step) { return step->statement->has(".warp"); };
        if (own != operation && !(only_waits(own) && only_waits(operation)))
          throw Error("the lanes of a warp do not meet at " + operation->statement->text);
        lanes[i - first] = &threads[i].calls.back();
      }
      run_warp_operation(*operation, lanes);
      released = true;
    }
    return released;
  }

  static bool release_barrier(std::vector<Thread>& threads) {
    Bits waiting = 0, votes = 0;
    const Step* first = nullptr;
    for (const Thread& thread : threads) {
      if (thread.waits_at == nullptr) continue;
      if (waiting++ == 0) first = thread.waits_at;
      if (thread.waits_at != first && thread.waits_at->statement->name() == "bar")
        throw Error("threads wait at different aligned barriers");
      votes += thread.calls.back().read(thread.waits_at->inputs.back()) & 1;
    }
    for (Thread& thread : threads) {
      const Step* step = std::exchange(thread.waits_at, nullptr);
      if (step == nullptr || step->results.empty()) continue;
      const Statement& vote = *step->statement;
      thread.calls.back().write(step->results[0], vote.has(".popc")  ? votes
                                                  : vote.has(".and") ? votes == waiting
                                                                     : votes != 0);
    }
    return waiting > 0;
  }

  static constexpr std::size_t result_bytes = 16;
  Module module_;
  std::map<std::string, Routine> routines_;
  std::string memory_ = std::string(16, '\0');
  std::size_t steps_ = 0;
};

}  // namespace

std::vector<std::uint32_t> interpret(const std::string& ptx, const RandomKernel& kernel,
                                     const Geometry& geometry) {
  Machine machine(ptx);
  const auto place = [&](const std::vector<std::uint32_t>& words) {
    const Bits address = machine.allocate(4 * words.size());
    std::memcpy(machine.at(address, 4 * words.size()), words.data(), 4 * words.size());
    return address;
  };
  std::vector<std::uint32_t> out = random_words(kernel.output_words + 1024, 1);
  std::vector<Bits> arguments{place(out), place(random_words(RandomKernel::input_words, 2)),
                              static_cast<Bits>(kernel.width), static_cast<Bits>(kernel.height),
                              std::bit_cast<std::uint32_t>(kernel.scale)};
  if (geometry.takes_grid())
    arguments.insert(arguments.end(), {kernel.launch.grid.x, kernel.launch.grid.y});
  const Launch launch = rewritten_launch(kernel.launch, geometry).value();
  const Extent grid = launch.grid;
  for (std::uint32_t i = 0; i < grid.x * grid.y * grid.z; ++i) {
    machine.run_block(launch, {i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y}, arguments);
  }
  std::memcpy(out.data(), machine.at(arguments[0], 4 * out.size()), 4 * out.size());
  return out;
}

}  // namespace varitune::ptx::rig
