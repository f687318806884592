#include "core/source/disk_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/source/declarations.hpp"
#include "core/support/encoding.hpp"
#include "core/support/text.hpp"

namespace varitune {

namespace fs = std::filesystem;

constexpr std::size_t most_source_files = 20'000;

const std::string* DiskTree::find(const std::string& key) {
  if (const auto known = found_.find(key); known != found_.end()) return &known->second;
  const Path path = folder_ / key;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return nullptr;
  if (found_.size() == most_source_files) {
    throw InputError(fmt::format("{}: the kernel includes more than the limit of {}", path.string(),
                                 plural(most_source_files, "file")));
  }
  std::string text = decode_source(read_file(path, most_source_bytes), path.string());
  if (is_from_toolkit(key, text)) return nullptr;
  if (const std::string other = true_key(key, text); other != key) {
    Path name = Path(other).lexically_relative(Path(key).parent_path());
    // No relative path leads between an absolute key and a relative one, or back over `..`.
    if (name.empty() && found_.contains(other))
      name = other[0] == '/' ? other : include_name(other);
    text = link_to(name.empty() ? fs::canonical(path) : name);
  }
  return &found_.emplace(key, std::move(text)).first->second;
}

std::vector<std::string> DiskTree::list(const std::string& folder) {
  constexpr int deepest = 2;
  const Path top = folder_ / folder / ".";
  std::vector<std::string> names;
  std::error_code error;
  fs::recursive_directory_iterator walk(top, fs::directory_options::skip_permission_denied, error);
  for (; !error && walk != fs::end(walk); walk.increment(error)) {
    if (walk.depth() == deepest || walk->path().filename().string().starts_with('.')) {
      walk.disable_recursion_pending();
    }
    names.push_back(walk->path().lexically_relative(top));
  }
  std::ranges::sort(names);
  return names;
}

void DiskTree::leave_out_foreign(std::vector<std::string>& include_dirs) {
  std::erase_if(include_dirs, [&](const std::string& dir) {
    const auto holds = [&](const char* name) {
      std::error_code ignored;
      return fs::exists(folder_ / dir / name, ignored);
    };
    if ((holds("cuda_runtime_api.h") && holds("vector_types.h")) ||
        (holds("../cuda_runtime_api.h") && holds("cuda/std"))) {
      toolkit_dirs_.push_back(dir + '/');
    }
    return holds("stdio.h") && holds("features.h");
  });
}

// A header is judged by its own file, so that fingerprints do not depend on the installed toolkit.
bool DiskTree::is_from_toolkit(const std::string& key, std::string_view text) const {
  constexpr std::size_t licence_bytes = 4096;
  return std::ranges::any_of(toolkit_dirs_, [&](const std::string& dir) {
    const auto lies_in = [&](std::string_view part) {
      return key.starts_with(dir + std::string(part));
    };
    return lies_in("") &&
           (text.substr(0, licence_bytes).find("NVIDIA") != text.npos ||
            std::ranges::any_of(split("cuda vector_types.h cub/ thrust/ nv/ crt/ cccl/", ' '),
                                lies_in));
  });
}

// Files keep the name that they were reached by unless that makes a difference: `..` leads out of
// a linked folder's target, and `#pragma once` knows a file under any of its names.
std::string DiskTree::true_key(const std::string& key, std::string_view text) {
  const Path path = folder_ / key;
  if (text.find("../") != text.npos) {
    const Path top = fs::canonical(folder_ / ".");
    const Path real = fs::canonical(fs::absolute(path).parent_path()) / path.filename();
    if (real != (top / key).lexically_normal()) {
      return source_key(Path(key).is_absolute() ? real : real.lexically_relative(top));
    }
  }
  const auto is_once = [](TokenSpan directive) { return text_of(directive) == "pragma once"; };
  const std::string& first = first_keys_.emplace(fs::canonical(path), key).first->second;
  return first != key && std::ranges::any_of(outline(text).directives, is_once) ? first : key;
}

}  // namespace varitune
