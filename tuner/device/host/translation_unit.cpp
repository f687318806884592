#include "device/host/translation_unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "support/text.hpp"

namespace varitune::host {
namespace {

/// A header of the toolkit's or the system's, and the file of builtins/ that does its work.
struct StandIn {
  std::string_view header, builtin;
};

constexpr StandIn stand_ins[] = {
    {"assert.h", "language.h"},
    {"cassert", "language.h"},
    {"cmath", "cmath.h"},
    {"math.h", "cmath.h"},
    {"cuda.h", "language.h"},
    {"cuda_runtime.h", "language.h"},
    {"cuda_runtime_api.h", "language.h"},
    {"device_functions.h", "language.h"},
    {"device_launch_parameters.h", "language.h"},
    {"vector_functions.h", "vectors.h"},
    {"vector_types.h", "vectors.h"},
};

/// The toolkit's other headers, by how their names start.
struct GpuOnly {
  std::string_view prefix, feature;
};

constexpr GpuOnly gpu_only[] = {
    {"cub/", "CUB"},
    {"thrust/", "Thrust"},
    {"mma.h", "tensor cores"},
    {"cuda/", "libcu++"},
    {"curand", "cuRAND"},
    {"cuda_", "this toolkit header"},
    {"cooperative_groups", "this part of cooperative groups"},
};

constexpr std::string_view always_included[] = {"module.h", "atomics.h", "integers.h", "maths.h",
                                                "textures.h"};

bool mentions(const Program& program, std::string_view text) {
  return std::ranges::any_of(*program.sources, [&](const auto& source) {
    return source.second.find(text) != std::string::npos;
  });
}

/// Puts an #error in the way of each toolkit header that is named. The real one may be on the
/// system's include path, and would fail with pages of clashes.
void refuse_gpu_headers(std::string_view source, const Path& include) {
  for (std::string_view line : split(source, '\n')) {
    const std::size_t open = line.find_first_of("<\"");
    if (!trim(line).starts_with('#') || open == line.npos) continue;
    line.remove_prefix(open + 1);
    const std::string_view name = line.substr(0, line.find_first_of(">\""));
    const auto* known = std::ranges::find_if(
        gpu_only, [&](const GpuOnly& each) { return name.starts_with(each.prefix); });
    if (known == std::end(gpu_only) || name.ends_with('/') || name.find("..") != name.npos)
      continue;
    write_file(include / name,
               fmt::format("#line 1 \"{}\"\n#error {}\n", name, needs_gpu(known->feature)));
  }
}

/// The built-ins come before the program's macros, which may have any name: T, N, x.
std::string write_builtins(const Program& program, const Path& root) {
  for (const EmbeddedFile& file : host_builtins()) {
    write_file(root / "builtins" / file.name, file.content);
  }
  std::string text;
  const auto include = [&](std::string_view builtin) {
    text += fmt::format("#include <../builtins/{}>\n", builtin);
  };
  std::ranges::for_each(always_included, include);
  std::filesystem::create_directory(root / "include");
  for (const auto& source : *program.sources) refuse_gpu_headers(source.second, root / "include");
  for (const StandIn& stand_in : stand_ins) {
    if (!mentions(program, stand_in.header)) continue;
    write_file(root / "include" / stand_in.header, "");
    include(stand_in.builtin);
  }
  return text;
}

/// A folder deep enough under `root` that every "../" of the program's stays there.
Path space_folder(const Program& program, const Path& root) {
  std::ptrdiff_t depth = 0;
  const auto allow = [&](const Path& path) {
    depth = std::max(depth, std::count(path.begin(), path.end(), ".."));
  };
  for (const auto& source : *program.sources) allow(source.first);
  std::ranges::for_each(program.include_dirs, allow);
  Path folder = root / "sources";
  while (depth-- > 0) folder /= "_";
  return folder;
}

std::string relative(const Path& key) { return key.empty() ? "." : key.relative_path().string(); }

/// The value of an option that has a short and a long name, in any of NVRTC's spellings.
std::optional<std::string> value_of(std::string_view option, std::string_view short_name,
                                    std::string_view long_name) {
  for (const std::string_view name : {long_name, short_name}) {
    if (!option.starts_with(name)) continue;
    option.remove_prefix(name.size());
    return std::string(trim(option.substr(option.starts_with('=') ? 1 : 0)));
  }
  return std::nullopt;
}

/// Takes the options that bear on what the source means. The rest steer a GPU's code generator.
std::string apply_options(const Program& program, std::vector<std::string>& flags) {
  std::string text;
  for (const std::string& option : program.options) {
    if (auto macro = value_of(option, "-D", "--define-macro")) {
      const std::size_t equals = macro->find('=');
      text += "#define " +
              (equals == std::string::npos ? *macro + " 1" : macro->replace(equals, 1, " ")) + "\n";
      if (*macro == "NDEBUG") flags.emplace_back("-DNDEBUG");
    } else if (const auto name = value_of(option, "-U", "--undefine-macro")) {
      text += "#undef " + *name + "\n";
    } else if (const auto header = value_of(option, "-include", "--pre-include")) {
      text += "#include \"" + *header + "\"\n";
    } else if (value_of(option, "-std", "--std") == "c++20") {
      flags.emplace_back("-std=gnu++20");
    }
  }
  return text;
}

std::string exports(const Program& program) {
  std::string text;
  for (std::size_t i = 0; i < program.entries.size(); ++i) {
    text += fmt::format("#line 1 \"<entry>\"\nVARITUNE_KERNEL({}, {});\n", kernel_export(i),
                        program.entries[i]);
  }
  for (std::size_t i = 0; i < program.symbols.size(); ++i) {
    text += fmt::format("#line 1 \"<symbol>\"\nVARITUNE_VARIABLE({}, {});\n", variable_export(i),
                        program.symbols[i]);
  }
  return text;
}

}  // namespace

std::string needs_gpu(std::string_view feature) {
  return fmt::format("the host device does not support {}; tune this kernel on a GPU", feature);
}

std::string kernel_export(std::size_t entry) { return fmt::format("varitune_kernel_{}", entry); }

std::string variable_export(std::size_t symbol) {
  return fmt::format("varitune_variable_{}", symbol);
}

TranslationUnit write_translation_unit(const Program& program, const Path& root) {
  TranslationUnit unit{space_folder(program, root), root / "unit.cpp", {"-std=gnu++17"}};
  std::filesystem::create_directories(unit.folder);
  for (const auto& [key, content] : *program.sources) {
    write_file((unit.folder / relative(key)).lexically_normal(), content);
  }
  for (const std::string& folder : program.include_dirs) {
    unit.flags.push_back("-I" + relative(folder));
  }
  unit.flags.push_back("-I" + (root / "include").string());

  std::string text = write_builtins(program, root);
  for (const Program::Macro& macro : program.macros) {
    text += fmt::format("#define {} {}\n", macro.name, macro.value);
  }
  text += apply_options(program, unit.flags);
  text += fmt::format("#include \"{}\"\n", relative(program.main));
  write_file(unit.text, text + exports(program));
  return unit;
}

}  // namespace varitune::host
