#pragma once

#include "launch/runtime/loaded_program.hpp"
#include "launch/runtime/signature.hpp"

namespace varitune {

/// All of a launch that can change with the problem's size while its code and its steps stay.
struct Sizing {
  std::vector<cuda::ReadyLaunch::Extents> calls;
  std::vector<std::size_t> buffer_bytes;  // by argument; 0 for all but buffers
  Bytes constants;                        // the frame, before what the caller and the library add
};

/// How to lay out the bytes of every argument of a variant in one block, at each launch: what is
/// constant, what comes from the caller, and what the library provides.
class Frame {
 public:
  Frame(const Variant& variant, const Signature& signature);

  std::size_t offset(std::size_t argument) const { return offsets_[argument]; }
  std::size_t scratch_bytes(const Sizing& sizing) const;

  /// Writes as many bytes as the sizing has constants. `given` has passed the signature's check.
  void fill(std::byte* frame, const Sizing& sizing, std::span<const KernelArgument> given,
            Address scratch, ScratchPool& pool, CUstream stream) const;
  /// The sizes of the arrays of pointers in a filled frame, by their addresses.
  std::map<Address, std::size_t> lists_in(const std::byte* frame) const;

 private:
  struct FromCaller {
    std::size_t to, position;
  };
  /// An address in scratch memory, or a texture there, or without a buffer a null pointer.
  struct Provided {
    std::size_t to;
    std::size_t place = 0;  // among `scratch_`
    const arg::Buffer* buffer = nullptr;
    const arg::Texture* texture = nullptr;
  };
  struct List {
    std::size_t to;
    std::vector<std::size_t> from;  // where the frame has its buffers' addresses
  };
  /// With the latest encodings, since an application turns among a few buffers.
  struct TensorMap {
    std::size_t at = 0;
    std::mutex mutex;
    std::array<std::pair<TensorMapRequest, EncodedTensorMap>, 8> recent;
    std::size_t encodings = 0;

    void encode_in(std::byte* frame);
  };

  std::size_t scratch_offset(const Sizing& sizing, std::size_t place) const;

  std::vector<std::size_t> offsets_;
  std::vector<FromCaller> from_caller_;
  std::vector<Provided> provided_;    // last, since these also go inside the caller's structs
  std::vector<std::size_t> scratch_;  // the arguments, in their order in memory
  std::vector<List> lists_;
  std::vector<std::unique_ptr<TensorMap>> tensor_maps_;
  std::size_t alignment_;
};

/// What cudaMalloc guarantees, and so what each scratch buffer gets.
constexpr std::size_t scratch_alignment = allocation_alignment;

}  // namespace varitune
