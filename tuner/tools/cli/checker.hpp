// What can be told of a space without a device: whether its variants compile, agree with their
// arguments and stay within an architecture's limits.
#pragma once

#include <set>
#include "core/space/domain.hpp"
#include "core/store/journal.hpp"
#include "measure/workers/compile_pool.hpp"

namespace varitune {

class Checker {
 public:
  /// Without a mode, nothing is compiled. Throws InputError on the mistakes in fills and tolerances
  /// that tuning would meet when it starts.
  Checker(const Instance& instance, std::optional<CompileMode> mode, const Warn& warn,
          const Warn& note);

  /// The instance, with the compiler that tuning would use.
  const Instance& instance() const { return instance_; }

  /// The outcomes have a status and a message alone.
  std::vector<Outcome> check(const std::vector<Variant>& variants);
  void check_all(const Domain& domain,
                 const std::function<void(const Configuration&, const Outcome&)>& take);
  /// The reference and the generators.
  std::vector<Variant> setup_variants() const;

 private:
  Instance instance_;
  std::optional<CompileMode> mode_;
  std::optional<CompilePool> pool_;
  Warn warn_;
  std::set<std::string> warned_;
};

/// Writes a variant's source, PTX, cubin and SASS into `folder`, and returns the files. Throws
/// Error where it does not compile.
std::vector<Path> dump_variant(const Instance& instance, const Configuration& configuration,
                               const Path& folder, const Warn& warn);

}  // namespace varitune
