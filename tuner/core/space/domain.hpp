// The configurations that a search may choose among.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <varitune/value.hpp>

#include "core/support/random.hpp"

namespace varitune {

struct DeviceInfo;
struct Space;

/// One parameter.
struct Axis {
  std::string name;
  std::vector<Value> values;  // in the file's order, and then the default if it is not among them
};

/// A configuration as one index into each axis.
using Point = std::vector<std::uint32_t>;

class Domain {
 public:
  /// Gives the next point on each call, and nothing after the last.
  using Walk = std::function<std::optional<Point>()>;

  struct Size {
    double count = 0;
    bool exact = true;  // false: too many to count, so estimated by sampling
  };

  virtual ~Domain() = default;

  virtual const std::vector<Axis>& axes() const = 0;
  /// The number of valid points.
  virtual Size size() const = 0;
  /// Every valid point once, with the last axis changing fastest. The domain must outlive it.
  virtual Walk walk() const = 0;
  /// A valid point at random, or nothing where many tries found none.
  virtual std::optional<Point> sample(Random& random) const = 0;
  /// Moves parameters whose `when` is false to their default, and says whether that is valid.
  /// One whose `when` is true moves to its first value, if it has a default that is not listed.
  virtual bool admit(Point& point) const = 0;
  /// Where tuning starts, and what speed-ups are measured against.
  virtual Point baseline() const = 0;

  Configuration configuration(const Point& point) const;
  /// The point of a configuration, where it is exactly one of the valid ones.
  std::optional<Point> locate(const Configuration& configuration) const;
};

/// The configurations of one problem on one device that meet the space's constraints and have the
/// values in `only`. None has automatic parameters. Where there is none, the InputError names the
/// constraint that nothing meets. The domain keeps no reference to its arguments, and is for one
/// thread at a time.
std::unique_ptr<Domain> make_domain(const Space& space, const Problem& problem,
                                    const DeviceInfo& device, const Values& only = {});

/// The product of the parameters' value counts, before conditions and constraints.
long double cartesian_size(const Space& space, const Problem& problem, const DeviceInfo& device);

/// Why a configuration is not one of the space's for this problem, or nothing where it is.
std::optional<std::string> violation(const Space& space, const Problem& problem,
                                     const DeviceInfo& device, const Configuration& configuration);

}  // namespace varitune
