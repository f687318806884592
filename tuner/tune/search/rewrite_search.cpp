#include "tune/search/rewrite_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace varitune {
namespace {

using Batch = std::vector<Rewrites>;
using Parameter = int Rewrites::*;

struct Copies {
  int x, y;
  bool adjacent_x, adjacent_y;
};

constexpr std::array every_parameter{
    &Rewrites::constants,  &Rewrites::restricted, &Rewrites::alignment,   &Rewrites::swap,
    &Rewrites::block_x,    &Rewrites::block_y,    &Rewrites::coarsen_x,   &Rewrites::coarsen_y,
    &Rewrites::adjacent_x, &Rewrites::adjacent_y, &Rewrites::bounds,      &Rewrites::unroll,
    &Rewrites::pad,        &Rewrites::load_cache, &Rewrites::store_cache, &Rewrites::tables,
    &Rewrites::fast_math,  &Rewrites::turns};

Rewrites changed(Rewrites rewrites, Parameter parameter, int value) {
  rewrites.*parameter = value;
  return rewrites;
}

Rewrites with_copies(Rewrites rewrites, Copies copies) {
  std::tie(rewrites.coarsen_x, rewrites.coarsen_y, rewrites.adjacent_x, rewrites.adjacent_y) =
      std::tie(copies.x, copies.y, copies.adjacent_x, copies.adjacent_y);
  return rewrites;
}

class RewriteSearch {
 public:
  RewriteSearch(const RewriteSubject& subject, double original_us, const RewriteTimer& time)
      : subject_(subject), facts_(subject.facts), time_(time), times_{{Rewrites{}, original_us}} {}

  Rewrites run() {
    constexpr int most_rounds = 4;
    constexpr double worth_going_on = 1.01;
    try_all(recipe());
    for (int round = 0; round < most_rounds; ++round) {
      const Rewrites start = round == 0 ? best_rewritten() : best();
      const double before = score(best());
      const Batch steps = neighbours(start);
      try_all(steps);
      try_all(combinations(start, steps));
      if (before < worth_going_on * score(best())) break;
    }
    for (int round = 0; round < most_rounds; ++round) {
      const Rewrites start = best();
      try_all(without_each_part(start), /*is_last=*/true);
      if (best() == start) break;
    }
    try_all(with_fewer_needs(best()), /*is_last=*/true);
    return best();
  }

 private:
  bool allows(const Rewrites& rewrites) const { return uses_only(rewrites, subject_.allowed); }

  double score(const Rewrites& rewrites) const {
    const auto found = times_.find(rewrites);
    if (found == times_.end() || !found->second) return HUGE_VAL;
    return *found->second * handicap_of(with_rewrites({}, {rewrites}));
  }

  Batch ranked() const {
    std::vector<std::pair<double, Rewrites>> scored;
    for (const auto& [rewrites, time_us] : times_) {
      if (time_us) scored.emplace_back(score(rewrites), rewrites);
    }
    std::ranges::sort(scored);
    Batch all;
    for (const auto& each : scored) all.push_back(each.second);
    return all;
  }

  Rewrites best() const { return ranked().front(); }

  /// Where nothing in the recipe gains, a step away from its best still may.
  Rewrites best_rewritten() const {
    const Batch all = ranked();
    return all[0] == Rewrites{} && all.size() > 1 ? all[1] : all[0];
  }

  /// Gives equal variants one spelling.
  static Rewrites tidied(Rewrites r) {
    if (r.coarsen_x == 1) r.adjacent_x = 0;
    if (r.coarsen_y == 1) r.adjacent_y = 0;
    return r;
  }

  bool is_sensible(const Rewrites& r) const {
    const auto [grid, block] = subject_.launch;
    const double threads = 1.0 * grid.x * grid.y * grid.z * block.x * block.y * block.z;
    const int copies = r.coarsen_x * r.coarsen_y;
    if (r.coarsen_x < 1 || r.coarsen_y < 1 || copies > 32 || r.bounds > 32) return false;
    if (copies > 2 && facts_.instructions > 500) return false;  // it would compile for many seconds
    if (copies * r.unroll > 32) return false;                   // and so would this
    if (r.turns > 1 && (r.block_x > 0 || 1.0 * grid.x < r.turns ||
                        1.0 * grid.x * grid.y * grid.z < 16.0 * r.turns * subject_.sm_count))
      return false;
    if (copies > 1 && threads / copies < 32.0 * subject_.sm_count) return false;
    if (r.block_x == 0 && r.block_y == 0) return true;
    const double real = 1.0 * r.block_x * r.block_y * block.z;
    return real >= 8 && real <= 1024;
  }

  void try_all(const Batch& wanted, bool is_last = false) {
    Batch batch;
    for (const Rewrites& each : wanted) {
      const Rewrites r = tidied(each);
      const auto known = times_.find(r);
      const bool is_new = known == times_.end() || (is_last && !known->second);
      if (is_new && allows(r) && is_sensible(r) && std::ranges::count(batch, r) == 0)
        batch.push_back(r);
    }
    const std::vector<std::optional<double>> times = time_(batch, is_last);
    for (std::size_t i = 0; i < batch.size(); ++i) times_[batch[i]] = times[i];
  }

  /// These rewrites seldom lose, and they compound: alignment pays only once constants have made
  /// the loops plain.
  Rewrites assuming_all() const {
    Rewrites all;
    for (const Parameter part :
         {&Rewrites::constants, &Rewrites::restricted, &Rewrites::alignment, &Rewrites::tables}) {
      if (part == &Rewrites::tables && !facts_.local_memory) continue;
      const bool with_reals = part == &Rewrites::constants && subject_.has_reals;
      const Rewrites more = changed(all, part, with_reals ? Rewrites::all_scalars : 1);
      if (allows(more) && subject_.accepts(more)) all = more;
    }
    return all;
  }

  /// Without the swap, x is the axis along which a warp's lanes lie.
  std::vector<int> orientations() const {
    if (is_flat_ || !allows({.swap = 1}) || facts_.warp_operations) return {0};
    const double gain = facts_.along_x.scattered - facts_.along_y.scattered;
    if (gain > 0.05) return {1, 0};
    return facts_.along_x.scattered > 0.05 && gain > -0.05 ? std::vector{0, 1} : std::vector{0};
  }

  std::vector<std::pair<int, int>> blocks() const {
    const bool has_odd_warps = facts_.warp_operations && subject_.launch.block.x % 32 != 0;
    if (facts_.needs_whole_blocks() || has_odd_warps || !allows({.block_x = 1})) return {{0, 0}};
    if (facts_.warp_operations) return {{0, 0}, is_flat_ ? std::pair(128, 1) : std::pair(32, 4)};
    const int depth = static_cast<int>(subject_.launch.block.z);
    if (is_flat_) return {{std::max(128 / depth, 8), 1}, {32, 1}, {std::max(512 / depth, 8), 1}};
    return {{32, std::max(4 / depth, 1)}, {8, std::max(8 / depth, 1)}};
  }

  std::vector<Copies> copies() const {
    if (is_flat_) return {{1, 1}, {4, 1, true}, {4, 1}, {2, 1}, {8, 1}, {2, 1, true}, {8, 1, true}};
    return {{1, 1},
            {1, 4, false, true},
            {4, 1, true},
            {4, 4, true, true},
            {2, 4, false, true},
            {2, 2, true, true},
            {1, 2},
            {4, 2, true, true},
            {2, 2},
            {1, 8, false, true},
            {4, 4}};
  }

  /// The likeliest come first, since a budget may cut it short.
  Batch recipe() const {
    const Rewrites all = assuming_all();
    Batch starts{all};
    for (const int pad : {16, 4}) {
      const Rewrites padded = changed(all, &Rewrites::pad, pad);
      if (facts_.shared_memory && allows(padded) && subject_.accepts(padded))
        starts.push_back(padded);
    }
    Batch batch = starts;
    batch.push_back(changed(all, &Rewrites::bounds, 1));
    // Where blocks can be formed anew, coarsening spares their starts too.
    if (blocks().front().first == 0) batch.push_back(changed(all, &Rewrites::turns, 16));
    const std::vector<int> swaps = orientations();
    for (const Copies each : copies()) {
      for (const auto& [x, y] : blocks()) {
        for (Rewrites r : starts) {
          std::tie(r.swap, r.block_x, r.block_y) = std::tie(swaps[0], x, y);
          batch.push_back(with_copies(r, each));
          if (swaps.size() > 1 && each.x * each.y <= 4 && x != 8)
            batch.push_back(changed(batch.back(), &Rewrites::swap, swaps[1]));
        }
      }
    }
    return batch;
  }

  void add_shapes(Batch& batch, const Rewrites& r) const {
    const auto scale = [&](Parameter more, Parameter less) {
      Rewrites other = r;
      if (more != nullptr) other.*more *= 2;
      if (less != nullptr) other.*less /= 2;
      if (less == nullptr || r.*less > 1) batch.push_back(other);
    };
    using Axes = std::pair<Parameter, Parameter>;
    for (const auto& [x, y] : {Axes{&Rewrites::coarsen_x, &Rewrites::coarsen_y},
                               Axes{&Rewrites::block_x, &Rewrites::block_y}}) {
      scale(x, nullptr), scale(nullptr, x);
      if (!is_flat_) scale(y, nullptr), scale(nullptr, y), scale(x, y), scale(y, x);
    }
    batch.push_back(changed(r, &Rewrites::adjacent_x, 1 - r.adjacent_x));
    batch.push_back(changed(r, &Rewrites::adjacent_y, 1 - r.adjacent_y));
    if (orientations().size() > 1 || (facts_.shared_memory && !is_flat_))
      batch.push_back(changed(r, &Rewrites::swap, 1 - r.swap));
    if (r.block_x > 0) return;
    for (const auto& [x, y] : blocks())
      batch.push_back(changed(changed(r, &Rewrites::block_x, x), &Rewrites::block_y, y));
  }

  Batch neighbours(const Rewrites& r) const {
    Batch batch;
    const auto vary = [&](Parameter parameter, std::initializer_list<int> values) {
      for (const int value : values) batch.push_back(changed(r, parameter, value));
    };
    vary(&Rewrites::fast_math, {1 - r.fast_math});
    add_shapes(batch, r);
    const ptx::Extent block = subject_.launch.block;
    const int threads = static_cast<int>(
        block.z *
        (r.block_x > 0 ? r.block_x * r.block_y : block.x * block.y / (r.coarsen_x * r.coarsen_y)));
    vary(&Rewrites::bounds, {0, 1, 1024 / std::max(threads, 1), 1536 / std::max(threads, 1),
                             2048 / std::max(threads, 1)});
    vary(&Rewrites::turns, {1, 4, 16, 128});
    if (facts_.loops) vary(&Rewrites::unroll, {0, 1, 2, 4, 8, 32});
    if (facts_.shared_memory) vary(&Rewrites::pad, {0, 4, 8, 16});
    vary(&Rewrites::load_cache, {0, 1, 2, 3, 4});
    vary(&Rewrites::store_cache, {0, 1});
    // The wrapper as a whole may be what holds it back.
    batch.push_back(without_needs(r));
    const Rewrites all = assuming_all();
    vary(&Rewrites::constants, {0, 1, all.constants});
    vary(&Rewrites::restricted, {0, all.restricted});
    vary(&Rewrites::alignment, {0, all.alignment});
    vary(&Rewrites::tables, {0, all.tables});
    return batch;
  }

  /// The best two steps together, the best three, and so on. Each leaves what an earlier one set.
  Batch combinations(const Rewrites& start, Batch steps) const {
    constexpr std::size_t most = 6;
    std::ranges::transform(steps, steps.begin(), tidied);
    std::erase_if(steps, [&](const Rewrites& step) { return score(step) >= score(start); });
    std::ranges::sort(steps, {}, [&](const Rewrites& step) { return score(step); });
    Batch batch;
    Rewrites together = start;
    for (const Rewrites& step : steps) {
      const auto is_taken = [&](Parameter each) {
        return step.*each != start.*each && together.*each != start.*each;
      };
      if (batch.size() == most || std::ranges::any_of(every_parameter, is_taken)) continue;
      for (const Parameter each : every_parameter) {
        if (step.*each != start.*each) together.*each = step.*each;
      }
      batch.push_back(together);
    }
    return batch;
  }

  static Rewrites without_needs(Rewrites r) {
    r.constants = r.restricted = r.alignment = 0;
    return r;
  }

  /// What stands behind the winner where its needs fail. Fewer copies may suit that better.
  Batch with_fewer_needs(const Rewrites& winner) const {
    const Rewrites bare = without_needs(winner);
    if (bare == winner) return {};
    const Rewrites single = with_copies(bare, {1, 1});
    return {bare, single, changed(single, &Rewrites::restricted, winner.restricted),
            changed(changed(winner, &Rewrites::restricted, 0), &Rewrites::alignment, 0)};
  }

  const RewriteSubject& subject_;
  const ptx::Facts& facts_;
  const RewriteTimer& time_;
  const bool is_flat_ = subject_.launch.block.y == 1 && subject_.launch.grid.y == 1;
  std::map<Rewrites, std::optional<double>> times_;
};

}  // namespace

Rewrites search_rewrites(const RewriteSubject& subject, double original_us,
                         const RewriteTimer& time) {
  return RewriteSearch(subject, original_us, time).run();
}

}  // namespace varitune
