#pragma once

#include "core/variant/variant.hpp"
#include "tools/draft/proposed_kernel.hpp"
#include "tools/draft/translator.hpp"

namespace varitune {

/// Reads one `<<<...>>>` launch in terms of a proposal's parameters, and adds those that the
/// block calls for. Each function gives nothing where the host code is not plain.
class LaunchReader {
 public:
  /// `site` may be null.
  LaunchReader(ProposedKernel& kernel, Proposal& proposal, const LaunchSite* site);

  /// Says what an argument was, so that the variable passed for it needs no following.
  void know_argument(std::size_t position, const Value& value);

  /// Comes before the rest. `observed` is the block of a real launch, if there was one.
  std::optional<std::vector<std::string>> block(const std::optional<Dim3>& observed);
  std::optional<std::string> grid(int axis);
  std::optional<std::string> shared_bytes();

  // These add the sizes that they meet to the problem.
  std::optional<std::string> scalar(std::size_t position);
  std::optional<std::string> buffer_bytes(std::size_t position);

 private:
  std::optional<HostExpression> part(const std::vector<TokenSpan> LaunchSite::*list,
                                     std::size_t position, int axis = 0) const;
  /// Which of the names that an expression meets become values of the problem.
  enum class Adds { none, sizes, all };

  std::optional<std::string> translate(const std::optional<HostExpression>& expression,
                                       Adds adds = Adds::none);
  std::optional<std::string> name_size(const std::string& name,
                                       const std::optional<std::string>& value, bool adds);
  std::string vary_extent(int axis, std::uint64_t extent, bool is_alone);
  std::optional<std::string> parameter_of_value(int axis, std::uint64_t extent) const;

  ProposedKernel& kernel_;
  Proposal& proposal_;
  const LaunchSite* site_;
  std::optional<Translator> translator_;
};

}  // namespace varitune
