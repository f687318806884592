#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>
#include <set>

#include "core/support/hash.hpp"
#include "core/support/locations.hpp"
#include "launch/compile/compile_log.hpp"
#include "launch/compile/device_options.hpp"
#include "launch/compile/header_files.hpp"
#include "launch/compile/nvrtc.hpp"
#include "launch/compile/parameter_types.hpp"
#include "launch/compile/precompiled.hpp"
#include "launch/compile/unit.hpp"

namespace varitune {
namespace {

/// Raise it when the same Program comes to compile to different code, so that caches miss.
constexpr int revision = 7;

std::uint64_t size_of(const Path& file) {
  std::error_code ignored;
  return std::filesystem::file_size(file, ignored);
}

/// A source that tests libcu++'s macros would compile without it too, but to other code.
bool may_spare_libcudacxx(const Program& program) {
  const auto mentions = [&](std::string_view word) {
    return std::ranges::any_of(*program.sources,
                               [&](const auto& file) { return has_word_with(file.second, word); });
  };
  return mentions("cooperative_groups.h") && !mentions("CCCL") && !mentions("LIBCUDACXX") &&
         !mentions("_CG_");
}

class NvrtcCompiler final : public Compiler {
 public:
  explicit NvrtcCompiler(int arch) : arch_(arch) {}

  std::string name() const override {
    return fmt::format("NVRTC {}.{}", toolkit().major, toolkit().minor);
  }

  std::string identity() const override {
    // File sizes tell patch releases apart, and are the same wherever the toolkit is installed.
    Hash hash;
    hash.add(revision).add(size_of(toolkit().nvrtc));
    for (const Path& dir : toolkit().include_dirs) {
      hash.add(size_of(dir / "cuda_fp16.hpp")).add(size_of(dir / "cuda/std/__cccl/compiler.h"));
    }
    for (const auto& [header, text] : stand_ins()) hash.add(header).add(text);
    return fmt::format("{} sm_{} {}", name(), arch_, hash.hex());
  }

  Compilation compile(const Program& program, CompileMode mode) override {
    DeviceOptions options = nvrtc_options(program.options, arch_, toolkit());
    TranslationUnit unit = assemble(program, options.macros, toolkit());
    const bool tells_types = options.has_variable_templates;
    nvrtc::Request request{unit.file,
                           unit.preamble + "#pragma nv_hdrstop\n" +
                               std::string(tells_types ? types_template : "") + unit.body,
                           std::move(unit.headers), std::move(options.flags), program.entries};
    for (const std::string& symbol : program.symbols) request.names.push_back('&' + symbol);
    for (std::size_t entry = 0; tells_types && entry < program.entries.size(); ++entry) {
      request.names.push_back('&' + types_variable(program, entry));
    }

    const bool quick = mode == CompileMode::quick && !environment("VARITUNE_NO_PCH");
    nvrtc::Result result =
        quick ? compile_quickly(program, unit, request) : nvrtc::compile(request);
    Compilation compilation{nullptr, tidy_log(result.log, program, !result.binary)};
    if (!result.binary) {
      if (result.log.find("--gpu-architecture") != std::string::npos)
        compilation.log += architecture_hint();
      return compilation;
    }
    if (auto log = link_if_relocatable(*result.binary, request.options))
      return {nullptr, std::move(*log)};
    if (!toolkit_headers_) toolkit_headers_.emplace(toolkit().include_dirs);
    compilation.headers = toolkit_headers_->reached_by(request.source, request.headers);
    compilation.ptx = std::move(result.ptx);
    result.binary->warnings = compilation.log;
    auto& lowered = result.binary->lowered;
    for (const std::string& symbol : program.symbols) lowered[symbol] = lowered['&' + symbol];
    std::erase_if(lowered, [](const auto& name) { return name.first.starts_with('&'); });
    compilation.binary = std::make_shared<const Binary>(std::move(*result.binary));
    return compilation;
  }

 private:
  std::string architecture_hint() const {
    const std::vector<int> known = nvrtc::architectures();
    if (known.empty() || std::ranges::count(known, arch_) > 0) return "";
    return fmt::format(
        "\nhint: {} ({}) does not compile for sm_{}, only for sm_{}. Set CUDA_HOME to {} toolkit.",
        name(), toolkit().nvrtc.string(), arch_, fmt::join(known, ", sm_"),
        arch_ < known.front() ? "an older" : "a newer");
  }

  nvrtc::Result compile_quickly(const Program& program, const TranslationUnit& unit,
                                const nvrtc::Request& request) {
    const auto attempt = [&](const std::string& prefix) {
      nvrtc::Request longer = request;
      longer.source.insert(0, prefix);
      return unit.preamble_is_slow ? precompiled_.compile(longer, prefix + unit.preamble)
                                   : nvrtc::compile(longer);
    };
    if (!may_spare_libcudacxx(program) || needs_libcudacxx_.contains(program.main))
      return attempt("");

    // Nine tenths of the time that cooperative groups take goes to the libcu++ headers that they
    // include, and this switch of theirs leaves those out. Few kernels miss them.
    nvrtc::Result result = attempt("#define _CG_LIMIT_INCLUDED_DEPENDENCIES\n");
    if (result.binary) result.binary->alone = false;
    if (result.binary || result.log.find("ptxas error") != std::string::npos) return result;
    result = attempt("");
    if (result.binary) needs_libcudacxx_.insert(program.main);
    return result;
  }

  int arch_;
  PrecompiledHeaders precompiled_;
  std::optional<HeaderFiles> toolkit_headers_;
  std::set<std::string> needs_libcudacxx_;  // main files
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc_compiler(int arch) {
  return std::make_unique<NvrtcCompiler>(arch);
}

void keep_freed_memory() {
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // the highest that glibc takes
  mallopt(M_TOP_PAD, 16 << 20);
}

}  // namespace varitune
