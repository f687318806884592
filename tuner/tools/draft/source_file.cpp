#include "tools/draft/source_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/source/disk_tree.hpp"
#include "core/source/scan.hpp"
#include "core/space/option_files.hpp"
#include "core/support/text.hpp"
#include "core/variant/options.hpp"
#include "launch/compile/compile_log.hpp"
#include "launch/compile/mangling.hpp"
#include "launch/compile/parameter_types.hpp"
#include "launch/compile/rewriting.hpp"
#include "tools/draft/build_flags.hpp"
#include "tools/draft/guesses.hpp"

namespace varitune {
namespace {

/// A folder such as `../../Common` that has the header.
std::optional<Path> nearby_folder(const Path& source, std::string_view header) {
  constexpr int highest = 4;
  Path above = std::filesystem::absolute(source).lexically_normal().parent_path();
  for (int level = 0; level <= highest && std::distance(above.begin(), above.end()) > 2; ++level) {
    for (const std::string_view name : split("include inc common Common util utils src .", ' ')) {
      std::error_code ignored;
      if (is_regular_file(above / name / header, ignored)) return proximate(above / name);
    }
    above = above.parent_path();
  }
  return std::nullopt;
}

/// A folder that holds a header which the program includes and does not find.
std::optional<Path> missing_folder(const Program& program, const SourceSettings& settings) {
  for (const auto& [key, text] : *program.sources) {
    for (const Include& include : find_includes(tokenize(text)).named) {
      if (program.resolve(key, include.name(), include.quoted()) ||
          !Path(include.name()).has_extension())
        continue;
      std::optional<Path> folder = nearby_folder(program.main, include.name());
      if (folder && std::ranges::count(settings.include_dirs, *folder) == 0) return folder;
    }
  }
  return std::nullopt;
}

Program read_program(const Path& path, SourceSettings& settings) {
  read_file(path, most_source_bytes);  // for its message, where the file cannot be read
  std::vector<std::string> options = build_flags(path, settings.program_folder);
  std::ranges::copy(with_option_files(settings.options, "."), std::back_inserter(options));
  SortedOptions sorted = sort_options(options);
  settings.include_dirs.insert(settings.include_dirs.end(), sorted.include_dirs.begin(),
                               sorted.include_dirs.end());
  settings.options = sorted.options;
  for (const std::string& file : sorted.pre_includes)
    settings.options.push_back("-include " + file);

  Program program{.main = source_key(path),
                  .options = spell_out_defines(sorted.options),
                  .pre_includes = sorted.pre_includes};
  while (true) {
    program.include_dirs.clear();
    for (const Path& dir : settings.include_dirs) program.include_dirs.push_back(source_key(dir));
    Root root{program.main, program.include_dirs, program.pre_includes};
    DiskTree tree(".");
    tree.leave_out_foreign(root.include_dirs);
    reachable_files(tree, root, [] { return ""; });
    program.sources = std::make_shared<const Sources>(tree.take());
    const std::optional<Path> folder = missing_folder(program, settings);
    if (!folder) return program;
    settings.include_dirs.push_back(*folder);
  }
}

bool misses_a_name(const std::string& log) { return log.find("\" is undefined") != log.npos; }

/// The include folders that give so many headers that they hold a library, such as PyTorch.
std::vector<std::string> library_folders(const Program& program) {
  constexpr std::ptrdiff_t most_own_headers = 200;
  std::vector<std::string> folders;
  for (const std::string& dir : program.include_dirs) {
    const std::string folder = dir + '/';
    const auto is_within = [&](const auto& file) { return file.first.starts_with(folder); };
    if (!program.main.starts_with(folder) &&
        std::ranges::count_if(*program.sources, is_within) > most_own_headers)
      folders.push_back(folder);
  }
  return folders;
}

/// The macros that libraries define or test, and that the user's own files do not define.
Words find_library_macros(const Program& program) {
  const std::vector<std::string> folders = library_folders(program);
  Words macros, own;
  if (folders.empty()) return macros;
  for (const auto& file : *program.sources) {
    const bool is_library = std::ranges::any_of(
        folders, [&](const std::string& folder) { return file.first.starts_with(folder); });
    const Outline parts = outline(file.second);
    for (const TokenSpan directive : parts.directives) {
      if (directive.size() > 1 && directive[0].is("define"))
        (is_library ? macros : own).insert(directive[1].text);
      if (!is_library || !is_among(directive[0].text, "if elif")) continue;
      for (const Token& token : directive.subspan(1)) macros.insert(token.text);
    }
  }
  std::erase_if(macros, [&](std::string_view name) { return own.contains(name); });
  return macros;
}

}  // namespace

std::string element_type_name(const Interface& interface, const std::string& type) {
  for (const std::string& name : alias_chain(interface, type)) {
    if (name.empty()) break;
    if (const auto element = element_type_of(name)) return element->name();
  }
  return "";
}

SourceFile::SourceFile(Path path, SourceSettings settings)
    : path_(std::move(path)),
      settings_(std::move(settings)),
      program_(read_program(path_, settings_)),
      index_(sources(), {program_.main, program_.include_dirs, program_.pre_includes},
             defined_macros(program_.options)),
      interface_(read_interface(index_)),
      library_macros_(find_library_macros(program_)) {}

KernelSignature SourceFile::kernel(const std::optional<std::string>& name) const {
  if (const KernelSignature* named = name ? interface_.find_kernel(*name) : nullptr) return *named;
  std::vector<std::string> names;
  for (const KernelSignature& kernel : interface_.kernels) {
    if (!name && !guess::is_reference(kernel.name)) return kernel;
    names.push_back(kernel.name);
  }
  if (name && std::ranges::any_of(
                  index_.files, [&](const Outline& file) { return contains(file.code, *name); })) {
    return {*name};
  }
  if (names.empty()) throw InputError(path_.string() + ": it defines no __global__ function");
  if (!name) return interface_.kernels.front();
  throw InputError(
      fmt::format("{}: it has no kernel '{}', only {}", path_.string(), *name, join(names, ", ")));
}

SourceFile::Compiled SourceFile::compile(const std::vector<std::string>& entries,
                                         const ReadsName& reads) const {
  Program whole = program_;
  whole.entries = entries;
  Program pruned = whole;
  whole.with_nvcc = true;
  std::string kept = join(entries, " ");
  for (const KernelSignature& kernel : interface_.kernels)
    kept += entries.empty() ? ' ' + kernel.name : "";
  Sources needed = sources();
  prune(needed, kept);
  pruned.sources = std::make_shared<const Sources>(std::move(needed));

  // Both compilers try the source as it is before either takes a missing name for a parameter,
  // since NVRTC misses names that nvcc has.
  Compiled compiled;
  const auto may_vary = [&](std::string_view name) {
    return !is_from_library(name) && reads(name);
  };
  std::string nvrtc_error;
  std::map<const Program*, Compiled> failed;
  for (const bool ask_compiler : {false, true}) {
    for (const Program* program : {&pruned, &whole}) {
      if (program->with_nvcc && !has_nvcc()) continue;
      if (ask_compiler && !misses_a_name(failed.at(program).compilation.log)) {
        compiled = failed.at(program);
        continue;
      }
      const auto compiler = make_gpu_compiler(settings_.arch, program->with_nvcc);
      compiled.compilation =
          compile_with_tunables(*program, *compiler, may_vary, ask_compiler, compiled.tunables);
      compiled.compiler = compiler->name();
      compiled.program = *program;
      compiled.nvrtc_error = program->with_nvcc ? nvrtc_error : "";
      if (compiled.compilation.binary) return compiled;
      if (!program->with_nvcc) nvrtc_error = first_error(compiled.compilation.log);
      failed[program] = compiled;
    }
  }
  if (!has_nvcc())
    compiled.compilation.log +=
        fmt::format("\nnvcc may compile it, but was not found. {}", how_to_get_nvcc);
  return compiled;
}

std::shared_ptr<const Binary> SourceFile::ptx_of(const Compiled& compiled) const {
  if (!compiled.compilation.binary) return nullptr;
  const auto compiler = make_gpu_compiler(settings_.arch, compiled.program.with_nvcc);
  return compile_to_ptx(*compiler, compiled.program, CompileMode::quick).binary;
}

std::vector<std::string> SourceFile::find_dropped_work(const Compiled& compiled) const {
  std::vector<std::string> sentences;
  // Another compile by nvcc may take a minute, so the first serves if it had no made-up macros.
  const auto is_made_up = [](const Tunable& each) { return each.fallback.empty(); };
  std::string module = compiled.compilation.ptx;
  if (module.empty() || std::ranges::any_of(compiled.tunables, is_made_up)) {
    const std::shared_ptr<const Binary> plain = ptx_of(compiled);
    if (!plain) return sentences;
    module = plain->image;
  }
  try {
    for (const std::string& entry : ptx::entry_names(module)) {
      const ptx::Facts facts = ptx::facts(module, entry);
      if (!facts.stores() && !facts.calls)
        sentences.push_back(fmt::format("{} {}", demangle(entry), ptx::stores_nothing));
    }
  } catch (const InputError&) {  // PTX that is too new to read
    return {};
  }
  return sentences;
}

}  // namespace varitune
