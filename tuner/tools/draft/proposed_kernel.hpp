#pragma once

#include "core/source/kernel_code.hpp"
#include "launch/compile/parameter_types.hpp"
#include "tools/draft/host_code.hpp"
#include "tools/draft/proposal.hpp"

namespace varitune {

/// One kernel of a file, compiled, with the choices that its own code leaves open: template
/// values and macros.
struct ProposedKernel {
  /// Adds those to `proposal`. Without `template_arguments`, the first launch's are taken.
  /// `is_recorded` says that the program's data is fixed, so that only tile sizes may change.
  ProposedKernel(const SourceFile& source, KernelSignature kernel, Proposal& proposal,
                 std::vector<std::string> template_arguments = {}, bool is_recorded = false);

  const SourceFile& file;
  KernelSignature signature;
  Interface interface;  // the file's, where template parameters are aliases of their types
  KernelCode code;
  std::vector<LaunchSite> sites;
  std::string entry;                 // with placeholders
  std::set<std::string> parameters;  // those of the proposal that are this kernel's
  SourceFile::Compiled compiled;     // its binary is null where it does not compile

  /// The name of one of its C++ parameters, also where the source gives none.
  std::string parameter_name(std::size_t position) const;
  /// As the compiler has them, or else as the source spells them.
  std::vector<ParameterType> parameter_types() const;
  /// Blocks that each cover a stride, as in `blockIdx.x * TILE`, must go on covering the same when
  /// that is a parameter. `blocks` is the grid's extent at the baseline.
  std::string covering_extent(const Proposal& proposal, const ProposedLaunch& launch, int axis,
                              const std::string& blocks) const;

 private:
  std::string add_template_parameter(const Variable& parameter, std::string given,
                                     Proposal& proposal, bool is_recorded);
  std::vector<std::string> launched_template_arguments(const Proposal& proposal);
  /// Of a template's type, from what the launches pass. Empty where they do not show it.
  std::string deduced_type(const std::string& name) const;
  void add_macro(const Tunable& macro, Proposal& proposal, bool is_recorded);
  void add_plain_defines(Proposal& proposal);
  void add_parameter(Proposal& proposal, const Tunable& tunable, bool define);
};

}  // namespace varitune
