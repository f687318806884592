#pragma once

#include "core/source/includes.hpp"

namespace varitune {

inline constexpr std::size_t most_source_bytes = 64 << 20;

/// The user's source files as they lie under a folder.
class DiskTree final : public SourceTree {
 public:
  /// `given` files hide those on disk.
  explicit DiskTree(Path folder, Sources given = {})
      : folder_(std::move(folder)), found_(std::move(given)) {}

  const std::string* find(const std::string& key) override;
  std::vector<std::string> list(const std::string& folder) override;

  /// Takes the system's folder out of a list of include folders. Where one holds the toolkit, as
  /// a package manager's prefix does, `find` then passes over NVIDIA's own headers in it.
  void leave_out_foreign(std::vector<std::string>& include_dirs);

  /// All that `find` has found.
  Sources take() { return std::move(found_); }

 private:
  bool is_from_toolkit(const std::string& key, std::string_view text) const;
  /// The key that a file must be read under for includes to work as they do on disk.
  std::string true_key(const std::string& key, std::string_view text);

  Path folder_;
  Sources found_;
  std::vector<std::string> toolkit_dirs_;
  std::map<Path, std::string> first_keys_;  // by real path
};

}  // namespace varitune
