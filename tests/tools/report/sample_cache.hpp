#pragma once

#include "core/store/samples.hpp"
#include "testing/testing.hpp"
#include "tools/report/render.hpp"

namespace varitune::test {

/// A cache that a test fills, and the report on it.
struct SampleCache : ::testing::Test {
  Scratch scratch;
  Path cache = scratch.path() / "cache";
  DeviceInfo device = sample_device();
  Space space = sample_space();

  Trial tried(Trial trial) const {
    JournalWriter(journal_path(cache, device, space.name)).append(trial);
    return trial;
  }
  void won(const Result& result) const { store(cache, result, space, device); }

  /// Every variant of the sample space: shared takes 1.4 times as long, and one of them fails.
  Result tune_all() const {
    for (const int size : {32, 64, 128, 256}) {
      const double time_us = 2 + 256.0 / size;
      Trial global = ok_trial(block(size), time_us);
      global.outcome.resources = {24, 0, 0, size, 1};
      Trial shared = ok_trial(block(size, "shared"), 1.4 * time_us);
      shared.outcome.resources = {24, 36864, 0, size, 0.75};
      tried(global);
      tried(size > 32 ? shared : failed_trial(shared.parameters, Status::fault, "bad address"));
    }
    Result result = won_by(ok_trial(block(256), 3));
    result.ranking[0].resources = {24, 0, 0, 256, 1};
    result.baseline = {block(32), {12}, {24, 0, 0, 32, 0.5}};
    result.space_size = 8;
    result.copy_gb_per_s = 8;
    won(result);
    return result;
  }

  /// Stores a cause for the gap between two variants of the sample problem.
  void explained(const Configuration& slower, const Configuration& faster,
                 const Explanation::Cause& cause,
                 std::string context = ok_trial({}, 1).context) const {
    const Explanation explanation{
        .slower = {slower, {3}}, .faster = {faster, {2}}, .ratio = 1.5, .causes = {cause}};
    store_explanations(cache_entry(cache, device.slug(), space.name),
                       std::array{StoredExplanation{std::move(context), 1, explanation}});
  }

  report::Facts facts() const { return report::gather_facts({{cache}}, {}); }
};

}  // namespace varitune::test
