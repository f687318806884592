#include "core/space/domain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/space/automatic.hpp"
#include "core/space/solving/forest.hpp"
#include "core/space/solving/walker.hpp"

namespace varitune {
namespace {

using namespace solving;

// In a model's steps, of which an optimised build does 30 to 60 million a second.
constexpr std::uint64_t counting_steps = 24'000'000;
constexpr std::uint64_t walking_steps = 4'000'000;
constexpr std::uint64_t sampling_steps = 10'000'000;

enum class Existence { found, none, unknown };

/// Looks for the first point that passes the checks, or failing that for any, and binds it.
Existence find_point(Model& model, const Rules& checks, std::uint64_t thrift = 1) {
  const Budget budget(model, walking_steps / thrift);
  const Walker::Result result = Walker(model, checks).advance(&budget);
  if (result == Walker::Result::found) return Existence::found;
  if (result == Walker::Result::finished) return Existence::none;
  Random random(0);
  const bool found = Forest(model, checks).sample(random, sampling_steps / thrift);
  return found ? Existence::found : Existence::unknown;
}

/// As `find_point`, for some of the constraints. Those left out may be what guards the others
/// against errors, so a point with an error counts.
Existence find_for_some(Model& model, const std::function<bool(std::size_t)>& wanted,
                        std::uint64_t thrift) {
  try {
    return find_point(model, model.checks(wanted), thrift);
  } catch (const InputError&) {
    return Existence::found;
  }
}

/// Blames a constraint that nothing meets by itself, or else the first that leaves nothing.
[[noreturn]] void explain_emptiness(Model& model, const Space& space, Existence existence,
                                    const std::string& context) {
  const std::size_t count = space.constraints.size();
  const auto blame = [&](std::size_t culprit, std::string_view company) {
    const Expression& constraint = space.constraints[culprit];
    return InputError(fmt::format(
        "{}: no configuration {} the constraint \"{}\"{}{}", constraint.place(),
        existence == Existence::none ? "meets" : "was found, in a space too large to list, to meet",
        language::abridge(constraint.text()), company, context));
  };
  const auto none_before = [&](std::size_t end) {
    return find_for_some(
               model, [&](std::size_t i) { return i < end; }, 8) != Existence::found;
  };
  if (count == 0 || none_before(0)) {
    throw InputError(fmt::format("{}: no configuration meets the parameters' conditions{}",
                                 space.file, context));
  }
  for (std::size_t alone = 0; alone < count; ++alone) {
    const auto is_it = [&](std::size_t i) { return i == alone; };
    if (find_for_some(model, is_it, 4 * count) == Existence::none) throw blame(alone, "");
  }
  std::size_t met = 0, unmet = count;
  while (met + 1 < unmet) {
    const std::size_t middle = (met + unmet) / 2;
    (none_before(middle) ? unmet : met) = middle;
  }
  throw blame(met, met == 0 ? "" : " together with those before it");
}

class SpaceDomain final : public Domain {
 public:
  SpaceDomain(const Space& space, const Problem& problem, const DeviceInfo& device,
              const Values& only)
      : model_(space, problem, device, only), baseline_(model_.defaults()) {
    if (admit(baseline_)) return;
    const Existence existence = find_point(model_, model_.checks());
    if (existence != Existence::found) {
      const std::string context = (only.empty() ? "" : " with " + only.text(", ")) +
                                  (problem.empty() ? "" : " for " + problem.text(", "));
      explain_emptiness(model_, space, existence, context);
    }
    baseline_ = model_.point();
    model_.broken_rule();  // throws where a rule cannot be evaluated there
  }

  const std::vector<Axis>& axes() const override { return model_.axes(); }
  Point baseline() const override { return baseline_; }

  Size size() const override {
    if (!size_) size_ = forest().size(counting_steps);
    return *size_;
  }

  Walk walk() const override {
    return [this, walker = Walker(model_, model_.checks())]() mutable -> std::optional<Point> {
      if (walker.advance() != Walker::Result::found) return std::nullopt;
      return model_.point();
    };
  }

  std::optional<Point> sample(Random& random) const override {
    if (const auto& all = listing(); !all.empty()) return all[random.below(all.size())];
    if (!forest().sample(random, sampling_steps) || model_.broken_rule()) return std::nullopt;
    return model_.point();
  }

  bool admit(Point& point) const override {
    if (point.size() != axes().size()) return false;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if (point[axis] >= axes()[axis].values.size()) return false;
    }
    model_.bind(point);
    model_.settle();
    point = model_.point();
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if (!model_.range(axis).holds(point[axis])) return false;
    }
    return model_.broken_rule() == nullptr;
  }

 private:
  Forest& forest() const {
    if (!forest_) forest_.emplace(model_, model_.checks());
    return *forest_;
  }

  /// Every valid point where there are few, however sparse, so that samples are exactly uniform.
  const std::vector<Point>& listing() const {
    if (listing_) return *listing_;
    constexpr std::size_t most = 5000;
    std::vector<Point> points;
    Walker walker(model_, model_.checks());
    const Budget budget(model_, walking_steps / 4);
    Walker::Result result = walker.advance(&budget);
    for (; result == Walker::Result::found && points.size() < most;
         result = walker.advance(&budget)) {
      points.push_back(model_.point());
    }
    return listing_.emplace(result == Walker::Result::finished ? std::move(points)
                                                               : std::vector<Point>{});
  }

  mutable Model model_;
  mutable std::optional<std::vector<Point>> listing_;
  mutable std::optional<Forest> forest_;
  mutable std::optional<Size> size_;
  Point baseline_;
};

/// The point with a configuration's values, valid or not, or why there is none.
std::variant<Point, std::string> point_of(const Configuration& configuration,
                                          const std::vector<Axis>& axes) {
  Point point;
  for (const auto& [name, values] : axes) {
    const Value* value = configuration.find(name);
    if (!value) return fmt::format("it has no value for {}", name);
    const auto found = std::find(values.begin(), values.end(), *value);
    if (found == values.end()) {
      return fmt::format("{} is not among the values of {}", value->text(), name);
    }
    point.push_back(static_cast<std::uint32_t>(found - values.begin()));
  }
  if (configuration.size() == axes.size()) return point;
  const auto extra = std::find_if(configuration.begin(), configuration.end(), [&](auto& entry) {
    return std::none_of(axes.begin(), axes.end(),
                        [&](const Axis& axis) { return axis.name == entry.first; });
  });
  return fmt::format("{} is not a parameter", extra->first);
}

}  // namespace

Configuration Domain::configuration(const Point& point) const {
  const std::vector<Axis>& all = axes();
  Configuration result;
  result.reserve(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) result.set(all[i].name, all[i].values[point[i]]);
  return result;
}

std::optional<Point> Domain::locate(const Configuration& configuration) const {
  const auto found = point_of(configuration, axes());
  const Point* point = std::get_if<Point>(&found);
  if (!point) return std::nullopt;
  Point admitted = *point;
  return admit(admitted) && admitted == *point ? std::optional(*point) : std::nullopt;
}

std::unique_ptr<Domain> make_domain(const Space& space, const Problem& problem,
                                    const DeviceInfo& device, const Values& only) {
  rewrites_in(only);  // refuses those that there are not
  return std::make_unique<SpaceDomain>(space, problem, device, own_parameters(only));
}

long double cartesian_size(const Space& space, const Problem& problem, const DeviceInfo& device) {
  const Model model(space, problem, device, {});
  long double size = 1;
  for (const Axis& axis : model.axes()) size *= axis.values.size();
  return size;
}

std::optional<std::string> violation(const Space& space, const Problem& problem,
                                     const DeviceInfo& device, const Configuration& configuration) {
  Model model(space, problem, device, {});
  const auto found = point_of(own_parameters(configuration), model.axes());
  if (const auto* reason = std::get_if<std::string>(&found)) return *reason;
  model.bind(std::get<Point>(found));
  try {
    rewrites_in(configuration);
    const Rule* broken = model.broken_rule();
    if (!broken) return std::nullopt;
    const std::string& text = broken->expression.text();
    if (broken->kind == Rule::Kind::constraint) {
      return fmt::format("it breaks the constraint \"{}\"", text);
    }
    const std::string& name = model.axes()[broken->subject].name;
    return fmt::format("{}={} does not go with its condition \"{}\"", name,
                       configuration.at(name).text(), text);
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace varitune
