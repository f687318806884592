// nvcc compiles a file whole, host code and all, but has no way to ask for a kernel by its C++
// name. So the unit ends with a variable for each entry and symbol that holds its address, which
// instantiates it and shows its mangled name in the PTX. The PTX is then assembled without those.
#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/source/scan.hpp"
#include "core/support/hash.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "core/variant/macros.hpp"
#include "launch/compile/compile_folder.hpp"
#include "launch/compile/compile_log.hpp"
#include "launch/compile/compiler.hpp"
#include "launch/compile/device_options.hpp"
#include "launch/compile/missing_name.hpp"
#include "launch/compile/nvrtc.hpp"
#include "launch/compile/parameter_types.hpp"
#include "launch/compile/rewriting.hpp"
#include "launch/compile/source_layout.hpp"

namespace varitune {
namespace {

constexpr std::string_view address_prefix = "varitune_address_";

/// The sources, with each library header reached through a file that hides the program's macros
/// from it. A parameter named `N` would otherwise break Thrust.
Sources shield_libraries(const Program& program, const Path& folder) {
  std::string hide, show;
  for (const Program::Macro& macro : program.macros) {
    if (configures_toolkit(macro.name)) continue;
    hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro.name);
    show += fmt::format("#pragma pop_macro(\"{}\")\n", macro.name);
  }
  if (hide.empty()) return *program.sources;

  Sources sources;
  for (const auto& [key, text] : *program.sources) {
    const std::vector<Token> tokens = tokenize(text);
    Edits edits;
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i].kind != Token::Kind::header || !tokens[i - 1].is("include")) continue;
      const Include include{tokens[i].text};
      if (program.resolve(key, include.name(), include.quoted())) continue;
      const std::string shield = fmt::format("library/{}.h", Hash().add(include.name()).hex());
      write_file(folder / shield,
                 fmt::format("{}#line {} \"{}\"\n#include <{}>\n{}", hide,
                             1 + std::count(text.data(), include.spelling.data(), '\n'),
                             laid_out_path(key), include.name(), show));
      edits.emplace_back(include.spelling, '<' + shield + '>');
    }
    sources[key] = edited(text, std::move(edits));
  }
  return sources;
}

std::string nvcc_unit(const Program& program, const DeviceOptions& options) {
  const bool tells_types = options.has_variable_templates;
  std::string text;
  std::vector<Program::Macro> macros = options.macros;
  macros.insert(macros.end(), program.macros.begin(), program.macros.end());
  for (const Program::Macro& macro : macros) {
    text += fmt::format("#define {} {}\n", macro.name, macro.value);
  }
  for (const std::string& name : program.pre_includes) {
    text += fmt::format("#include \"{}\"\n",
                        laid_out_path(program.resolve("", name, true).value_or(name)));
  }
  text += fmt::format("#include \"{}\"\n{}", laid_out_path(program.main),
                      tells_types ? types_template : "");

  std::size_t count = 0;
  const auto take_address = [&](std::string_view kind, const std::string& name) {
    text +=
        fmt::format("#line 1 \"<{0} '{1}'>\"\n__device__ const void* {2}{3} = (const void*)&{1};\n",
                    kind, name, address_prefix, count++);
  };
  for (const std::string& entry : program.entries) take_address("kernel", entry);
  for (const std::string& symbol : program.symbols) take_address("symbol", symbol);
  for (std::size_t i = 0; tells_types && i < program.entries.size(); ++i)
    take_address("symbol", types_variable(program, i));
  return text;
}

/// Takes the lines such as `.global .u64 varitune_address_0 = generic(table);` out of the PTX.
/// Returns the names that they hold, in the order of their numbers.
std::vector<std::string> take_addresses(std::string& ptx) {
  std::vector<std::string> names;
  for (std::size_t at = 0;
       (at = ptx.find(fmt::format(" {}{} = ", address_prefix, names.size()))) != ptx.npos;) {
    const std::size_t start = ptx.rfind('\n', at), end = ptx.find('\n', at);
    names.emplace_back(words_in(std::string_view(ptx).substr(at, end - at)).back());
    ptx.erase(start, end - start);
  }
  return names;
}

/// The files of a make rule that lie outside the compile's own folder.
std::vector<Path> outside_headers(std::string_view rule, const Path& own) {
  std::vector<Path> headers;
  std::string path;
  for (std::size_t at = 0; at <= rule.size(); ++at) {
    const std::string_view rest = rule.substr(at);
    if (rest.starts_with("\\ ") || rest.starts_with("\\#") || rest.starts_with("$$")) {
      path += rule[++at];
    } else if (!rest.empty() && rest[0] != ' ' && rest[0] != '\n') {
      path += rest[0];
    } else {
      if (path.starts_with('/') && !path.starts_with(own.string())) headers.emplace_back(path);
      path.clear();
    }
  }
  return headers;
}

Compilation nvcc_failure(const std::string& output, const Program& program) {
  const std::string error = first_error(output);
  constexpr std::string_view mark = "'>(1): error: ";
  if (const std::size_t end = error.find(mark); error.starts_with('<') && end != error.npos) {
    return {nullptr,
            missing_name_log(program.main, error.substr(1, end), error.substr(end + mark.size()))};
  }
  const auto says = [&](const char* words) { return output.find(words) != output.npos; };
  return {nullptr, tidy_log(output, program, true),
          says("Killed") || says("signal 9") || says("No space left on device")};
}

class NvccCompiler final : public Compiler {
 public:
  NvccCompiler(Path nvcc, int arch) : nvcc_(std::move(nvcc)), arch_(arch) {
    const CompileFolder work;
    const CompileFolder::Result answer = work.run({nvcc_, "--version"}, work.path());
    const std::size_t release = answer.output.find("release ");
    if (!answer.succeeded || release == std::string::npos) {
      throw Error(fmt::format("`{} --version` failed: {}", nvcc_.string(), trim(answer.output)));
    }
    version_ = trim(std::string_view(answer.output).substr(release + 8));
  }

  std::string name() const override { return "nvcc " + version_.substr(0, version_.find(',')); }

  std::string identity() const override {
    Hash hash;
    hash.add(version_).add(nvcc_.string()).add(version());
    for (const char* variable :
         {"NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH", "CPLUS_INCLUDE_PATH"}) {
      hash.add(environment(variable).value_or(""));
    }
    std::error_code ignored;  // the host's compiler chooses the standard library's headers
    hash.add(std::filesystem::canonical(find_program("gcc").value_or(""), ignored).string());
    return fmt::format("{} sm_{} {}", name(), arch_, hash.hex());
  }

  Compilation compile(const Program& program, CompileMode) override {
    const CompileFolder work;
    const DeviceOptions options = nvcc_options(program.options, arch_);
    const Path folder =
        lay_out_sources(program, shield_libraries(program, work.path()), work.path());
    const Path ptx = work.path() / "unit.ptx", cubin = work.path() / "unit.cubin",
               rule = folder / "varitune_unit.d";
    const auto run = [&](std::vector<std::string> words) {
      words.insert(words.begin(), options.flags.begin(), options.flags.end());
      words.insert(words.begin(), nvcc_);
      return work.run(std::move(words), folder);
    };

    write_file(folder / "varitune_unit.cu", nvcc_unit(program, options));
    // The host's preprocessor lists the headers as it goes. nvcc's own -MD would run it twice.
    std::vector<std::string> words{"-ptx", "varitune_unit.cu", "-o", ptx,
                                   "-Xcompiler=-MD,-MF," + rule.filename().string()};
    for (const std::string& dir : program.include_dirs) {
      words.push_back("-I" + laid_out_path(dir));
      if (dir.starts_with('/')) words.push_back("-isystem=" + dir);  // for what is not bundled
    }
    words.push_back("-I" + work.path().string());
    const CompileFolder::Result front = run(words);
    if (!front.succeeded) return nvcc_failure(front.output, program);

    Compilation compilation{.ptx = read_file(ptx),
                            .headers = outside_headers(read_file(rule), work.path())};
    const std::vector<std::string> names = take_addresses(compilation.ptx);
    write_file(ptx, compilation.ptx);
    words = {"-cubin", ptx, "-o", cubin};
    const bool may_launch_others = std::ranges::any_of(options.flags, [](const std::string& flag) {
      return is_among(flag, "-rdc=true --relocatable-device-code=true -dc --device-c");
    });
    if (!program.entries.empty() && !may_launch_others) {
      words.push_back("--entries=" + join(std::span(names).first(program.entries.size()), ","));
    }
    const CompileFolder::Result back = run(words);
    if (!back.succeeded) return nvcc_failure(back.output, program);

    compilation.log = tidy_log(front.output + back.output, program, false);
    Binary binary{.image = read_file(cubin), .warnings = compilation.log};
    if (auto log = link_if_relocatable(binary, options.flags)) return {nullptr, std::move(*log)};
    std::size_t next = 0;
    for (const auto* list : {&program.entries, &program.symbols}) {
      for (const std::string& given : *list) binary.lowered[given] = names.at(next++);
    }
    compilation.binary = std::make_shared<const Binary>(std::move(binary));
    return compilation;
  }

 private:
  Path nvcc_;
  int arch_;
  std::string version_;  // "13.0, V13.0.88" and what follows
};

}  // namespace

bool has_nvcc() { return find_toolkit_program("nvcc").has_value(); }

std::unique_ptr<Compiler> make_gpu_compiler(int arch, bool with_nvcc) {
  if (!with_nvcc) return with_rewriting(make_nvrtc_compiler(arch), arch);
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc)
    throw Error(fmt::format("this kernel needs nvcc, which was not found. {}", how_to_get_nvcc));
  return with_rewriting(std::make_unique<NvccCompiler>(std::filesystem::absolute(*nvcc), arch),
                        arch);
}

}  // namespace varitune
