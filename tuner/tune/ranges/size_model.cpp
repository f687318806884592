#include "tune/ranges/size_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <varitune/error.hpp>

#include "core/support/random.hpp"
#include "tune/ranges/tree_fitting.hpp"

namespace varitune {

struct SizeFeatures::Described {
  struct Step {
    std::optional<Formulas::Id> when;
    std::vector<Formulas::Id> grid, block;
  };
  /// Of the step with the most threads.
  struct Launch {
    std::array<double, 3> grid{1, 1, 1};
    double blocks = 0, threads = 1;
    int blocks_per_sm = 1;
  };

  Described(const Space& space, const DeviceInfo& device, const Configuration& configuration)
      : conditions(space, device, configuration), formulas(space, device, configuration) {
    for (const spec::Step& step : space.launch.steps) {
      try {
        Step made{step.when ? std::optional(formulas.add(*step.when)) : std::nullopt};
        for (const Expression& extent : step.grid) made.grid.push_back(formulas.add(extent));
        for (const Expression& extent : step.block) made.block.push_back(formulas.add(extent));
        if (step.clear.empty()) steps.push_back(std::move(made));
      } catch (const InputError&) {  // it is a step that this configuration leaves out
      }
    }
    for (const spec::Define& define : space.defines) {
      try {
        defines.emplace_back(formulas.add(define.value));
      } catch (const InputError&) {  // it reads a file
        defines.emplace_back();
      }
    }
  }

  /// 0 for those that have no number here.
  std::vector<double> defines_at(ProblemView problem) const {
    std::vector<double> numbers(defines.size());
    try {
      Formulas::Evaluation at(formulas, problem);
      for (std::size_t i = 0; i < defines.size(); ++i) {
        const Value value = defines[i] ? at.value(*defines[i]) : Value(0);
        if (!value.is_string()) numbers[i] = value.as_double();
      }
    } catch (const InputError&) {  // it is not valid at this size
    }
    return numbers;
  }

  Launch launch_at(ProblemView problem, const DeviceInfo& device) const {
    Launch largest;
    try {
      Formulas::Evaluation at(formulas, problem);
      for (const Step& step : steps) {
        if (step.when && !at.holds(*step.when)) continue;
        Launch launch{.blocks = 1};
        for (const Formulas::Id extent : step.block) launch.threads *= at.size(extent);
        launch.blocks_per_sm =
            std::clamp<int>(device.max_threads_per_sm / std::max(launch.threads, 1.0), 1, 32);
        at.set_blocks_per_sm(launch.blocks_per_sm);
        for (std::size_t i = 0; i < step.grid.size(); ++i)
          launch.blocks *= launch.grid[i] = at.size(step.grid[i]);
        if (launch.blocks * launch.threads > largest.blocks * largest.threads) largest = launch;
      }
    } catch (const InputError&) {  // it is not valid at this size
    }
    return largest;
  }

  SizeConditions conditions;
  Formulas formulas;
  std::vector<Step> steps;
  std::vector<std::optional<Formulas::Id>> defines;
  std::vector<double> parameters;  // numbers as they are, and strings as a 0 or 1 for each
};

SizeFeatures::SizeFeatures(const Space& space, const DeviceInfo& device, const ProblemRange& range,
                           const std::vector<Configuration>& configurations)
    : space_(space), device_(device), range_(range) {
  constexpr std::size_t most_pairs = 48;
  std::vector<std::pair<std::string, std::optional<Value>>> columns;
  for (const spec::Parameter& parameter : space.parameters) {
    std::set<Value> values;
    for (const Configuration& each : configurations) values.insert(each.at(parameter.name));
    if (values.size() < 2) continue;
    if (values.rbegin()->is_string()) {
      for (const Value& value : values) columns.emplace_back(parameter.name, value);
      continue;
    }
    const bool could_divide = !(*values.begin() < 1) && !(*values.rbegin() < 4);
    if (could_divide && (divisors_.size() + 1) * range.extents.size() <= most_pairs)
      divisors_.push_back(columns.size());
    columns.emplace_back(parameter.name, std::nullopt);
  }
  for (const Configuration& configuration : configurations) {
    auto described = std::make_unique<Described>(space, device, configuration);
    for (const auto& [name, word] : columns) {
      const Value& value = configuration.at(name);
      described->parameters.push_back(word ? value == *word : value.as_double());
    }
    described_.push_back(std::move(described));
  }
}

SizeFeatures::~SizeFeatures() = default;

bool SizeFeatures::is_valid(const Problem& problem, std::size_t configuration) const {
  return described_[configuration]->conditions.hold(view_of(space_, problem));
}

// Trees go by order alone, so no feature needs a logarithm.
std::vector<float> SizeFeatures::row(const Problem& problem, std::size_t configuration) const {
  const Described& described = *described_[configuration];
  const std::vector<const Value*> view = view_of(space_, problem);
  const auto [grid, any_blocks, threads, blocks_per_sm] = described.launch_at(view, device_);
  const double blocks = std::max(any_blocks, 1.0), each_sm = blocks / std::max(device_.sm_count, 1),
               waves = std::ceil(each_sm), loads = each_sm / blocks_per_sm;
  std::vector<double> all = described.defines_at(view);
  all.insert(all.end(), described.parameters.begin(), described.parameters.end());
  double work = 1;
  for (const Extent& extent : range_.extents) {
    const double size = problem.at(extent.name).as_double();
    work *= size;
    all.push_back(size);
    all.push_back(std::gcd(std::llround(size), widest_alignment));
    for (const std::size_t column : divisors_) {
      const double pieces = size / described.parameters[column];
      all.insert(all.end(), {pieces, pieces / std::max(std::ceil(pieces), 1.0)});
    }
  }
  all.insert(all.end(), grid.begin(), grid.end());
  all.insert(all.end(), {work, threads, blocks, waves * threads, blocks * threads,
                         work / blocks / threads, work / blocks * waves, blocks / waves});
  all.insert(all.end(), {work / blocks, each_sm / waves, loads, loads / std::ceil(loads)});
  std::vector<float> narrow;
  narrow.reserve(all.size());
  for (const double value : all)
    narrow.push_back(static_cast<float>(std::clamp(value, -1e37, 1e37)));
  return narrow;
}

SizeModel::SizeModel(const SizeFeatures& features, const RangeSamples& samples,
                     std::span<const std::size_t> sizes)
    : features_(features) {
  // Beyond this many, each size keeps its fast configurations and a sample of the others.
  constexpr double most_rows = 30'000;
  double count = 0;
  for (const std::size_t size : sizes) count += samples.sizes()[size].times_us.size();
  Random random(0);
  std::vector<float> rows, targets;
  for (const std::size_t size : sizes) {
    for (const auto& [configuration, share] : samples.shares(size)) {
      if (share < 0.97 && random.unit() * count > most_rows) continue;
      const std::vector<float> row = features.row(samples.sizes()[size].problem, configuration);
      rows.insert(rows.end(), row.begin(), row.end());
      targets.push_back(share * share);  // which spends the model on the fast ones
    }
  }
  trees_.emplace(rows, rows.size() / targets.size(), targets);
}

double SizeModel::share(const Problem& problem, std::size_t configuration) const {
  return std::sqrt(std::max(trees_->predict(features_.row(problem, configuration)), 0.0F));
}

}  // namespace varitune
