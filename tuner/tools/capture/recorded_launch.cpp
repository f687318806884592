#include <fmt/format.h>

#include "tools/capture/recorded_arguments.hpp"
#include "tools/draft/launch_reader.hpp"

namespace varitune::capture {
namespace {

/// The arguments that are whole numbers, by position.
std::map<std::size_t, Value> whole_arguments(const Recording& recording,
                                             const ProposedKernel& kernel) {
  std::map<std::size_t, Value> values;
  const std::vector<ParameterType> types = kernel.parameter_types();
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::optional<ElementType> type = element_type_of(types[i].base);
    if (types[i].pointers > 0 || !type || type->is_floating() ||
        type->scalar_bytes != recording.arguments[i].size())
      continue;
    if (const Value value = type->decode(recording.arguments[i].data()); value.is_integer())
      values[i] = value;
  }
  return values;
}

class LaunchFitter {
 public:
  LaunchFitter(const Recording& recording, ProposedKernel& kernel, Proposal& proposal,
               const LaunchSite* site)
      : recording_(recording),
        kernel_(kernel),
        proposal_(proposal),
        reader_(kernel, proposal, site) {}

  ProposedLaunch fit() {
    for (const auto& [position, value] : numbers_) reader_.know_argument(position, value);
    launch_.block = reader_.block(recording_.block).value();
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<std::string> written =
          following(reader_.grid(axis), recording_.grid[axis]);
      launch_.grid.push_back(written
                                 ? *written
                                 : kernel_.covering_extent(proposal_, launch_, axis,
                                                           std::to_string(recording_.grid[axis])));
    }
    while (launch_.grid.size() > 1 && launch_.grid.back() == "1") launch_.grid.pop_back();
    if (recording_.shared_bytes > 0) launch_.shared_bytes = shared_bytes();
    return launch_;
  }

  /// How many of the extents the host code accounts for.
  int agreements() const { return agreements_; }

 private:
  /// The host code's expression, where it gives what was recorded and follows a parameter.
  std::optional<std::string> following(const std::optional<std::string>& written,
                                       std::uint64_t recorded) {
    if (!written || proposal_.evaluate(*written) != recorded) return std::nullopt;
    ++agreements_;
    return proposal_.varies(*written) ? written : std::nullopt;
  }

  std::string shared_bytes() {
    const std::optional<std::string> written = reader_.shared_bytes();
    const std::uint64_t bytes = recording_.shared_bytes, threads = volume(recording_.block);
    if (written && proposal_.evaluate(*written) == bytes)
      return proposal_.varies(*written) ? *written : std::to_string(bytes);
    // Too much does no harm, so it grows with the block and never shrinks.
    std::string scaled = std::to_string(bytes);
    for (const std::string& extent : launch_.block) scaled += " * " + as_factor(extent);
    return proposal_.varies(scaled)
               ? fmt::format("max({}, ceil_div({}, {}))", bytes, scaled, threads)
               : std::to_string(bytes);
  }

  const Recording& recording_;
  ProposedKernel& kernel_;
  Proposal& proposal_;
  LaunchReader reader_;
  const std::map<std::size_t, Value> numbers_ = whole_arguments(recording_, kernel_);
  ProposedLaunch launch_{kernel_.entry};
  int agreements_ = 0;
};

}  // namespace

// A kernel may be launched from several places, and the recording does not say from which.
ProposedLaunch propose_launch(const Recording& recording, ProposedKernel& kernel,
                              Proposal& proposal) {
  const LaunchSite* best = nullptr;
  int most_agreements = -1;
  for (const LaunchSite& site : kernel.sites) {
    ProposedKernel tried_kernel = kernel;
    Proposal tried = proposal;
    LaunchFitter fitter(recording, tried_kernel, tried, &site);
    fitter.fit();
    if (fitter.agreements() > most_agreements)
      std::tie(best, most_agreements) = std::pair(&site, fitter.agreements());
  }
  return LaunchFitter(recording, kernel, proposal, best).fit();
}

}  // namespace varitune::capture
