#pragma once

#include "core/support/files.hpp"
#include "core/variant/variant.hpp"
#include "tools/capture/protocol.hpp"

namespace varitune::capture {

/// One launch, as the injected library left it.
struct Recording {
  struct Region {
    std::uint64_t address = 0, size = 0;
    bool changed = false, holds_pointers = false;
    std::string symbol;  // empty unless it is a variable of the kernel's module
    Path before, after;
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
};

/// Those that were finished, in the order of their launches. Where several processes recorded one
/// kernel in one shape, the first counts.
std::vector<Recording> read_recordings(const Path& folder);

}  // namespace varitune::capture
