#pragma once

#include "core/support/files.hpp"
#include "core/variant/variant.hpp"
#include "tools/injection/protocol.hpp"

namespace varitune::injection {

/// One launch, as the injected library left it.
struct Recording {
  struct Region {
    std::uint64_t address = 0, size = 0;
    bool changed = false, holds_pointers = false;
    std::string symbol;  // empty unless it is a variable of the kernel's module
    Path before, after;
    std::uint64_t allocation = 0;  // where that starts
  };

  /// A texture, a surface or a tensor map.
  struct View {
    std::string kind;  // its key in a space file
    Bytes value;
    Region region;        // its own copy, or for a tensor map just the address of one
    std::string refusal;  // why no space can have it; then the rest is empty
    ElementType type;
    Shape shape, box;
    std::string keys;  // its other keys in a space file
  };

  KernelName kernel;
  Dim3 grid{}, block{}, cluster{};
  std::uint64_t shared_bytes = 0;
  bool cooperative = false;
  std::vector<Bytes> arguments;
  std::vector<Region> regions;
  std::vector<View> views;
  std::string symbol;  // the kernel's mangled name
};

/// Those that were finished, in the order of their launches. Where several processes recorded one
/// kernel in one shape, the first counts.
std::vector<Recording> read_recordings(const Path& folder);
/// The one in a folder of its own, if it was finished.
std::optional<Recording> read_recording(const Path& folder);
/// The kernels' mangled names, each with a reason. An empty name stands for all.
std::vector<std::pair<std::string, std::string>> read_left_out(const Path& folder);

}  // namespace varitune::injection
