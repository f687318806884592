#pragma once

// <cache>/<device>/<name>.explanations.jsonl: what `tune explain` has answered, a line each.
//
// Format 2, which differs from format 1 in that `faster` may be null. A line has `format`, the
// `context` of the trials that it is about, `finished`, and the keys that `tune explain --json`
// prints but for each variant's `launches` and `measurements`. There is one for each context and
// pair of variants. Readers pass over keys that they do not know. Writers hold the journal's lock.

#include <span>
#include <vector>

#include <varitune/explanation.hpp>
#include "core/store/cache.hpp"
#include "core/store/journal.hpp"
#include "core/support/json.hpp"

namespace varitune {

struct StoredExplanation {
  std::string context;
  std::int64_t finished = 0;
  Explanation explanation;
};

using VariantPair = std::pair<Configuration, Configuration>;

/// Pairs of one problem on one device.
struct Unexplained {
  std::string device;
  Problem problem;
  std::vector<VariantPair> pairs;
};

/// A missing file has none, and a damaged line is passed over with a warning. A newer format is an
/// InputError.
std::vector<StoredExplanation> read_explanations(const CacheEntry& entry, const Warn& warn);

/// Each replaces an earlier one of the same pair.
void store_explanations(const CacheEntry& entry, std::span<const StoredExplanation> added);

/// Adds those of `source` to `target`.
void merge_explanations(const CacheEntry& source, const CacheEntry& target, const Warn& warn);

/// Whether it is about these two, in either order. One variant alone is a pair with itself.
bool compares(const Explanation& explanation, const Configuration& a, const Configuration& b);

void to_json(Json& json, const Explanation& explanation);
void from_json(const Json& json, Explanation& explanation);
void to_json(Json& json, const Profile::Launch& launch);
void from_json(const Json& json, Profile::Launch& launch);

}  // namespace varitune
