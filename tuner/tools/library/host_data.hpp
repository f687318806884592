// library/ is varitune::Tuner and SpaceBuilder. This header has what they and Python add to a
// session: a program's own buffers and reference function, with `rivals` to time beside the winner.
#pragma once

#include "core/variant/instance.hpp"
#include "tools/library/rivals.hpp"
#include "tune/session/session.hpp"

namespace varitune {

struct HostData {
  /// A function gets every input, whether it was given or filled.
  using Inputs = GivenData::Contents;

  Inputs inputs;
  /// Returns the right content of each output.
  std::function<GivenData::Contents(const Instance&, const Inputs&)> reference;
  std::function<std::vector<RivalCall>(const Instance&, const Inputs&)> rivals;
  /// The same at other sizes, where the function can take them. It throws Error where it cannot.
  /// With `on_cpu`, the inputs may hold indices that do not suit that size. The function then has
  /// to keep off the GPU, where a failed assertion would end the caller's context.
  std::function<GivenData::Contents(const Instance&, const Inputs&, bool on_cpu)> reference_nearby;
  /// An output that the function has left in its own memory, on the device or on the host.
  struct Returned {
    Address address;
    bool is_on_host;
    std::shared_ptr<void> owner;
  };
  /// The same on inputs that stay where they lie. Each of those is given by the index of its first
  /// scalar, and the others by their content. It throws Error where it cannot.
  std::function<std::map<std::string, Returned>(const Instance&, const Inputs&,
                                                const std::map<std::string, std::uint64_t>& firsts)>
      reference_in_place;
  std::string origin;  // see Result::origin
  /// Whether its one problem was cut from another. That may have broken a rule between the sizes,
  /// for which no variant is to be blamed, so the baseline is tried first.
  bool is_excerpt = false;

  bool empty() const {
    return inputs.empty() && !reference && !rivals && origin.empty() && !is_excerpt;
  }
};

/// As Tuner::run and Tuner::explain, with the data in the place of the fills and the reference.
std::vector<ProblemResult> tune_with(const std::shared_ptr<const Bundle>& bundle,
                                     const HostData& data, const TuneOptions& options,
                                     const Path& worker_hint = {});
std::optional<Explanation> explain_with(const std::shared_ptr<const Bundle>& bundle,
                                        const HostData& data, const TuneOptions& options,
                                        const ExplainOptions& asked, const Path& worker_hint = {});

}  // namespace varitune
