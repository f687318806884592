#include "launch/ptx/wrapper/wrapper.hpp"

#include <fmt/format.h>

#include <map>

#include "core/support/text.hpp"
#include "launch/ptx/wrapper/instructions.hpp"
#include "launch/ptx/wrapper/memory.hpp"

namespace varitune::ptx {
namespace {

/// Marks the registers that do not follow from constants alone.
Dependence find_varying(const Flow& flow) {
  return {flow, false, [&](std::size_t at, const Dependence& known) -> Marks {
            bool varies = flow.effects[at] != Effect::compute && flow.effects[at] != Effect::branch;
            Statement::each_leaf(flow.function.body[at], [&](const Operand& leaf) {
              varies |= leaf.kind == Operand::special || leaf.kind == Operand::symbol;
            });
            return known.of_inputs(at) | (varies ? 1 : 0);
          }};
}

class SourceWriter {
 public:
  SourceWriter(const Flow& flow, const WrappedMemory& memory, const WrapperSettings& settings)
      : entry_(flow.function), flow_(flow), memory_(memory), settings_(settings) {
    for (const Loop& loop : flow.loops) {
      if (const std::uint32_t factor = loop.natural ? unroll_factor(loop) : 0)
        unrolled_[loop.header] = {&loop, factor};
    }
  }

  std::string write() {
    std::vector<std::string> parameters;
    for (const WrappedMemory::Pointer& pointer : memory_.pointers()) {
      parameters.push_back(fmt::format("char* {}p{}", pointer.is_restricted ? "__restrict__ " : "",
                                       parameters.size()));
    }
    text_ = fmt::format("{}\nextern \"C\" __global__ void wrapper({}) {{\n{}", wrapper_preamble,
                        join(parameters, ", "), memory_.declarations());
    for (RegisterId id = 0; id < std::ssize(entry_.registers); ++id) {
      if (flow_.readers[id].empty() && flow_.writers[id].empty()) continue;
      const std::string type = variable_type(entry_.registers[id]);
      if (type.empty())
        throw Declined(
            fmt::format("it has a register of the unusual type {}", entry_.registers[id].type));
      line(fmt::format("{} {} = 0;", type, variable_name(id)));
    }
    assume_below("threadIdx", settings_.block);
    if (settings_.grid) assume_below("blockIdx", *settings_.grid);
    for (int block = 0; block <= flow_.exit(); ++block) write_block(block);
    return text_ + "}\n";
  }

 private:
  void line(const std::string& text) { text_ += "  " + text + '\n'; }

  void assume_below(const char* index, Extent extent) {
    line(
        fmt::format("__builtin_assume({0}.x < {1}u); __builtin_assume({0}.y < {2}u); "
                    "__builtin_assume({0}.z < {3}u);",
                    index, extent.x, extent.y, extent.z));
  }

  /// 0 leaves it to the optimiser.
  std::uint32_t unroll_factor(const Loop& loop) const {
    const Block& header = flow_.blocks[loop.header];
    const auto first = entry_.body.begin() + static_cast<std::ptrdiff_t>(header.first),
               end = entry_.body.begin() + static_cast<std::ptrdiff_t>(header.end);
    const auto pragma = std::find_if(first, end, [](const Statement& statement) {
      return statement.kind == Statement::directive &&
             statement.text.find("nounroll") != std::string::npos;
    });
    if (pragma != end && pragma->line == 0) return 1;  // a cold path of the rewrites' own
    const bool has_fixed_count = std::ranges::any_of(loop.blocks, [&](int index) {
      const Block& block = flow_.blocks[index];
      return block.forks() && varying_.of_branch(index) == 0 &&
             !(loop.contains(block.successors[0]) && loop.contains(block.successors[1]));
    });
    const bool is_innermost = std::ranges::all_of(loop.blocks, [&](int index) {
      return flow_.blocks[index].loop_depth == header.loop_depth;
    });
    if (settings_.unroll > 0 && (is_innermost || has_fixed_count)) return settings_.unroll;
    return pragma != end && !has_fixed_count ? 1 : 0;
  }

  /// A pragma needs a loop statement, so the jumps back to such a loop's start pass through one.
  std::string jump(int from, int to) const {
    const auto found = unrolled_.find(to);
    const bool repeats = found != unrolled_.end() && found->second.first->contains(from);
    return fmt::format("goto {}{};", repeats ? "again" : "block", to);
  }

  void write_block(int index) {
    const Block& block = flow_.blocks[index];
    text_ += fmt::format("block{}:;\n", index);
    if (const auto found = unrolled_.find(index); found != unrolled_.end()) {
      text_ +=
          fmt::format("#pragma unroll {1}\n  for (;;) {{ goto body{0}; again{0}:; }}\nbody{0}:;\n",
                      index, found->second.second);
    }
    for (std::size_t at = block.first; at < block.end;) at = write_statement_at(at);
    if (unrolled_.contains(index + 1)) line(jump(index, index + 1));
  }

  /// Returns the index of the next statement to write.
  std::size_t write_statement_at(std::size_t at) {
    const Statement& statement = entry_.body[at];
    if (statement.sequenced) {
      std::size_t end = at;
      std::string distances;
      for (; entry_.body[end].sequenced; ++end) distances += memory_.follow(end).second;
      line(as_asm(entry_, std::span(entry_.body).subspan(at, end - at)) + distances);
      return end;
    }
    if (statement.kind != Statement::instruction) return at + 1;
    const auto [before, after] = memory_.follow(at);
    const std::string code = before + restate(at) + after;
    line(statement.guard
             ? fmt::format("if ({}) {{ {} }}", cxx_value(*statement.guard, ".pred").value(), code)
             : code);
    return at + 1;
  }

  std::string restate(std::size_t at) const {
    const Statement& statement = entry_.body[at];
    const int block = flow_.block_of[at];
    const Effect effect = flow_.effects[at];
    if (effect == Effect::exit) return "return;";
    if (effect == Effect::branch) return jump(block, flow_.blocks[block].successors.back());
    if (statement.text == "bar.sync" && statement.operands.size() == 1 &&
        statement.operands[0].text == "0")
      return "__syncthreads();";
    if (auto access = memory_.restate(at)) return std::move(*access);
    if (effect == Effect::compute) {
      const Operand& last = statement.operands.back();
      const bool is_fixed = last.kind != Operand::special && varying_.of(last) == 0;
      if (const auto value = cxx_expression(statement, is_fixed))
        return fmt::format("{} = {};", variable_name(statement.operands[0].id), *value);
    }
    return as_asm(entry_, {&statement, 1});
  }

  const Function& entry_;
  const Flow& flow_;
  const WrappedMemory& memory_;
  const WrapperSettings& settings_;
  const Dependence varying_ = find_varying(flow_);
  std::map<int, std::pair<const Loop*, std::uint32_t>> unrolled_;  // by header
  std::string text_;
};

/// The compiled wrapper's code, as the body of the original entry.
void take_body(Kernel& kernel, Kernel compiled, const WrappedMemory& memory) {
  Function& entry = kernel.entry;
  Function& wrapper = compiled.entry;
  for (Statement& statement : wrapper.body) {
    const std::optional<Field> own = loaded_field(wrapper, statement);
    if (!own) continue;
    const Field& field = memory.pointers().at(own->parameter).field;
    statement.operands[1] = memory_at(symbol(entry.parameters[field.parameter].variables[0].name),
                                      static_cast<std::int64_t>(field.offset + own->offset));
  }
  for (const Statement& declaration : entry.declarations) {
    if (declaration.variables.data() != memory.local_array())
      wrapper.declarations.push_back(declaration);
  }
  wrapper.fresh = std::max(wrapper.fresh, entry.fresh) + 'w';
  std::tie(wrapper.head, wrapper.name, wrapper.parameters, wrapper.attributes) =
      std::tie(entry.head, entry.name, entry.parameters, entry.attributes);
  entry = std::move(wrapper);
  kernel.module.version = std::max(kernel.module.version, compiled.module.version);
  kernel.module.target = std::max(kernel.module.target, compiled.module.target);
}

}  // namespace

void compile_through_wrapper(Kernel& kernel, const WrapperSettings& settings,
                             const std::function<std::string(const std::string&)>& compile,
                             Rewritten& result) {
  const Flow flow(kernel.entry);
  const WrappedMemory memory(kernel, flow, settings.separate);
  const Facts facts = facts_of(kernel);
  std::vector<Field> read_only;
  for (const auto& [field, is_read_only, is_restricted] : memory.pointers()) {
    if (is_read_only) read_only.push_back(field);
    if (!is_restricted || is_read_only) continue;
    assume_separate(result, {field}, facts.stored);
    if (std::ranges::count(facts.stored, field) > 0) assume_separate(result, {field}, facts.loaded);
  }
  result.wrapper = SourceWriter(flow, memory, settings).write();
  take_body(kernel, prepare_kernel(read_module(compile(result.wrapper)), "wrapper"), memory);
  std::ranges::sort(read_only);
  mark_read_only(kernel, read_only);
}

}  // namespace varitune::ptx
