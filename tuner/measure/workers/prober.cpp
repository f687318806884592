#include "measure/workers/prober.hpp"

#include <algorithm>

#include "core/store/needs.hpp"
#include "launch/compile/elf.hpp"

namespace varitune {
namespace {

std::size_t widest_element(const Instance& instance) {
  std::size_t widest = 1;
  const std::vector<Argument> arguments = instance.shared_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present || !may_need_alignment(instance.space().arguments[i])) continue;
    widest = std::max(widest, arguments[i].buffer().type.alignment());
  }
  return widest;
}

}  // namespace

std::size_t widest_access(const Binary& cubin) {
  constexpr std::array<std::uint64_t, 4> loads_and_stores{0x180, 0x181, 0x185, 0x186};
  constexpr std::array<std::size_t, 8> bytes{1, 1, 2, 2, 4, 8, 16, 16};
  std::size_t widest = 0;
  for (const auto& [name, section] : elf::read_sections(cubin.image)) {
    if (!name.starts_with(".text.")) continue;
    for (std::uint64_t at = 0; at + 16 <= section.sh_size; at += 16) {
      const auto [low, high] =
          elf::read<std::array<std::uint64_t, 2>>(cubin.image, section.sh_offset + at);
      if (std::ranges::count(loads_and_stores, low & 0x1FF) > 0)
        widest = std::max(widest, bytes[high >> 9 & 7]);
    }
  }
  return widest;
}

void Prober::assign(const Instance& instance) {
  if (!assignment_)
    assignment_ = std::make_shared<Assignment>(Assignment{instance, pool_.compile_setup(instance)});
  worker_.assign_briefly(assignment_);
}

FinalRound Prober::run(const Instance& instance, Probe::Pointers pointers,
                       const std::vector<Configuration>& variants) {
  assignment_.reset();
  try {
    // Where the reference fails, nothing need be compiled.
    if (pointers == Probe::Pointers::aligned) assign(instance);
    std::vector<Program> programs;
    programs.reserve(variants.size());
    for (const Configuration& each : variants) programs.push_back(instance.variant(each).program);
    std::vector<Outcome> outcomes;
    std::vector<CompiledVariant> compiled;
    for (std::future<Compilation>& future : pool_.rush(programs, CompileMode::quick)) {
      const Compilation compilation = future.get();
      const CompiledVariant& variant =
          compiled.emplace_back(CompiledVariant{variants[outcomes.size()], compilation.binary});
      outcomes.push_back(!variant.binary                        ? compile_failure(compilation)
                         : pointers == Probe::Pointers::aligned ? worker_.try_once(variant, false)
                                                                : Outcome{});
    }
    if (pointers != Probe::Pointers::aligned)
      try_misaligned(instance, pointers, compiled, outcomes);
    return {std::move(outcomes)};
  } catch (const Error& error) {
    return {.refusal = error.what()};
  }
}

// A misaligned access takes a GPU's worker down, and a new one costs half a second. So variants
// with wide accesses go last, and once one of them has faulted, the rest are taken to need
// alignment too.
void Prober::try_misaligned(const Instance& instance, Probe::Pointers pointers,
                            const std::vector<CompiledVariant>& variants,
                            std::vector<Outcome>& outcomes) {
  constexpr int most_faults = 3;
  const bool on_gpu = !instance.device().is_host();
  const std::size_t element = widest_element(instance);
  int faults = 0;
  bool presume_wide =
      pointers == Probe::Pointers::misaligned_safely || (has_wide_faulted_ && !any_wide_passed_);
  for (const bool wide : {false, true}) {
    for (std::size_t i = 0; i < variants.size(); ++i) {
      if (!variants[i].binary || wide != (on_gpu && widest_access(*variants[i].binary) > element))
        continue;
      if ((wide && presume_wide) || (on_gpu && faults >= most_faults)) {
        outcomes[i] = {Status::fault, "it is like a variant that faults on misaligned pointers"};
        continue;
      }
      assign(instance);
      outcomes[i] = worker_.try_once(variants[i], true);
      const bool faulted = outcomes[i].status == Status::fault;
      faults += faulted;
      has_wide_faulted_ |= wide && faulted;
      presume_wide |= wide && faulted;
      any_wide_passed_ |= wide && outcomes[i].status == Status::ok;
    }
  }
}

}  // namespace varitune
