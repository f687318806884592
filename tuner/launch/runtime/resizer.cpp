#include "launch/runtime/resizer.hpp"

#include <algorithm>
#include <cstring>

#include "core/support/match.hpp"
#include "core/variant/rewritten.hpp"

namespace varitune {

std::shared_ptr<const Resizer> Resizer::of(std::shared_ptr<const Plan> plan) {
  try {
    return plan->has_all_steps() ? std::make_shared<const Resizer>(std::move(plan)) : nullptr;
  } catch (const InputError&) {
    return nullptr;  // such as a shape that comes from a file or as a list
  }
}

Resizer::Resizer(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      space_(plan_->instance().space()),
      scope_(space_.scope(plan_->instance().problem(), plan_->instance().device(),
                          plan_->choice().parameters)),
      formulas_(space_, plan_->instance().device(), plan_->choice().parameters) {
  const std::vector<std::string> read = launch_values(space_, plan_->variant());
  for (const auto& [name, value] : space_.problems.front())
    required_.push_back(std::ranges::count(read, name) > 0);
  keep_code();
  for (std::size_t index = 0; index < space_.arguments.size(); ++index) add_argument(index);
  add_steps();
  Sizing own;
  if (resize(view_of(space_, plan_->instance().problem()), own) != Fit::fits) {
    throw InputError("the plan does not fit its own problem");
  }
}

std::vector<Resizer::Id> Resizer::add(std::span<const Expression> expressions) {
  std::vector<Id> ids;
  for (const Expression& expression : expressions) ids.push_back(formulas_.add(expression));
  return ids;
}

void Resizer::keep(const Expression& expression) {
  if (formulas_.varies(expression))
    kept_.emplace_back(formulas_.add(expression), expression.evaluate(scope_));
}

void Resizer::keep_placeholders(const std::string& text) {
  for (const std::string& name : placeholders(text)) keep({name, space_.file});
}

void Resizer::keep_code() {
  for (const auto& [name, value] : plan_->instance().problem()) {
    if (plan_->variant().assumed.problem) keep({name, space_.file});
  }
  for (const spec::Define& define : space_.defines) {
    // A string also sets flags, whose names start with the define's.
    const auto is_its = [&](const Program::Macro& macro) {
      return macro.name.starts_with(define.name);
    };
    if (std::ranges::any_of(plan_->variant().program.macros, is_its)) keep(define.value);
  }
  for (const auto& texts : {space_.options, space_.include_dirs, {space_.launch.source}}) {
    for (const std::string& text : texts) keep_placeholders(text);
  }
}

void Resizer::add_argument(std::size_t index) {
  const spec::Argument& given = space_.arguments[index];
  const Argument& made = plan_->variant().arguments[index];
  if (given.when) keep({"1 if (" + given.when->text() + ") else 0", given.place});
  const auto add_own = [&](std::size_t offset, ElementType type,
                           const std::vector<Expression>& value) {
    if (!made.present) return;
    if (made.symbol) {
      for (const Expression& lane : value) keep(lane);
    } else if (made.tuned) {
      add_scalar(plan_->frame().offset(index) + offset, type, value);
    }
  };
  const auto add_fields = [&](const spec::Struct& whole) {
    for (const auto& [position, offset, type] : made.as<arg::Struct>()->scalars) {
      const spec::Operand& field = whole.fields[position];
      keep_placeholders(field.type);
      if (field.count) keep(*field.count);
      add_own(
          offset, type,
          field.type.empty()
              ? space_.arguments[space_.find_argument(field.name).value()].as<spec::Scalar>()->value
              : field.value);
    }
  };
  match(
      given.kind,
      [&](const spec::Scalar& scalar) {
        keep_placeholders(scalar.type);
        add_own(0, made.as<arg::Scalar>()->type, scalar.value);
      },
      add_fields,
      [&](const spec::Buffer& buffer) {
        keep_placeholders(buffer.type);
        if (made.present) add_buffer(index);
        if (made.symbol) add_own(0, {}, buffer.shape);
      },
      [&](const spec::Texture&) {
        const spec::Buffer& source = space_.arguments[made.as<arg::Texture>()->source].buffer();
        if (!made.present || source.role == Role::in || source.role == Role::inout) return;
        for (const Expression& extent : source.shape) keep(extent);
      },
      [&](const spec::TensorMap& map) {
        if (made.present) add_tensor_map(index, map);
      },
      [](const spec::PointerList&) {});
}

void Resizer::add_tensor_map(std::size_t index, const spec::TensorMap& map) {
  const Argument& made = plan_->variant().arguments[index];
  const std::vector<Expression>& shape = space_.arguments[made.sources().front()].buffer().shape;
  const std::size_t offset = tensor_maps_.emplace_back(plan_->frame().offset(index));
  for (const Expression& side : map.box) keep(side);
  if (map.swizzle) keep(*map.swizzle);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    add_scalar(offset + offsetof(TensorMapRequest, shape) + i * sizeof(std::uint64_t),
               {NumberKind::unsigned_integer, sizeof(std::uint64_t)}, {&shape[i], 1});
  }
}

void Resizer::add_buffer(std::size_t index) {
  const std::vector<Expression>& shape = space_.arguments[index].buffer().shape;
  if (std::ranges::none_of(shape, [&](const Expression& each) { return formulas_.varies(each); }))
    return;
  buffers_.push_back({index, plan_->variant().arguments[index].buffer().type.size(), add(shape)});
}

void Resizer::add_scalar(std::size_t offset, ElementType type, std::span<const Expression> value) {
  for (std::size_t lane = 0; lane < type.lanes; ++lane) {
    const Expression& expression = value[lane % value.size()];
    if (!formulas_.varies(expression)) continue;
    scalars_.push_back({offset + lane * type.scalar_bytes, type, formulas_.add(expression)});
  }
}

void Resizer::add_steps() {
  std::size_t own_scalar = space_.arguments.size();
  for (const spec::Step& step : space_.launch.steps) {
    if (step.when) keep({"1 if (" + step.when->text() + ") else 0", step.place});
    if (step.when && !step.when->holds(scope_)) continue;
    if (!step.clear.empty()) continue;
    keep_placeholders(step.entry);
    for (const Expression& extent : step.cluster) keep(extent);
    if (step.cooperative) keep(*step.cooperative);
    if (step.overlap) keep(*step.overlap);
    for (const spec::Operand& operand : step.arguments.value_or(std::vector<spec::Operand>{})) {
      if (operand.type.empty()) continue;
      keep_placeholders(operand.type);
      const ElementType type = plan_->variant().arguments[own_scalar].as<arg::Scalar>()->type;
      add_scalar(plan_->frame().offset(own_scalar++), type, operand.value);
    }
    const bool reads_occupancy = std::ranges::any_of(step.grid, [](const Expression& extent) {
      return std::ranges::count(extent.names(), "kernel.blocks_per_sm") > 0;
    });
    const Variant& variant = plan_->variant();
    const Step& made =
        *std::ranges::find(variant.steps, &step - space_.launch.steps.data(), &Step::listed);
    if (std::ranges::count(variant.program.rewrites, made.entry, &Program::Rewrite::entry) > 0) {
      for (const Expression& extent : step.block) keep(extent);
    }
    calls_.push_back(
        {add(step.grid), add(step.block),
         step.shared_bytes ? std::optional(formulas_.add(*step.shared_bytes)) : std::nullopt,
         reads_occupancy, &made});
  }
}

bool Resizer::has_values_for(ProblemView asked) const {
  return std::ranges::equal(asked, required_,
                            [](const Value* value, bool required) { return value || !required; });
}

Resizer::Fit Resizer::resize(ProblemView problem, Sizing& sizing) const {
  try {
    Formulas::Evaluation at(formulas_, problem);
    for (const auto& [id, value] : kept_) {
      if (at.value(id).storage() != value.storage()) return Fit::needs_other_plan;
    }
    sizing = plan_->sizing();
    for (const auto& [offset, type, value] : scalars_)
      type.encode(at.value(value), &sizing.constants[offset]);
    for (const std::size_t offset : tensor_maps_) {
      if (TensorMapRequest::from(&sizing.constants[offset]).broken_rule()) return Fit::past_limits;
    }
    for (const auto& [argument, element_bytes, shape] : buffers_) {
      std::size_t& bytes = sizing.buffer_bytes[argument] = element_bytes;
      for (const Id extent : shape) {
        if (__builtin_mul_overflow(bytes, at.size(extent), &bytes)) return Fit::past_limits;
      }
      if (bytes > plan_->instance().device().memory_bytes &&
          space_.arguments[argument].has_role(Role::scratch))
        return Fit::needs_other_plan;
    }
    for (std::size_t index = 0; index < calls_.size(); ++index) {
      if (!resize_call(at, index, sizing)) return Fit::past_limits;
    }
    return Fit::fits;
  } catch (const InputError&) {
    return Fit::needs_other_plan;  // whoever makes it will say what is wrong
  }
}

bool Resizer::resize_call(Formulas::Evaluation& at, std::size_t index, Sizing& sizing) const {
  const Call& call = calls_[index];
  Launch launch = plan_->launches()[index];
  launch.block = launch.grid = {1, 1, 1};
  for (std::size_t i = 0; i < call.block.size(); ++i) launch.block[i] = at.size(call.block[i]);
  if (call.shared_bytes) launch.shared_bytes = at.size(*call.shared_bytes);
  const DeviceInfo& device = plan_->instance().device();
  if (call.reads_occupancy) {
    if (exceeded_limit(launch, device)) return false;
    at.set_blocks_per_sm(
        std::max(launch.function->blocks_per_sm(volume(launch.block), launch.shared_bytes), 1));
  }
  for (std::size_t i = 0; i < call.grid.size(); ++i) launch.grid[i] = at.size(call.grid[i]);
  const std::vector<std::size_t>& passed = call.made->arguments;
  for (std::size_t axis = 0; call.made->geometry.takes_grid() && axis < 2; ++axis) {
    std::memcpy(&sizing.constants[plan_->frame().offset(passed[passed.size() - 2 + axis])],
                &launch.grid[axis], sizeof(std::uint32_t));
  }
  std::tie(launch.grid, launch.block) =
      rewritten_extents(launch.grid, launch.block, call.made->geometry);
  sizing.calls[index] = {launch.grid, launch.block, launch.shared_bytes};
  return std::ranges::count(launch.grid, 0) > 0 || !exceeded_limit(launch, device);
}

}  // namespace varitune
