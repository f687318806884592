#include "measure/host/translation_unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/source/includes.hpp"
#include "core/source/scan.hpp"
#include "core/variant/options.hpp"
#include "launch/compile/parameter_types.hpp"
#include "launch/compile/source_layout.hpp"
#include "launch/compile/stand_ins.hpp"

namespace varitune::host {
namespace {

/// A header of the toolkit's or the system's, and the file of builtins/ that does its work.
struct StandIn {
  std::string_view header, builtin;
};

constexpr StandIn builtin_headers[] = {
    {"assert.h", "language.h"},
    {"cassert", "language.h"},
    {"cmath", "cmath.h"},
    {"math.h", "cmath.h"},
    {"cooperative_groups.h", "groups.h"},
    {"cooperative_groups/reduce.h", "groups.h"},
    {"cuda.h", "language.h"},
    {"cuComplex.h", "complex.h"},
    {"cuda_bf16.h", "halves.h"},
    {"cuda_fp8.h", "halves.h"},
    {"cuda_fp16.h", "halves.h"},
    {"math_constants.h", "cmath.h"},
    {"math_functions.h", "maths.h"},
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

/// The headers that a program takes from outside its own sources.
struct Libraries {
  std::set<std::string> included;
  std::vector<std::string> implied;  // nvcc includes these unasked
};

Libraries find_libraries(const Program& program) {
  Libraries found;
  std::vector<Token> all_tokens;
  const auto add = [&](const std::string& from, std::string_view name, bool quoted) {
    if (!program.resolve(from, name, quoted)) found.included.emplace(name);
  };
  for (const auto& [key, text] : *program.sources) {
    const std::vector<Token> tokens = tokenize(text);
    for (const Include& each : find_includes(tokens).named) add(key, each.name(), each.quoted());
    all_tokens.insert(all_tokens.end(), tokens.begin(), tokens.end());
  }
  for (const std::string& name : program.pre_includes) add("", name, true);
  found.implied = implied_headers(all_tokens);
  return found;
}

/// An #error in the way of a toolkit header. The real one may be on the system's include path, and
/// would fail with pages of clashes.
void refuse_if_gpu_only(const std::string& header, const Path& folder) {
  const auto* known = std::ranges::find_if(
      gpu_only, [&](const GpuOnly& each) { return header.starts_with(each.prefix); });
  if (known == std::end(gpu_only) || source_key(header) != header) return;
  write_file(folder / header,
             fmt::format("#line 1 \"{}\"\n#error {}\n", header, needs_gpu(known->feature)));
}

/// The built-ins come before the program's macros, which may have any name: T, N, x. A header that
/// one of them stands in for is therefore empty.
std::string write_builtins(const Program& program, const Path& root) {
  for (const EmbeddedFile& file : host_builtins()) {
    write_file(root / "builtins" / file.name, file.content);
  }
  std::filesystem::create_directory(root / "include");
  std::string text;
  const auto include = [&](std::string_view builtin) {
    text += fmt::format("#include <../builtins/{}>\n", builtin);
  };
  std::ranges::for_each(always_included, include);
  const auto stand_in_for = [&](const std::string& header) {
    const auto* known = std::ranges::find(builtin_headers, header, &StandIn::header);
    if (known == std::end(builtin_headers)) return false;
    write_file(root / "include" / header, "");
    include(known->builtin);
    return true;
  };
  const Libraries libraries = find_libraries(program);
  for (const std::string& header : libraries.included) {
    if (!stand_in_for(header)) refuse_if_gpu_only(header, root / "include");
  }
  for (const std::string& header : libraries.implied) {
    if (!stand_in_for(header)) text += fmt::format("#include <{}>\n", header);
  }
  return text;
}

/// Takes the options that bear on what the source means. The rest steer a GPU's code generator.
std::string apply_options(std::span<const std::string> options, std::vector<std::string>& flags) {
  std::string text;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (auto macro = option_value(options, at, {"-D", "--define-macro"})) {
      const std::size_t equals = macro->find('=');
      if (macro->substr(0, equals) == "NDEBUG") flags.push_back("-D" + *macro);
      text += "#define " +
              (equals == std::string::npos ? *macro + " 1" : macro->replace(equals, 1, " ")) + "\n";
    } else if (const auto name = option_value(options, at, {"-U", "--undefine-macro"})) {
      text += "#undef " + *name + "\n";
    } else if (option_value(options, at, {"-std", "--std"}) == "c++20") {
      flags.emplace_back("-std=gnu++20");
    }
  }
  return text;
}

/// The rewrites that need no PTX: constants, `__restrict__` and alignment. The program's macros may
/// have any plain name, so every name here has a prefix.
std::string wrapper_of(const Program::Rewrite& rewrite, const std::string& name) {
  const ptx::Options& options = rewrite.options;
  if (options.geometry.changes() || options.unroll + options.pad + options.resident_blocks > 0 ||
      options.load_hint != ptx::LoadHint::none || options.store_hint != ptx::StoreHint::none ||
      options.tables)
    return fmt::format("#error {}\n", needs_gpu("rewrites but constants, restrict and alignment"));
  const auto place = [](const ptx::Field& field) {
    return fmt::format("varitune_bytes[{}] + {}", field.parameter, field.offset);
  };
  std::string parameters, arguments, changes;
  const auto change = [&](const ptx::Field& field, const std::string& value) {
    changes += fmt::format(
        "    {{ auto varitune_value = {}; __builtin_memcpy({}, &varitune_value, {}); }}\n", value,
        place(field), field.bytes);
  };
  for (const ptx::Field& pointer : rewrite.pointers) {
    const std::string own =
        fmt::format("varitune_pointer_{}_{}", pointer.parameter, pointer.offset);
    parameters += fmt::format(", void* {}{}", options.separate ? "__restrict__ " : "", own);
    arguments += fmt::format(", *(void**)({})", place(pointer));
    const bool is_aligned = std::ranges::count(options.aligned, pointer) > 0;
    change(pointer, is_aligned ? fmt::format("__builtin_assume_aligned({}, 16)", own) : own);
  }
  for (const auto& [field, bits] : options.constants) change(field, fmt::format("{}ull", bits));
  return fmt::format(R"(struct {} {{
  template <typename varitune_run>
  __attribute__((__flatten__))
  static void varitune_inner(char* const* varitune_bytes, const varitune_run& varitune_loop{}) {{
{}    varitune_loop();
  }}
  template <typename varitune_run>
  static void varitune_call(char* const* varitune_bytes, const varitune_run& varitune_loop) {{
    varitune_inner(varitune_bytes, varitune_loop{});
  }}
}};
)",
                     name, parameters, changes, arguments);
}

std::string exports(const Program& program) {
  std::string text;
  for (std::size_t i = 0; i < program.entries.size(); ++i) {
    std::string wrapper = "::varitune_host::AsWritten";
    for (const Program::Rewrite& rewrite : program.rewrites) {
      if (rewrite.entry == i) text += wrapper_of(rewrite, wrapper = kernel_export(i) + "_wrapper");
    }
    text += fmt::format(
        "#line 1 \"<kernel '{1}'>\"\nVARITUNE_KERNEL({0}, {3}, {1}); char* {0}_types = &{2};\n",
        kernel_export(i), program.entries[i], types_variable(program, i), wrapper);
  }
  for (std::size_t i = 0; i < program.symbols.size(); ++i) {
    text += fmt::format("#line 1 \"<symbol '{1}'>\"\nVARITUNE_VARIABLE({0}, {1});\n",
                        variable_export(i), program.symbols[i]);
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
  TranslationUnit unit{lay_out_sources(program, *program.sources, root),
                       root / "unit.cpp",
                       {"-std=gnu++17", "-Ulinux", "-Uunix"}};
  for (const std::string& folder : program.include_dirs) {
    unit.flags.push_back("-I" + laid_out_path(folder));
  }
  unit.flags.push_back("-I" + (root / "include").string());

  std::string text = write_builtins(program, root) + apply_options(program.options, unit.flags);
  for (const Program::Macro& macro : program.macros) {
    text += fmt::format("#define {} {}\n", macro.name, macro.value);
  }
  for (const std::string& name : program.pre_includes) {
    text += fmt::format("#include \"{}\"\n",
                        laid_out_path(program.resolve("", name, true).value_or(name)));
  }
  text += fmt::format("#include \"{}\"\n", laid_out_path(program.main));
  write_file(unit.text, text + exports(program));
  return unit;
}

}  // namespace varitune::host
