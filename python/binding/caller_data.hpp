#pragma once

#include "binding.hpp"
#include "tools/library/host_data.hpp"

namespace varitune::python {

/// The buffers that a caller may give.
std::vector<std::string> input_names(const Space& space);

/// A varitune._data.Data as the tuner's HostData. It is made and destroyed under the interpreter's
/// lock.
class CallerData {
 public:
  /// Checks the inputs, copies them, and narrows the options' problems to those that they fit.
  CallerData(const SpaceHandle& space, nb::object data, TuneOptions& options);
  CallerData(const CallerData&) = delete;

  const HostData& get() const { return host_; }

 private:
  void take_inputs(const SpaceHandle& space, TuneOptions& options);
  GivenData::Contents expected(const Instance& instance, const HostData::Inputs& inputs,
                               std::optional<bool> nearby_on_cpu) const;
  std::vector<RivalCall> rivals(const Instance& instance, const HostData::Inputs& inputs);

  nb::object data_;
  nb::dict rivals_;  // the present problem's
  std::exception_ptr interrupt_;
  HostData host_;
};

}  // namespace varitune::python
