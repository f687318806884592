#pragma once

#include "binding.hpp"
#include "tools/library/excerpt_tuning.hpp"

namespace varitune::python {

/// The buffers that a caller may give.
std::vector<std::string> input_names(const Space& space);

/// A varitune._data.Data as the tuner's HostData. It is made and destroyed under the interpreter's
/// lock.
class CallerData {
 public:
  /// Checks the inputs, and narrows the options' problems to those that they fit.
  CallerData(const SpaceHandle& space, nb::object data, TuneOptions& options);
  CallerData(const CallerData&) = delete;

  /// It lacks the inputs until they are copied.
  const HostData& get() const { return host_; }
  const LentArrays& lent() const { return lent_; }
  void copy_inputs();

 private:
  void take_inputs(const SpaceHandle& space, TuneOptions& options);
  using Firsts = std::map<std::string, std::uint64_t>;  // see HostData::reference_in_place
  nb::tuple describe(const Instance& instance, const HostData::Inputs& inputs,
                     const Firsts& firsts = {}) const;
  std::map<std::string, HostData::Returned> expected_in_place(const Instance& instance,
                                                              const HostData::Inputs& inputs,
                                                              const Firsts& firsts) const;
  GivenData::Contents expected(const Instance& instance, const HostData::Inputs& inputs,
                               std::optional<bool> nearby_on_cpu) const;
  std::vector<RivalCall> rivals(const Instance& instance, const HostData::Inputs& inputs);

  nb::object data_;
  nb::dict rivals_;  // the present problem's
  std::exception_ptr interrupt_;
  HostData host_;
  LentArrays lent_;
  std::string device_;
  std::map<std::string, Shape> shapes_;  // of the inputs, in scalars
};

}  // namespace varitune::python
