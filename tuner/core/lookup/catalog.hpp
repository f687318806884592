#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <varitune/lookup.hpp>

#include "core/lookup/embedded.hpp"
#include "core/lookup/result_index.hpp"
#include "core/variant/bundle.hpp"

namespace varitune {

/// All that is known of one space: its sources where they are at hand, and its winners on every
/// device. It does not change once it is made. An empty `cache_dir` means the usual folders.
class Catalog {
 public:
  /// A space file, a bundled space, or else a name in the cache.
  static Catalog open(std::string_view word, const Path& cache_dir);
  Catalog(Space given, const Path& cache_dir);
  Catalog(Bundle bundle, const Path& cache_dir);
  Catalog(Embedded embedded, const Path& cache_dir);

  /// Forgets the other results and rules.
  void keep_only(const std::function<bool(const Result&)>& is_kept);

  const Space& space() const { return bundle_->space; }
  /// Its sources are empty where they are not at hand.
  const std::shared_ptr<const Bundle>& bundle() const { return bundle_; }
  bool has_sources() const { return missing_sources_.empty(); }
  /// Throws InputError, with the reason, where the sources are not at hand.
  void require_sources() const;

  /// In order of precedence. A device appears once for each folder that has it.
  const std::vector<Winners>& winners() const { return index_->winners; }
  const ResultIndex& index() const { return *index_; }
  /// The code that varitune_embed has compiled ahead.
  const std::vector<Precompiled>& precompiled() const { return precompiled_; }
  const std::vector<Path>& caches() const { return caches_; }

  /// Unknown where the sources are not at hand.
  std::optional<bool> is_stale(const std::string& fingerprint) const;

  /// The device with this name or folder, from the results of any space.
  std::optional<DeviceInfo> stored_device(std::string_view name) const;
  /// What is stored of a model, or else what is typical of it, under what the caller knows.
  DeviceInfo describe(const DeviceModel& model) const;

 private:
  Catalog() = default;
  std::vector<Winners> read_caches(std::string_view name, const Path& cache_dir,
                                   const std::optional<Path>& space_folder);
  void adopt(std::vector<Winners> winners);
  void adopt(Space space);
  void adopt_stored_space(const Winners& winners, std::string_view word);
  void adopt(Bundle bundle);
  void adopt_without_sources(Space space, std::string reason);

  std::shared_ptr<const Bundle> bundle_;
  std::string fingerprint_;
  std::string missing_sources_;  // why they are not at hand; empty where they are
  std::vector<Path> caches_;
  std::shared_ptr<const ResultIndex> index_;
  std::vector<Precompiled> precompiled_;
};

/// Passes a warning to the handler that the application has set, if any.
void warn_application(const std::string& message);

}  // namespace varitune
