// A configuration made concrete: what to compile, what to pass and how to launch it.
// A Bundle is a space with its sources, and an Instance adds a problem and a device. An Instance
// makes a Variant of each configuration, and a LaunchPlan settles its launches once it is compiled.
// The tuner and the run-time library both go through here, so what was timed is what runs.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "core/data/element_type.hpp"
#include "core/space/space.hpp"
#include "core/variant/program.hpp"
#include "core/variant/tensor_map.hpp"

namespace varitune {

using Dim3 = std::array<std::uint64_t, 3>;

constexpr int most_blocks_per_sm = 32;

inline std::uint64_t volume(const Dim3& d) { return d[0] * d[1] * d[2]; }

/// The kinds of argument, with their expressions evaluated.
namespace arg {
struct Scalar {
  ElementType type;
  bool is_seed = false;  // a generator's `seed`: 8 bytes, of which the kernel may take the first 4
};
struct Struct {
  /// A field that is no pointer.
  struct Field {
    std::size_t position;  // among all the fields
    std::size_t offset;
    ElementType type;  // of an array: with the lanes of all its elements
  };
  std::vector<Field> scalars;
};
struct Buffer {
  ElementType type;
  Shape shape;
  Role role = Role::in;

  std::uint64_t bytes() const { return element_count(shape) * type.size(); }
  bool operator==(const Buffer&) const = default;
};
struct Texture {
  std::size_t source = 0;  // the buffer that it reads
  TextureStyle style;
};
/// Its value is a TensorMapRequest.
struct TensorMap {
  std::size_t source = 0;
};
/// Its value is the address of an array that holds the buffers' addresses.
struct PointerList {
  std::vector<std::size_t> buffers;
};
}  // namespace arg

struct Argument {
  /// Where in `value` the address of a buffer, or the handle of a texture, belongs.
  struct Pointer {
    std::size_t offset;
    std::size_t argument;
  };

  std::string name;
  std::variant<arg::Scalar, arg::Struct, arg::Buffer, arg::Texture, arg::TensorMap,
               arg::PointerList>
      kind;
  bool present = true;  // false: its `when` fails, so it is not made and zeros are passed
  bool symbol = false;
  bool tuned = false;  // the library makes it, as it does a value that depends on a parameter
  /// The bytes that a kernel gets, with zeros where pointers belong.
  Bytes value;
  /// A struct's fields, a tensor map's buffer, or for any other handle the one to itself.
  std::vector<Pointer> pointers;

  /// Null where it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  const arg::Buffer& buffer() const { return std::get<arg::Buffer>(kind); }
  /// The buffers that a texture, a tensor map or a pointer list stands for.
  std::vector<std::size_t> sources() const;
  bool has_role(Role role) const { return as<arg::Buffer>() != nullptr && buffer().role == role; }
};

struct Step {
  std::vector<std::size_t> clear;  // buffers to zero; where there are any, nothing is launched
  std::size_t entry = 0;           // in Program::entries
  std::vector<std::size_t> arguments;
  Dim3 block{1, 1, 1};
  Dim3 cluster{1, 1, 1};
  std::uint64_t shared_bytes = 0;
  bool cooperative = false;
  bool overlap = false;  // it may start before the step before it ends
  /// The grid, given `kernel.blocks_per_sm`. The step is skipped where it has no blocks.
  std::function<Dim3(int blocks_per_sm)> grid;
  std::size_t listed = 0;  // its place among the pipeline's steps
  /// How a rewrite has laid out the author's threads. `block` and `grid` are then the new ones.
  ptx::Geometry geometry;
};

/// What a variant's rewrites take for granted of each launch.
struct Assumed {
  bool problem = false;   // that it is this very problem
  Values scalars;         // that those of the caller's have these values
  bool separate = false;  // that no written buffer overlaps another
  bool aligned = false;   // that pointers have the wide alignment
};

struct Variant {
  std::string file;  // the space's, for messages
  Program program;
  /// The space's arguments in its order, and after them the scalars that steps add. The symbols
  /// among them that are present are in `program.symbols` under their names.
  std::vector<Argument> arguments;
  std::vector<Step> steps;  // those whose `when` holds
  Assumed assumed;

  /// Whether a step or a symbol has a present argument: itself, in a struct, or through what stands
  /// for it.
  bool reaches(std::size_t argument) const;
  /// Equal for variants that launch alike, whatever their code.
  std::string launch_hash() const;
};

/// One number that the caller passes and that neither the problem nor a parameter decides, such as
/// `alpha`. The space's value for it is only an example.
struct FreeScalar {
  std::string name;              // "alpha", "view.pitch", "weights[2]"
  std::size_t argument, offset;  // where it lies, in that argument's `value`
  ElementType type;              // of one lane
  bool is_free = true;
};

/// Those of the variant's scalars and structs, lane by lane.
std::vector<FreeScalar> free_scalars(const Space& space, const Variant& variant);
/// The same, with those that the problem decides, which the caller passes too.
std::vector<FreeScalar> callers_scalars(const Space& space, const Variant& variant);

}  // namespace varitune
