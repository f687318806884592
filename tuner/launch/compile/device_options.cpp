#include "launch/compile/device_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/source/includes.hpp"
#include "core/support/text.hpp"
#include "core/variant/options.hpp"

namespace varitune {
namespace {

/// `sm_90a` or `sm_100f` where the request suits the device, else the device's plain target.
std::string target(std::string_view request, int arch) {
  for (std::string_view name : words_in(request)) {  // arch=compute_100f,code=[sm_100,sm_103f]
    name.remove_prefix(name.rfind('_') + 1);
    int asked = 0;
    std::from_chars(name.data(), name.data() + name.size(), asked);
    if ((name.ends_with('a') && asked == arch) ||
        (name.ends_with('f') && asked / 10 == arch / 10 && asked <= arch))
      return fmt::format("sm_{}", name);
  }
  return fmt::format("sm_{}", arch);
}

Program::Macro parse_macro(const std::string& text) {
  const std::size_t equals = text.find('=');
  return {text.substr(0, equals), equals == std::string::npos ? "1" : text.substr(equals + 1)};
}

/// Flags that concern the host's code, linking or output files, or that both compilers get anyway.
constexpr std::string_view idle_flags =
    "-O0 -O1 -O2 -O3 -g --debug -pg -m64 -c --compile -cubin --cubin -ptx --ptx -shared --shared "
    "-v "
    "--verbose -keep --keep -MD -MMD -MP -fPIC -fopenmp -pthread -Wall -Wextra -res-usage "
    "--resource-usage -Wno-deprecated-gpu-targets -Wno-deprecated-declarations "
    "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler -default-device "
    "--device-as-default-execution-space --device-int128";
constexpr std::string_view idle_flags_with_value =
    "-Xcompiler --compiler-options -Xlinker --linker-options -Xnvlink --nvlink-options -Xfatbin "
    "-t --threads -m --machine -o --output-file -x --x -MF -MT -O --optimize -cudart --cudart "
    "-l --library -L --library-path -code --gpu-code -default-stream --default-stream";
/// Those that take a value, and that NVRTC refuses.
constexpr std::string_view nvcc_flags_with_value =
    "-ccbin --compiler-bindir -Xcudafe -Werror --Werror";
/// NVRTC takes their values only after `=`.
constexpr std::string_view shared_flags_with_value =
    "-maxrregcount --maxrregcount -ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt "
    "--prec-sqrt -diag-suppress --diag-suppress -rdc --relocatable-device-code";

bool is_idle(std::string_view flag) {
  return is_among(flag, idle_flags) || flag.ends_with("-expt-relaxed-constexpr") ||
         flag.ends_with("-extended-lambda") || flag.starts_with("-L") ||
         (flag.starts_with("-l") && flag != "-lineinfo");
}

/// What both compilers get.
DeviceOptions translate(std::span<const std::string> given, int arch, bool for_nvcc) {
  DeviceOptions result;
  std::string architecture = target("", arch);
  std::string standard = "c++17";
  for (std::size_t at = 0; at < given.size(); ++at) {
    const std::string flag = given[at].substr(0, given[at].find_first_of("= "));
    const auto value_if = [&](std::string_view flags) {
      return is_among(flag, flags) ? option_value(given, at, {flag}) : std::nullopt;
    };
    if (const auto asked = value_if("-arch --gpu-architecture -gencode --generate-code")) {
      // Of several requests, one with a suffix counts: the others are for other devices.
      if (const auto name = target(*asked, arch); name != target("", arch)) architecture = name;
    } else if (const auto dialect = value_if("-std --std")) {
      standard = *dialect;
    } else if (const auto macro = option_value(given, at, {"-D", "--define-macro"})) {
      result.macros.push_back(parse_macro(*macro));
    } else if (const auto name = option_value(given, at, {"-U", "--undefine-macro"})) {
      std::erase_if(result.macros, [&](const auto& defined) { return defined.name == *name; });
      result.flags.push_back("-U" + *name);
    } else if (const auto ptxas = value_if("-Xptxas --ptxas-options")) {
      for (const std::string_view each : split(*ptxas, ',')) {
        result.flags.push_back("--ptxas-options=" + std::string(each));
      }
    } else if (const auto value = value_if(shared_flags_with_value)) {
      result.flags.push_back(flag + '=' + *value);
    } else if (const auto own = value_if(nvcc_flags_with_value)) {
      if (for_nvcc) result.flags.push_back(flag + '=' + *own);
    } else if (flag.ends_with("-allow-unsupported-compiler")) {
      if (for_nvcc) result.flags.push_back(flag);
    } else if (!value_if(idle_flags_with_value) && !is_idle(flag)) {
      result.flags.push_back(given[at]);
    }
  }
  result.has_variable_templates = !is_among(standard, "c++03 c++11");
  result.flags.insert(result.flags.end(),
                      {"--gpu-architecture=" + architecture, "--std=" + standard});
  return result;
}

}  // namespace

DeviceOptions nvcc_options(std::span<const std::string> given, int arch) {
  DeviceOptions result = translate(given, arch, true);
  result.flags.insert(result.flags.end(), {"--expt-relaxed-constexpr", "--extended-lambda",
                                           "-Wno-deprecated-gpu-targets"});
  return result;
}

DeviceOptions nvrtc_options(std::span<const std::string> given, int arch, const Toolkit& toolkit) {
  DeviceOptions result = translate(given, arch, false);
  const auto add = [&](std::string flag) {
    if (std::ranges::count(result.flags, flag) == 0) result.flags.push_back(std::move(flag));
  };

  add("-default-device");
  add("--device-int128");
  // NVRTC's own cache calls cuInit, which is slow and leaves a process unable to fork.
  if (std::pair(toolkit.major, toolkit.minor) >= std::pair(12, 9)) add("--no-cache");
  for (const Path& dir : toolkit.include_dirs) add("-I" + dir.string());
  return result;
}

}  // namespace varitune
