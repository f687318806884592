#include "measure/trial/input_set.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <chrono>

#include "core/support/text.hpp"
#include "measure/trial/tolerance.hpp"

namespace varitune {
namespace {

LoadedVariant load_setup(Runner& runner, const Binaries& binaries, Variant variant,
                         std::string_view role) {
  try {
    const Binary& binary = *binaries.at(variant.program.hash());
    return {runner.buffers(), std::move(variant), binary};
  } catch (const LaunchError& error) {
    throw Error(fmt::format("{}: {} cannot be launched: {}", runner.instance().space().file, role,
                            error.what()));
  }
}

}  // namespace

void fill_inputs(Runner& runner, const Binaries& binaries, Draw draw) {
  Buffers& buffers = runner.buffers();
  // Default fills go first, since a generator may write buffers that come after its own.
  for (const bool given : {false, true}) {
    for (const std::size_t position : buffers.positions()) {
      const spec::Argument& argument = runner.instance().space().arguments[position];
      if (argument.has_role(Role::out) || argument.buffer().fill.has_value() != given) continue;
      runner.announce(Activity::housekeeping);
      Fill fill = runner.instance().fill(position, draw);
      if (auto* kernel = std::get_if<fill::Kernel>(&fill)) {
        LoadedVariant generator = load_setup(runner, binaries, std::move(kernel->generator),
                                             fmt::format("the generator of '{}'", argument.name));
        runner.device().enqueue(
            SetBytes{buffers.memory(position).address, buffers.memory(position).size});
        buffers.refresh_textures();
        runner.run(generator, poisons.front(), Activity::generator);
      } else {
        apply_fill(runner.kernels(), buffers.view(position), fill);
      }
    }
  }
  buffers.refresh_textures();
}

InputSet::InputSet(Runner& runner, const Binaries& binaries, Draw draw, const Path& stash)
    : runner_(runner) {
  using namespace std::chrono_literals;
  runner.buffers().use(nullptr);
  fill_inputs(runner, binaries, draw);
  originals_ = runner.buffers().keep_originals();
  std::optional<Variant> variant = runner.instance().reference();
  allocate_outputs(runner.instance().has_second_inputs());
  if (!variant) take_given_outputs();
  if (!variant || unstash(stash)) {
    for (const std::size_t position : comparing_order()) expect(position);
  } else {
    LoadedVariant reference = load_setup(runner, binaries, std::move(*variant), "the reference");
    const auto start = std::chrono::steady_clock::now();
    run_reference(reference, poisons[0]);
    keep_outputs(0);
    draw_again(reference, binaries, draw);
    check_reference(reference);
    if (std::chrono::steady_clock::now() - start > 200ms) keep_in(stash);
  }
  seal_ = seal();
}

InputSet::InputSet(Runner& runner, const InputSet& usual)
    : runner_(runner), activity_(Activity::reference_on_hard_case) {
  allocate_outputs(false);
  for (const auto& [position, output] : usual.outputs_) {
    usual_sizes_[position] =
        typical_size(runner.kernels(), usual.right(position), output.expectation.box);
  }
}

void InputSet::take(std::shared_ptr<const Buffers::Originals> originals, LoadedVariant& reference) {
  originals_ = std::move(originals);
  use();
  run_reference(reference, poisons[0]);
  keep_outputs(0);
  check_reference(reference);
}

void InputSet::allow_noise(std::size_t position, Address noise) {
  outputs_.at(position).expectation.tolerance->noise = noise;
}

void InputSet::allocate_outputs(bool can_draw_again) {
  const Space& space = runner_.instance().space();
  if (space.reference.kind == spec::Reference::Kind::none) return;
  for (const std::size_t position : runner_.buffers().positions()) {
    const spec::Argument& argument = space.arguments[position];
    if (!argument.is_output() || !argument.buffer().compared) continue;
    const View view = runner_.buffers().view(position);
    const bool needs_draws = can_draw_again && view.scalars() < few_scalars &&
                             runner_.instance().has_scaled_tolerance(position);
    outputs_[position].memory =
        runner_.device().allocate(view.bytes() * (needs_draws ? draws_of_few : 1));
  }
  if (outputs_.empty()) {
    throw InputError(space.reference.place + ": there is nothing to compare with it. Give the " +
                     R"(buffers that the kernel writes "role": "out" or "inout")");
  }
}

std::size_t InputSet::draws(std::size_t position) const {
  return outputs_.at(position).memory->size > runner_.buffers().memory(position).size ? draws_of_few
                                                                                      : 1;
}

View InputSet::right(std::size_t position, std::size_t draw) const {
  View view = runner_.buffers().view(position);
  view.address = outputs_.at(position).memory->address + draw * view.bytes();
  return view;
}

void InputSet::take_given_outputs() {
  const Space& space = runner_.instance().space();
  for (const auto& [position, output] : outputs_) {
    const std::optional<Fill> content = runner_.instance().expected(position);
    if (!content) {
      throw InputError(fmt::format("{}: nothing is given for the output '{}'",
                                   space.reference.place, space.arguments[position].name));
    }
    apply_fill(runner_.kernels(), right(position), *content);
  }
}

void InputSet::run_reference(LoadedVariant& reference, std::uint8_t poison) {
  runner_.execute(reference, poison, activity_);
  if (const auto damage = runner_.find_damage(reference); !damage.empty()) {
    throw Error(fmt::format("{}: the reference is at fault: {}", runner_.instance().space().file,
                            join(damage, "\n")));
  }
}

void InputSet::keep_outputs(std::size_t draw) {
  for (const auto& [position, output] : outputs_) {
    if (draw >= draws(position)) continue;
    const View made = runner_.buffers().view(position);
    runner_.device().enqueue(CopyBytes{right(position, draw).address, made.address, made.bytes()});
  }
}

// Only the `in` buffers change, since each run restores the `inout` ones.
void InputSet::draw_again(LoadedVariant& reference, const Binaries& binaries, Draw draw) {
  if (std::ranges::all_of(outputs_, [&](const auto& each) { return draws(each.first) == 1; }))
    return;
  for (std::size_t again = 1; again < draws_of_few; ++again) {
    fill_inputs(runner_, binaries, {draw.seed + (again << 8), draw.is_signed});
    runner_.execute(reference, poisons[0], Activity::reference);
    keep_outputs(again);
  }
  for (const auto& [position, original] : *originals_) runner_.buffers().restore(position);
}

// A second run, from the other poison, shows that the outputs are the reference's own work.
void InputSet::check_reference(LoadedVariant& reference) {
  const Space& space = runner_.instance().space();
  run_reference(reference, poisons[1]);
  for (const std::size_t position : comparing_order()) {
    expect(position);
    const auto found = find_mismatch(runner_.kernels(), runner_.buffers().view(position),
                                     outputs_[position].expectation);
    if (!found) continue;
    const std::string& name = space.arguments[position].name;
    if (space.arguments[position].has_role(Role::out) && is_poison(found->got_bits, poisons[1])) {
      throw PartlyWritten(
          fmt::format("{}: the reference leaves {} of '{}' unwritten; the first is at {}. A buffer "
                      "that is added to, or written only in part, needs the role \"inout\"",
                      space.file, plural(found->count, found->unit), name, found->index),
          name);
    }
    throw Error(fmt::format(
        "{}: two runs of the reference disagree on '{}': {}. It reads memory that nothing wrote, "
        "or has a race, or the tolerance is too tight for its rounding",
        space.file, name, found->describe("differ", runner_.shows_values())));
  }
}

// Outputs that are compared in part go last, since their extent may be read from the others.
std::vector<std::size_t> InputSet::comparing_order() const {
  std::vector<std::size_t> order;
  order.reserve(outputs_.size());
  for (const auto& [position, output] : outputs_) order.push_back(position);
  std::stable_partition(order.begin(), order.end(), [&](std::size_t position) {
    return runner_.instance().space().arguments[position].buffer().compare_shape.empty();
  });
  return order;
}

void InputSet::expect(std::size_t position) {
  const Instance& instance = runner_.instance();
  const auto read_output = [&](std::size_t other) {
    const View view = outputs_.contains(other) ? right(other) : runner_.buffers().view(other);
    Bytes bytes(view.bytes());
    runner_.device().download(bytes, view.address);
    std::vector<Value> values(view.scalars());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = view.type.decode(&bytes[i * view.type.scalar_bytes]);
    }
    return values;
  };
  const spec::Buffer& buffer = instance.space().arguments[position].buffer();
  const Shape box = instance.compared_shape(position, read_output);
  const Tolerance fixed = instance.tolerance(position);
  Allowance tolerance{fixed.abs, fixed.rel};
  const bool is_scaled = instance.has_scaled_tolerance(position);
  if (is_scaled) {
    std::vector<View> all(draws(position));
    for (std::size_t draw = 0; draw < all.size(); ++draw) all[draw] = right(position, draw);
    const bool in_place = buffer.role == Role::inout && !buffer.any_order;
    tolerance = scaled_tolerance(runner_.kernels(), all,
                                 in_place ? originals_->at(position)->address : 0, box, fixed);
  }
  if (const auto usual = usual_sizes_.find(position); usual != usual_sizes_.end()) {
    tolerance = widened(tolerance, !is_scaled, right(position).type,
                        typical_size(runner_.kernels(), right(position), box), usual->second);
  }
  outputs_[position].expectation = {right(position).address, box, tolerance, buffer.any_order};
}

std::uint64_t InputSet::count_non_finite(bool nan_alone) const {
  std::uint64_t count = 0;
  for (const auto& [position, output] : outputs_) {
    if (!right(position).type.is_floating()) continue;
    count += runner_.kernels().count_above(right(position), output.expectation.box,
                                           nan_alone ? HUGE_VAL : DBL_MAX);
  }
  return count;
}

void InputSet::keep_in(const Path& stash) const {
  const Descriptor file(open(stash.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  for (const auto& [position, output] : outputs_) {
    std::string content(output.memory->size, '\0');
    runner_.device().download(std::as_writable_bytes(std::span(content)), output.memory->address);
    if (!write_all(file.get(), content)) return;  // a stash that is too short is not used
  }
}

bool InputSet::unstash(const Path& stash) {
  std::size_t size = 0;
  for (const auto& [position, output] : outputs_) size += output.memory->size;
  std::error_code ignored;
  if (size == 0 || std::filesystem::file_size(stash, ignored) != size) return false;
  const std::string content = read_file(stash);
  std::span<const std::byte> rest = std::as_bytes(std::span(content));
  for (const auto& [position, output] : outputs_) {
    runner_.device().upload(output.memory->address, rest.first(output.memory->size));
    rest = rest.subspan(output.memory->size);
  }
  return true;
}

std::vector<const Memory*> InputSet::memories() const {
  std::vector<const Memory*> all;
  for (const auto& [position, original] : *originals_) all.push_back(original.get());
  for (const auto& [position, output] : outputs_) all.push_back(output.memory.get());
  return all;
}

std::uint64_t InputSet::checksum() const { return runner_.kernels().checksum(memories()); }

std::uint64_t InputSet::seal() const {
  std::uint64_t stamps = 0;
  std::vector<const Memory*> unstamped;
  for (const Memory* memory : memories()) {
    const std::optional<std::uint64_t> stamp = runner_.device().stamp(*memory);
    stamps += stamp.value_or(0);
    if (!stamp) unstamped.push_back(memory);
  }
  return stamps + runner_.kernels().checksum(unstamped);
}

}  // namespace varitune
