// Following includes from a source file, on disk or within a bundle.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/source/sources.hpp"
#include "core/source/tokens.hpp"
#include "core/support/files.hpp"

namespace varitune {

/// A path as a key of Sources. The space's own folder is the empty key.
std::string source_key(const Path& path);

/// The name by which any file includes the one with this key. No library header has such a name,
/// and its folder does not exist, so NVRTC finds nothing on disk for it.
std::string include_name(const std::string& key);

/// `folder`, or one far enough below it that no `..` of the sources or of `dirs` leads out of it.
Path deep_enough(Path folder, const Sources& sources, std::span<const std::string> dirs = {});

/// The keys at which `#include` looks from the file `from`, in order.
std::vector<std::string> include_candidates(const std::string& from, std::string_view name,
                                            bool quoted, std::span<const std::string> dirs);

/// The keys at which `#include_next` looks: in the folders after the one that holds `from`.
std::vector<std::string> next_include_candidates(const std::string& from, std::string_view name,
                                                 std::span<const std::string> dirs);

/// The text of a file that is another under a second name, as through a symbolic link.
std::string link_to(const std::string& name);
/// The name that such a file includes. Nothing for any other text.
std::optional<std::string_view> link_target(std::string_view text);

/// Files by key.
class SourceTree {
 public:
  virtual ~SourceTree() = default;
  /// Null where there is no such file. The text lives as long as the tree.
  virtual const std::string* find(const std::string& key) = 0;
  /// The files in a folder and a few levels below it, relative to that folder and sorted.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
};

class BundledTree final : public SourceTree {
 public:
  explicit BundledTree(const Sources& sources) : sources_(sources) {}
  const std::string* find(const std::string& key) override;
  std::vector<std::string> list(const std::string& folder) override;

 private:
  const Sources& sources_;
};

/// Where a translation unit starts.
struct Root {
  std::string main;
  std::vector<std::string> include_dirs;
  std::vector<std::string> pre_includes;

  auto operator<=>(const Root&) const = default;
};

/// The files that a unit could include, with its main file first, in an order that does not depend
/// on where they lie. `macro_text` gives all that macros from outside could hold, and is asked
/// only where a macro names a header.
std::vector<std::string> reachable_files(SourceTree& tree, const Root& root,
                                         const std::function<std::string()>& macro_text);

}  // namespace varitune
