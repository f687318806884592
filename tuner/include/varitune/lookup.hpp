// varitune::lookup: which configuration suits a kernel, a device and a problem. Needs no CUDA.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <varitune/error.hpp>
#include <varitune/outcome.hpp>
#include <varitune/value.hpp>

namespace varitune {

/// Where a choice comes from.
enum class Match {
  exact,            // tuned for this problem on this model of device
  rule,             // learnt on this model of device, for a range that holds the problem
  nearest_problem,  // tuned on this model of device, for another problem
  similar_device,   // tuned on another model
  baseline,         // not tuned: the space's defaults
};

/// "exact", "rule", "nearest_problem", "similar_device" or "default".
std::string_view to_string(Match match);

/// The answer to a lookup.
struct Choice {
  Configuration parameters;
  Match match = Match::baseline;
  /// Whether a winner was passed over because its source has changed. Unknown where the sources are
  /// not at hand.
  std::optional<bool> stale;
  /// Whether it was checked against a reference, where it was measured.
  bool validated = false;

  // What was measured. These are empty for the baseline.
  std::string device;
  Problem problem;
  std::optional<Timing> timing;
  std::vector<BlindSpot> blind;  // what its check could not see
  std::string compiler;          // "NVRTC 13.0", "nvcc 13.0"

  /// Whether it was checked for the problem that was asked about. It is false only for the
  /// baseline, and where the user's word stands for a check: `"reference": "none"` or `tune import
  /// --trust`.
  bool checked = false;
  /// What the launch has to meet, such as "4 divides n", "16-byte pointers" and "mode is 2". A
  /// buffer that is written must also overlap no other.
  std::vector<std::string> needs;
  std::vector<std::string> checked_sizes;  // such as "n from 0 to 8193"
  std::size_t alignment = 0;  // that its pointers need in bytes; 0: just their elements'
  /// Of a rule: the share of the best speed that it reached on sizes that it was not fitted to.
  std::optional<double> expected_share;
};

/// What cudaMalloc guarantees.
inline constexpr std::size_t allocation_alignment = 256;

/// The device that a lookup is for. A name is enough where the cache has results from that model.
/// The rest finds a similar one where it has none, and may be left at 0.
struct DeviceModel {
  std::string name;                    // as CUDA gives it, or its folder in a cache, or "host"
  int arch = 0;                        // 10 * major + minor
  int sm_count = 0;                    // multiprocessors
  std::uint64_t max_shared_bytes = 0;  // per block, with the opt-in
};

/// A space with its sources and winners, compiled in by the CMake function varitune_embed.
struct Embedded {
  std::string_view content;
};

class Catalog;

/// The stored results of one space, read once. Copies share them, and any thread may ask.
class Lookup {
 public:
  /// `space` is a space file, a bundled space or a name in the cache. A `cache_dir` is the only
  /// folder read; otherwise the usual ones are. Throws InputError where neither the space nor any
  /// result is found.
  explicit Lookup(std::string_view space, const std::filesystem::path& cache_dir = {});
  explicit Lookup(Embedded space, const std::filesystem::path& cache_dir = {});

  /// The fastest configuration that was checked for the problem on the device, or else the
  /// baseline. A problem value that is left out matches anything. Throws InputError where the
  /// baseline is known to be wrong, or past the device's limits. `alignment` is the greatest power
  /// of two that divides every pointer of the launch.
  Choice find(const DeviceModel& device, const Problem& problem,
              std::size_t alignment = allocation_alignment) const;

 private:
  std::shared_ptr<const Catalog> catalog_;
};

/// Sets what receives the library's warnings, such as a damaged cache or a stale winner. They are
/// dropped until one is set. Calls come one at a time, and must not call the library in turn.
void set_warning_handler(std::function<void(const std::string&)> handler);

namespace detail {
bool note_installed_data(const char* folder);
#ifdef VARITUNE_INSTALLED_DATA
// The CMake package says where its bundled spaces are, which a static library cannot know.
inline const bool installed_data_noted = note_installed_data(VARITUNE_INSTALLED_DATA);
#endif
}  // namespace detail

}  // namespace varitune
