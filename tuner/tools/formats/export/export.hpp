// What `tune export` writes, each as the text of a file.
#pragma once

#include <string>
#include <vector>

#include "core/store/winners.hpp"

namespace varitune {

/// The trials of one problem on one device: what the other tuners keep in one file.
struct TuningRun {
  DeviceInfo device;
  Space space;
  Problem problem;
  std::vector<Trial> trials;
};

/// KTT reads a narrower T4 than the schema allows: strings for values, a time for every result,
/// and no `timeout`.
enum class T4Style { standard, ktt };

std::string t4_results(const TuningRun& run, T4Style style);

/// `warn` hears where the trials leave gaps, at which a simulation would stop.
std::string kernel_tuner_cache(const TuningRun& run, const Warn& warn);

/// All are of one space.
struct ExportedWinners {
  std::vector<Winners> offered;  // each result has a winner
  /// With the results that were left out, which still tell where a variant is wrong.
  std::vector<Winners> known;
};

/// Every offered result's winner as C++11 constants.
std::string winners_header(const ExportedWinners& exported);

/// A space file that means the same in `folder` as `space` does where it is.
std::string space_file(const Space& space, const Path& folder);

}  // namespace varitune
