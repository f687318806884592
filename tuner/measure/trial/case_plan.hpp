// Which inputs and scalars finalists meet. Each choice follows from what the reference made of the
// ones before. These functions see no device: a Proctor runs the cases for them.
#pragma once

#include <set>

#include "measure/trial/hard_case.hpp"

namespace varitune {

class Proctor {
 public:
  virtual ~Proctor() = default;
  /// Runs the reference alone.
  virtual Soundness probe(const HardCase& hard_case) = 0;
  /// Runs the finalists too, where the reference is sound. The message of one that fails starts
  /// with `where` and ends with `advice`.
  virtual Soundness require(const HardCase& hard_case, const std::string& where,
                            const std::string& advice) = 0;
  /// The same, but a finalist that fails is only held to the usual values of the case's scalars.
  virtual void offer(const HardCase& hard_case) = 0;
};

/// Varies the buffers. Returns the changes that give them ordinary values of both signs, as far as
/// the reference is sound on those.
std::vector<Change> try_hard_inputs(const Instance& instance, Proctor& proctor);

/// Varies the free scalars of `reference`, on inputs with the changes `ordinary`. Returns the
/// names of those for which the reference took another value.
std::set<std::string> try_other_scalars(const Instance& instance, const Variant& reference,
                                        const std::vector<Change>& ordinary, Proctor& proctor);

/// The value that a variant passes.
Value value_of(const FreeScalar& scalar, const Variant& variant);

}  // namespace varitune
