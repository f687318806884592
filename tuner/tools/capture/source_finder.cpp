#include "tools/capture/source_finder.hpp"

#include <algorithm>
#include <varitune/error.hpp>

#include "core/support/encoding.hpp"
#include "core/support/text.hpp"

namespace varitune::capture {

namespace fs = std::filesystem;

static bool has_host_code(std::string_view text) {
  const Outline file = outline(text);
  return std::ranges::any_of(declarations(file.code), [](const Declaration& each) {
    return each.is_function() && each.runs_on_host();
  });
}

SourceFinder::SourceFinder(const std::vector<Path>& given, const Path& program,
                           SourceSettings settings)
    : settings_(std::move(settings)),
      program_(fs::weakly_canonical(program)),
      is_given_(!given.empty()) {
  settings_.program_folder = program_.parent_path();
  for (const Path& path : given) {
    const SourceFile file(path, settings_);
    learn(file.interface());
    for (const auto& [key, text] : file.sources()) {
      texts_[fs::canonical(path)] += text;
      for (const std::string_view word : words_in(text))
        kernels_.emplace(word);  // a library's macro may declare one
    }
  }
  if (is_given_) return;
  scan(fs::current_path());
  if (program_.parent_path() != fs::current_path()) scan(program_.parent_path());
  if (is_among(fs::current_path().filename().string(), "build bin"))
    scan(fs::current_path().parent_path());
}

void SourceFinder::scan(const Path& folder) {
  constexpr int deepest = 4, most_entries = 100'000;
  constexpr std::size_t largest = 4 << 20;
  std::error_code error;
  fs::recursive_directory_iterator walk(folder, fs::directory_options::skip_permission_denied,
                                        error);
  for (int entries = 0; !error && walk != fs::end(walk) && entries < most_entries;
       walk.increment(error), ++entries) {
    const Path& path = walk->path();
    if (walk.depth() == deepest || path.filename().string().starts_with('.'))
      walk.disable_recursion_pending();
    if (!is_among(path.extension().string(), ".cu .cuh .h .hpp") || texts_.contains(path)) continue;
    try {
      if (!fs::is_regular_file(path)) continue;
      std::string text = decode_text(read_file(path, largest), path.string());
      if (has_word_with(text, "__global__") || has_word_with(text, "__constant__")) {
        learn(read_interface(SourceIndex(Sources{{"", text}})));
      } else if (path.extension() == ".cu") {  // a macro of its headers may declare a kernel
        learn(SourceFile(path, settings_).interface());
      } else {
        continue;
      }
      texts_[path] = std::move(text);
    } catch (const std::runtime_error&) {
      continue;  // one that cannot be read is no source of this program's
    }
  }
}

void SourceFinder::learn(const Interface& interface) {
  for (const KernelSignature& kernel : interface.kernels) kernels_.insert(kernel.name);
  for (const Variable& variable : interface.device_variables) symbols_.insert(variable.name);
}

// A kernel's own file is often included by the one that launches it, and compiles only there.
std::unique_ptr<SourceFile> SourceFinder::find(const std::string& kernel,
                                               std::size_t parameter_count) const {
  const std::string name = unqualified(kernel);
  std::multimap<std::array<bool, 4>, Path, std::greater<>> candidates;
  for (const auto& [path, text] : texts_) {
    if (!has_word_with(text, name)) continue;
    candidates.emplace(
        std::array{path.stem() == program_.stem(), path.parent_path() == program_.parent_path(),
                   path.extension() == ".cu", has_host_code(text)},
        path);
  }
  for (const auto& [rank, path] : candidates) {
    auto file = std::make_unique<SourceFile>(fs::proximate(path), settings_);
    const bool defines =
        std::ranges::any_of(file->interface().kernels, [&](const KernelSignature& each) {
          return each.name == kernel && each.parameters.size() == parameter_count;
        });
    if (defines) return file;
  }
  if (!is_given_ || candidates.empty()) return nullptr;
  return std::make_unique<SourceFile>(fs::proximate(candidates.begin()->second), settings_);
}

}  // namespace varitune::capture
