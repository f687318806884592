#include "measure/trial/examination.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/store/needs.hpp"
#include "core/support/text.hpp"
#include "measure/trial/blind_spots.hpp"
#include "measure/trial/tolerance.hpp"

namespace varitune {
namespace {

/// The reference's right outputs come from the other one, so what depends on a poison differs.
constexpr std::uint8_t case_poison = poisons[1];

/// A buffer at one end of some fenced pages, as near to it as its alignment allows.
struct MemoryAtFence final : Memory {
  MemoryAtFence(const Memory& pages, std::size_t bytes, Fence fence, std::size_t alignment) {
    constexpr std::size_t margin = 64 << 10;
    const std::size_t spare = pages.size - bytes;
    const std::size_t offset = fence == Fence::before ? 0 : spare / alignment * alignment;
    address = pages.address + offset;
    size = bytes;
    before = std::min(offset, margin);
    after = std::min(spare - offset, margin);
  }
};

/// Whether kernels reach a buffer just by its address, so that other memory can stand in for it.
bool is_movable(const Space& space, std::size_t position) {
  const spec::Argument& buffer = space.arguments[position];
  return !buffer.symbol && std::ranges::none_of(space.arguments, [&](const spec::Argument& other) {
    return other.as<spec::Texture>() && other.as<spec::Texture>()->buffer == buffer.name;
  });
}

}  // namespace

Variant trusted_variant(const Instance& instance) {
  std::optional<Variant> reference = instance.reference();
  return reference ? *std::move(reference) : instance.variant(instance.baseline());
}

void run_guarded(Testbed& testbed, const Binary& guarded, const Values& scalars) {
  Runner& runner = testbed.runner();
  try {
    LoadedVariant variant(runner.buffers(), trusted_variant(runner.instance()), guarded);
    variant.set_scalars(runner.instance().space(), scalars);
    runner.execute(variant, poisons[0], Activity::reference_on_hard_case);
  } catch (const LaunchError&) {  // the guards may take more registers than its block has
    runner.device().finish();
  }
}

/// Has the shared buffers at a fence, for as long as it lives.
class Examination::Placement {
 public:
  explicit Placement(Examination& owner) : owner_(owner), buffers_(owner.runner_.buffers()) {}
  Placement(const Placement&) = delete;
  ~Placement() {
    for (const std::size_t position : buffers_.positions()) buffers_.redirect(position, nullptr);
  }

  void move_to(Fence fence) {
    for (const std::size_t position : buffers_.positions()) {
      if (!is_movable(owner_.runner_.instance().space(), position)) continue;
      const std::size_t size = buffers_.memory(position).size;
      placed_.push_back(std::make_unique<MemoryAtFence>(owner_.pages_for(position, size), size,
                                                        fence, wide_alignment));
      buffers_.redirect(position, placed_.back().get());
      if (!buffers_.argument(position).has_role(Role::out)) buffers_.restore(position);
    }
  }

 private:
  Examination& owner_;
  Buffers& buffers_;
  std::vector<std::unique_ptr<Memory>> placed_;
};

Examination::Examination(Testbed& testbed, Examinees examinees,
                         std::function<void(std::size_t)> blame)
    : testbed_(testbed),
      runner_(testbed.runner()),
      examinees_(std::move(examinees)),
      blame_(std::move(blame)) {}

CaseResult Examination::run(const CaseRequest& request) {
  const HardCase& hard_case = request.hard_case;
  CaseResult result;
  try {
    // Each of these is as large as the buffers, so they do not stay side by side.
    if (hard_case.fence == Fence::none) pages_.clear();
    if (hard_case.fence != Fence::none && !hard_case.needs_reference()) varied_.reset();
    if (hard_case.needs_reference()) {
      result.soundness = varied().turn_to(hard_case);
      if (result.soundness != Soundness::sound) return result;
      if (request.guarded) run_guarded(testbed_, *request.guarded, hard_case.scalars);
      if (request.variants.empty()) result.checksum = varied().set().checksum();
    } else {
      testbed_.use(Inputs::first);
    }
    Placement placement(*this);
    if (hard_case.fence != Fence::none) placement.move_to(hard_case.fence);
    for (const std::size_t index : request.variants) {
      blame_(index);
      result.outcome = try_finalist(index, hard_case);
      if (result.outcome.status != Status::ok) {
        result.failed = index;
        break;
      }
      if (hard_case.schedule != RunSchedule::natural && !hard_case.in_place)
        result.bits.push_back(output_bits());
    }
    for (const std::size_t position : request.blind) {
      if (hard_case.needs_reference() && has_teeth(runner_, varied().set(), position))
        result.has_teeth.push_back(position);
    }
  } catch (const LaunchError& error) {
    runner_.device().finish();
    varied_.reset();
    return {.soundness = Soundness::no_room, .outcome = {.message = error.what()}};
  }
  // A variant's wild write must not cost the next one its place.
  if (result.failed) {
    testbed_.repair();
    if (varied_) varied_->forget();
  }
  return result;
}

std::uint64_t Examination::output_bits() {
  std::vector<const Memory*> outputs;
  for (const auto& [position, output] : testbed_.made(Inputs::first).outputs())
    outputs.push_back(&runner_.buffers().memory(position));
  return runner_.kernels().checksum(outputs);
}

LoadedVariant Examination::load(const CompiledVariant& compiled) {
  return {runner_.buffers(), runner_.instance().variant(compiled.configuration), *compiled.binary};
}

VariedSet& Examination::varied() {
  if (varied_) return *varied_;
  if (examinees_.stand_in) return varied_.emplace(testbed_, load(*examinees_.stand_in));
  Variant reference = runner_.instance().reference().value();
  const Binary& binary = *testbed_.setup_binaries().at(reference.program.hash());
  return varied_.emplace(testbed_, LoadedVariant(runner_.buffers(), std::move(reference), binary));
}

LoadedVariant& Examination::finalist(std::size_t index, RunSchedule schedule) {
  const bool scheduled = schedule != RunSchedule::natural;
  auto found = loaded_.find({index, scheduled});
  if (found == loaded_.end()) {
    const auto& from = scheduled ? examinees_.scheduled : examinees_.finalists;
    found = loaded_.emplace(std::pair(index, scheduled), load(from[index])).first;
  }
  if (scheduled) found->second.set_schedule(schedule);
  return found->second;
}

const Memory& Examination::pages_for(std::size_t position, std::size_t size) {
  std::unique_ptr<Memory>& pages = pages_[position];
  if (!pages || pages->size < size) pages = runner_.device().allocate_fenced(size);
  return *pages;
}

Outcome Examination::try_finalist(std::size_t index, const HardCase& hard_case) {
  Faults faults;
  try {
    LoadedVariant& variant = finalist(index, hard_case.schedule);
    variant.set_scalars(runner_.instance().space(), hard_case.scalars);
    if (hard_case.fence != Fence::none) {
      // Finalists take turns, so one set of pages serves the scratch of all.
      for (const auto& [position, memory] : variant.scratch()) {
        if (!is_movable(runner_.instance().space(), position)) continue;
        constexpr std::size_t as_allocated = 256;
        variant.replace_scratch(
            position, std::make_unique<MemoryAtFence>(pages_for(position, memory->size),
                                                      memory->size, hard_case.fence, as_allocated));
      }
    }
    faults = run_once(variant, hard_case);
    while (faults.first && faults.may_be_the_references && hard_case.needs_reference() &&
           (varied().avoid_overflow(faults.first->first, faults.first->second) ||
            varied().allow_for_rounding())) {
      faults =
          varied().turn_to(hard_case) == Soundness::sound ? run_once(variant, hard_case) : Faults{};
    }
    if (hard_case.fence != Fence::none && !variant.scratch().empty()) loaded_.erase({index, false});
  } catch (const LaunchError& error) {
    runner_.device().finish();
    loaded_.erase({index, hard_case.schedule != RunSchedule::natural});
    if (varied_) varied_->forget();
    return {Status::launch_error, error.what()};
  }
  if (faults.messages.empty()) return {};
  return {Status::wrong_result, join(faults.messages, "\n")};
}

Examination::Faults Examination::run_once(LoadedVariant& variant, const HardCase& hard_case) {
  const InputSet& set = hard_case.needs_reference() ? varied().set() : testbed_.made(Inputs::first);
  Buffers& buffers = runner_.buffers();
  Faults faults;
  if (hard_case.in_place) {
    const auto [output, input] = *hard_case.in_place;
    runner_.prepare(variant, case_poison);
    runner_.device().enqueue(CopyBytes{buffers.memory(output).address, buffers.original(input),
                                       buffers.memory(output).size});
    buffers.redirect(input, &buffers.memory(output));
    runner_.run(variant, case_poison, Activity::variant);
    buffers.redirect(input, nullptr);
    faults.may_be_the_references = false;
  } else {
    runner_.execute(variant, case_poison, Activity::variant);
  }
  faults.messages = runner_.find_damage(variant);
  faults.may_be_the_references &= faults.messages.empty();
  compare(variant, set, hard_case.seeks_bias, faults);
  return faults;
}

void Examination::compare(const LoadedVariant& variant, const InputSet& set, bool seeks_bias,
                          Faults& faults) {
  for (const auto& [position, output] : set.outputs()) {
    const Argument& argument = variant.variant().arguments[position];
    if (!argument.present) continue;
    const View got = runner_.buffers().view(position);
    if (const auto found = find_mismatch(runner_.kernels(), got, output.expectation)) {
      faults.messages.push_back(describe_wrong_output(runner_, argument.name, *found, case_poison));
      if (!faults.first && found->first) faults.first = {position, *found->first};
    } else if (seeks_bias && runner_.instance().has_scaled_tolerance(position)) {
      const std::optional<double> bias = find_bias(runner_.kernels(), got, output.expectation);
      if (!bias) continue;
      faults.messages.push_back(fmt::format(
          "'{}' is {:.2g}% too {} on average, which is more than rounding explains. If that is "
          "meant, give it a \"tolerance\"",
          argument.name, 100 * std::abs(*bias), *bias > 0 ? "large" : "small"));
    }
  }
}

}  // namespace varitune
