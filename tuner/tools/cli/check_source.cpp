#include "tools/cli/check_source.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <varitune/error.hpp>

#include <algorithm>
#include "core/support/text.hpp"
#include "launch/compile/missing_name.hpp"
#include "tools/cli/command.hpp"
#include "tools/draft/proposed_kernel.hpp"

namespace varitune::cli {
namespace {

SourceFile::Compiled compile_source(const SourceFile& file,
                                    const std::optional<std::string>& entry) {
  if (entry && entry->find('<') == std::string::npos) {
    Proposal proposal;  // gives a template its arguments
    return ProposedKernel(file, file.kernel(entry), proposal).compiled;
  }
  std::vector<KernelCode> kernels;
  kernels.reserve(file.interface().kernels.size());
  for (const KernelSignature& kernel : file.interface().kernels)
    kernels.emplace_back(file.index(), kernel.plain_name());
  return file.compile(entry ? std::vector{*entry} : std::vector<std::string>{},
                      [&](std::string_view name) {
                        return std::ranges::any_of(
                            kernels, [&](const KernelCode& code) { return code.reads(name); });
                      });
}

}  // namespace

int check_source(const SourceFile& file, const std::optional<std::string>& entry, bool json) {
  if (file.path().extension() == ".json") {
    throw InputError(file.path().string() + ": a space file goes after --space");
  }
  const SourceFile::Compiled compiled = compile_source(file, entry);
  const std::shared_ptr<const Binary>& binary = compiled.compilation.binary;
  const std::string& message = binary ? binary->warnings : compiled.compilation.log;
  if (!binary && is_missing_name(message)) throw InputError(message);

  std::vector<std::string> kernels, assumed;
  for (const KernelSignature& kernel : file.interface().kernels) kernels.push_back(kernel.name);
  for (const Tunable& macro : compiled.tunables) {
    if (macro.fallback.empty()) assumed.push_back(macro.name + (macro.is_type ? "=float" : "=1"));
  }
  if (binary && !compiled.nvrtc_error.empty())
    note("it takes nvcc, because NVRTC says: " + compiled.nvrtc_error);
  if (!assumed.empty())
    note("it leaves macros to a space, which were taken as " + join(assumed, " "));
  std::ranges::for_each(file.find_dropped_work(compiled), warn);
  if (!message.empty()) print_text(stderr, "{}\n", message);
  if (json) {
    print_json({{"source", file.path().string()},
                {"arch", file.settings().arch},
                {"compiles", binary != nullptr},
                {"compiler", compiled.compiler},
                {"kernels", kernels},
                {"message", message}});
  } else {
    print_text(stdout, "{} {} for sm_{} with {}. Kernels: {}\n", file.path().string(),
               binary ? "compiles" : "does not compile", file.settings().arch, compiled.compiler,
               kernels.empty() ? "none seen" : join(kernels, ", "));
  }
  return binary ? 0 : 1;
}

}  // namespace varitune::cli
