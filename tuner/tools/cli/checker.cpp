#include "tools/cli/checker.hpp"

#include <algorithm>
#include "launch/compile/cubin.hpp"
#include "launch/compile/parameter_types.hpp"
#include "measure/workers/compiler_choice.hpp"

namespace varitune {

Checker::Checker(const Instance& instance, std::optional<CompileMode> mode, const Warn& warn,
                 const Warn& note)
    : instance_(instance), mode_(mode), warn_(warn) {
  constexpr std::uint64_t largest_filled = 16 << 20;  // larger ones take seconds to work out
  const std::vector<Argument> arguments = instance.shared_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present) continue;
    instance.tolerance(i);
    const auto& fill = instance.space().arguments[i].buffer().fill;
    const bool has_lanes = arguments[i].buffer().type.lanes > 1;
    const bool tabulated = fill && (fill->kind == spec::Fill::Kind::expression ||
                                    (fill->kind == spec::Fill::Kind::constant && has_lanes));
    if (!tabulated || arguments[i].buffer().bytes() <= largest_filled) instance.fill(i);
  }
  for (const std::string& file : instance.data_files()) {
    const Path path = instance.bundle().data_file(file);
    if (!exists(path)) warn(path.string() + ": the data file does not exist");
  }
  if (!mode) return;
  pool_.emplace(instance.device(), WorkerSettings{find_worker({}), usable_cores()});
  CompilerChoice choice = choose_compiler(*pool_, instance_, *mode);
  if (choice.turns_to_nvcc) {
    note(*choice.turns_to_nvcc);
    instance_ = instance_.with_nvcc();
    choice = choose_compiler(*pool_, instance_, *mode);
  }
  std::ranges::for_each(choice.warnings, warn);
}

std::vector<Outcome> Checker::check(const std::vector<Variant>& variants) {
  std::vector<Outcome> outcomes;
  std::vector<Program> programs;
  for (const Variant& variant : variants) {
    const auto cause = exceeded_limit(variant, instance_.device());
    outcomes.push_back({cause ? Status::launch_error : Status::ok, cause.value_or("")});
    if (!cause) programs.push_back(variant.program);
  }
  if (!pool_) return outcomes;
  auto futures = pool_->rush(programs, *mode_);
  for (std::size_t i = 0, next = 0; i < variants.size(); ++i) {
    if (outcomes[i].status != Status::ok) continue;
    const Compilation compiled = futures[next++].get();
    if (!compiled.binary) {
      outcomes[i] = {Status::compile_error, compiled.log};
      continue;
    }
    for (const std::string& warning : find_type_mismatches(variants[i], *compiled.binary)) {
      if (warned_.insert(warning).second) warn_(warning);
    }
    try {
      const LaunchPlan plan(variants[i], *read_cubin(*compiled.binary), instance_.device());
    } catch (const LaunchError& error) {
      outcomes[i] = {Status::launch_error, error.what()};
    }
  }
  return outcomes;
}

void Checker::check_all(const Domain& domain,
                        const std::function<void(const Configuration&, const Outcome&)>& take) {
  constexpr std::size_t batch_size = 1024;  // variants in memory at once
  const Domain::Walk next = domain.walk();
  for (std::optional<Point> point = next(); point;) {
    std::vector<Configuration> configurations;
    std::vector<Variant> variants;
    for (; point && variants.size() < batch_size; point = next()) {
      variants.push_back(
          instance_.variant(configurations.emplace_back(domain.configuration(*point))));
    }
    const std::vector<Outcome> outcomes = check(variants);
    for (std::size_t i = 0; i < outcomes.size(); ++i) take(configurations[i], outcomes[i]);
  }
}

std::vector<Variant> Checker::setup_variants() const {
  std::vector<Variant> variants;
  if (auto reference = instance_.reference()) variants.push_back(std::move(*reference));
  const std::vector<Argument> arguments = instance_.shared_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present) continue;
    const auto& given = instance_.space().arguments[i].buffer().fill;
    if (!given || given->kind != spec::Fill::Kind::kernel) continue;
    variants.push_back(std::get<fill::Kernel>(instance_.fill(i)).generator);
  }
  return variants;
}

}  // namespace varitune
