// What compiled kernels and the host device know of each other. Both sides include this file.
#pragma once

namespace varitune_host {

using u32 = unsigned;
using u64 = unsigned long long;

constexpr u32 warp_size = 32;

struct Index {
  u32 x, y, z;
};

/// A place in the user's source.
struct Site {
  const char* file;
  int line;
};

enum class Wait : u32 {
  barrier,  // for every live thread of the block
  warp,     // for the live lanes of a mask
  active,   // for whichever lanes come to the same place
  turn,     // for nothing: it lets the others run
};

/// What the threads that waited together brought. It holds until the reader waits again.
struct Meeting {
  u64 values[warp_size];  // by lane
  u32 lanes;              // those that took part
  u32 votes;              // at a barrier: how many came with a value other than zero
};

enum class Failure : u32 { trap, assertion, misaligned };

/// The block that a processor core is running.
struct Block {
  u32 rank;       // the running thread's
  u32 next, end;  // the threads that Kernel::run is to start
  const Index* indices;
  const Meeting* (*wait)(Wait kind, u32 mask, u64 value, Site site);
  /// Does not return.
  void (*fail)(Failure failure, const char* detail, Site site);
};

/// A module's thread-local storage, in the order of its addresses. Each guard is `guard_bytes`.
///
///   indices, Block | guard | static shared memory | dynamic shared memory | guard
struct Storage {
  Block* block;
  Index *block_index, *block_size, *grid_size;
  char *static_shared, *dynamic_shared;
};

#define VARITUNE_GUARD_BYTES 131072
constexpr u64 guard_bytes = VARITUNE_GUARD_BYTES;

struct Kernel {
  void (*run)(const void* const* arguments);
  u64 parameter_count;
  const u64* parameter_sizes;
};

/// What is known of a kernel only once it is compiled.
struct KernelFacts {
  u64 static_shared_bytes;
  u64 uses_shared;
  u64 launch_bound;  // 0: none
};

struct Variable {
  const volatile void* address;
  u64 size;
};

/// Four channels of 32 bits, as a texture unit returns them.
struct Texel {
  u32 channels[4];
};

/// A cudaTextureObject_t or a cudaSurfaceObject_t points to one of these.
struct Sampler {
  Texel (*fetch)(const Sampler* self, int index);
  Texel (*sample)(const Sampler* self, float x, float y, float z, int dimensions);
  /// Of a surface, with `x` in bytes. Null outside it, unless that is to be clamped.
  void* (*address)(const Sampler* self, int x, int y, int z, int size, bool clamp);
};

}  // namespace varitune_host
