// A configuration made concrete: what to compile, what to pass and how to launch it.
// The tuner and the run-time library both go through here, so what was timed is what runs.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "data/element_type.hpp"
#include "variant/program.hpp"

namespace varitune {

using Dim3 = std::array<std::uint64_t, 3>;

inline std::uint64_t volume(const Dim3& d) { return d[0] * d[1] * d[2]; }

struct Argument {
  /// A struct's field that holds the address of a buffer, or the handle of a texture.
  struct Pointer {
    std::size_t offset;
    std::size_t argument;
  };

  std::string name;
  ArgumentKind kind = ArgumentKind::scalar;
  bool present = true;  // false: its `when` fails, so it is not made and zeros are passed
  bool symbol = false;
  bool tuned = false;    // a scalar or struct whose value depends on a parameter
  bool is_seed = false;  // a generator's `seed`: 8 bytes, of which the kernel may take the first 4
  ElementType type;
  Bytes value;  // a scalar's or struct's bytes
  std::vector<Pointer> pointers;
  Shape shape;
  Role role = Role::in;
  std::size_t source = 0;  // the buffer that a texture reads
  TextureStyle style;

  /// A buffer's size.
  std::uint64_t bytes() const { return element_count(shape) * type.size(); }
};

struct Step {
  std::vector<std::size_t> clear;  // buffers to zero; where there are any, nothing is launched
  std::size_t entry = 0;           // in Program::entries
  std::vector<std::size_t> arguments;
  Dim3 block{1, 1, 1};
  Dim3 cluster{1, 1, 1};
  std::uint64_t shared_bytes = 0;
  bool cooperative = false;
  /// The grid, given `kernel.blocks_per_sm`. The step is skipped where it has no blocks.
  std::function<Dim3(int blocks_per_sm)> grid;
};

struct Variant {
  std::string file;  // the space's, for messages
  Program program;
  /// The space's arguments in its order, and after them the scalars that steps add. The symbols
  /// among them that are present are in `program.symbols` under their names.
  std::vector<Argument> arguments;
  std::vector<Step> steps;  // those whose `when` holds

  /// Equal for variants that launch alike, whatever their code.
  std::string launch_hash() const;
};

/// Which of the device's limits the variant is past, as far as that shows without compiling it.
std::optional<std::string> exceeded_limit(const Variant& variant, const DeviceInfo& device);

/// Throws InputError, naming the argument and the entry, where what a step passes disagrees in
/// count or size with its kernel's parameters.
void check_signature(const Variant& variant, const Step& step,
                     std::span<const std::size_t> parameter_sizes);

}  // namespace varitune
