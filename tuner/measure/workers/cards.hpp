// Choosing devices, and the settings that all workers share.
#pragma once

#include <vector>

#include "core/space/device_info.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

/// One GPU, or the CPU.
struct Card {
  DeviceInfo info;
  int index = -1;
  std::string uuid;

  /// One card does one thing at a time, whichever process asks. The lock is in /tmp and not in
  /// $TMPDIR, so that all users and jobs on the machine meet at the same file.
  Path lock() const { return "/tmp/varitune-" + uuid + ".lock"; }
};

/// The cards that `--device` names: indices, `all` or `host`. Throws NoDeviceError or InputError.
std::vector<Card> select_cards(std::string_view selection);

/// Cards of one model share a search. The groups keep the order of their first cards.
std::vector<std::vector<Card>> group_by_model(const std::vector<Card>& cards);

std::unique_ptr<Compiler> make_compiler(const DeviceInfo& device, bool with_nvcc = false);
/// Equal wherever the same compiled code will run. Throws Error for a GPU without NVRTC.
std::string code_target(const DeviceInfo& device);

struct WorkerSettings {
  Path program;          // varitune-worker
  std::size_t jobs = 1;  // compilers
  double timeout_s = 10;
  double compile_timeout_s = 120;
};

/// `$VARITUNE_WORKER`, else the one beside this program, else `hint`, else the one on PATH.
Path find_worker(const Path& hint);

/// The cores that this process may run on.
std::size_t usable_cores();

}  // namespace varitune
