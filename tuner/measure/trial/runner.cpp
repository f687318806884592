#include "measure/trial/runner.hpp"

#include <fmt/format.h>

#include "core/support/text.hpp"

namespace varitune {
namespace {

std::string describe_stray_write(const std::string& name, const Memory& memory, Finding found) {
  const auto offset = static_cast<std::int64_t>(found.first - memory.before);
  return fmt::format(
      "'{}': {} written outside it; the first is byte {} of {}", name, plural(found.count, "byte"),
      offset < 0 ? offset : offset + static_cast<std::int64_t>(memory.size), memory.size);
}

}  // namespace

Runner::Runner(BufferKernels& kernels, Instance instance, Announce announce)
    : kernels_(kernels),
      instance_(std::move(instance)),
      announce_(std::move(announce)),
      buffers_(kernels.device(), instance_),
      shows_values_(instance_.bundle().given.inputs.empty() && !instance_.bundle().given.expected &&
                    instance_.data_files().empty()) {}

Runner::Runner(BufferKernels& kernels, Instance instance, Announce announce,
               const std::map<std::size_t, Address>& lent)
    : kernels_(kernels),
      instance_(std::move(instance)),
      announce_(std::move(announce)),
      buffers_(kernels.device(), instance_, lent),
      shows_values_(false) {}

void Runner::execute(LoadedVariant& variant, std::uint8_t poison, Activity activity,
                     ScratchState scratch) {
  prepare(variant, poison);
  run(variant, poison, activity, scratch);
}

void Runner::prepare(const LoadedVariant& variant, std::uint8_t poison) {
  buffers_.restore_inout(1);
  poison_margins(variant, poison);
  for (const std::size_t position : buffers_.positions()) {
    if (!buffers_.argument(position).has_role(Role::out)) continue;
    const Memory& memory = buffers_.memory(position);
    device().enqueue(SetBytes{memory.address, memory.size, poison});
  }
}

void Runner::run(LoadedVariant& variant, std::uint8_t poison, Activity activity,
                 ScratchState scratch) {
  if (scratch == ScratchState::poisoned) {
    for (const auto& [position, memory] : variant.scratch()) {
      device().enqueue(SetBytes{memory->address, memory->size, poison});
    }
  }
  variant.set_symbols();
  const std::vector<Command> commands = variant.commands();
  const std::vector<Texture*> surfaces = variant.surfaces();
  for (Texture* surface : surfaces) surface->refresh();
  device().finish();
  announce_(activity);
  for (const Command& command : commands) {
    // A kernel in between would keep an overlapping step from showing its races.
    const auto* launch = std::get_if<Launch>(&command);
    if (launch && (!launch->overlap || &command == commands.data()))
      device().dirty_shared_memory(0x01010101U * poison);
    device().enqueue(command);
  }
  device().finish();
  for (Texture* surface : surfaces) surface->write_back();
  announce_(Activity::housekeeping);
}

void Runner::poison_margins(const LoadedVariant& variant, std::uint8_t poison) {
  margin_poison_ = poison;
  for (const auto& [position, memory] : variant.scratch()) kernels_.poison_margins(*memory, poison);
  for (const std::size_t position : buffers_.positions()) {
    kernels_.poison_margins(buffers_.memory(position), poison);
  }
}

std::vector<std::string> Runner::find_damage(const LoadedVariant& variant, std::size_t copies) {
  std::vector<std::string> faults;
  const auto check_margins = [&](std::size_t position, const Memory& memory) {
    if (const Finding found = kernels_.check_margins(memory, margin_poison_); found.count > 0) {
      faults.push_back(describe_stray_write(buffers_.argument(position).name, memory, found));
    }
  };
  for (const auto& [position, memory] : variant.scratch()) check_margins(position, *memory);
  for (const std::size_t position : buffers_.positions()) {
    check_margins(position, buffers_.memory(position));
  }
  for (std::string& changed : find_changed_inputs(copies)) faults.push_back(std::move(changed));
  return faults;
}

std::vector<std::string> Runner::find_changed_inputs(std::size_t copies) {
  std::vector<std::string> faults;
  for (const std::size_t position : buffers_.positions()) {
    const Argument& buffer = buffers_.argument(position);
    if (!buffer.has_role(Role::in)) continue;
    std::optional<Mismatch> changed;
    for (std::size_t copy = 0; copy < std::min(copies, buffers_.copies(position)); ++copy) {
      if (buffers_.is_untouched(position, copy)) continue;
      auto found = find_mismatch(kernels_, buffers_.view(position, copy),
                                 {buffers_.original(position), buffer.buffer().shape});
      if (!found) continue;
      changed = std::move(found);
      buffers_.restore(position, copy);
    }
    if (changed) {
      faults.push_back(fmt::format("'{}' is an input, but {}", buffer.name,
                                   changed->describe("were changed", shows_values_)));
    }
  }
  return faults;
}

}  // namespace varitune
