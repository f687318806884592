#pragma once

#include <map>

#include "measure/trial/buffer_kernels.hpp"

namespace varitune {

/// The buffers that all variants of one problem share, by argument position.
///
/// Each input has an untouched original beside the memory that kernels get. Buffers may have
/// further copies for the launches of a batch: `inout` data so that each launch starts from the
/// original, and under a cold L2 all of them, so that no launch finds what another has left.
class Buffers {
 public:
  using Originals = std::map<std::size_t, std::shared_ptr<const Memory>>;

  /// Throws InputError where they cannot fit the device.
  Buffers(Device& device, const Instance& instance);
  /// With a program's own arrays as the originals of some inputs. Kernels read the `in` ones where
  /// they lie, so only a kernel that is known not to write them may run.
  Buffers(Device& device, const Instance& instance, const std::map<std::size_t, Address>& lent);

  Device& device() const { return device_; }
  /// Whether the device has room for the originals and right outputs of two sets of inputs.
  bool fits_two_sets() const { return fits_two_sets_; }
  const Argument& argument(std::size_t position) const { return arguments_[position]; }
  /// The positions that have memory here: the present buffers other than scratch.
  const std::vector<std::size_t>& positions() const { return positions_; }

  const Memory& memory(std::size_t position, std::size_t copy = 0) const;
  View view(std::size_t position, std::size_t copy = 0) const;
  std::size_t copies(std::size_t position) const { return slots_[position].size(); }
  bool has_originals() const { return originals_ != nullptr; }
  Address original(std::size_t position) const { return originals_->at(position)->address; }
  /// That of a texture or surface argument over one of these buffers.
  Texture& texture(const Argument& argument, std::size_t copy);

  /// Takes the inputs as they are now for their originals, unless they have lent ones.
  std::shared_ptr<const Originals> keep_originals();
  /// Turns to other inputs. Null lets go of the present ones.
  void use(std::shared_ptr<const Originals> originals);
  void refresh_textures();
  /// Moves the buffers to addresses that are aligned just to their elements, and not all alike.
  /// Returns the positions of those for which that may matter.
  std::vector<std::size_t> misalign(const Space& space);
  /// Moves one of those to so many elements past an aligned address.
  void shift(std::size_t position, std::size_t elements);
  /// Lets other memory stand in for the first copy of a buffer, or with null, its own again. It
  /// copies nothing, and textures go on reading the buffer's own.
  void redirect(std::size_t position, const Memory* memory);
  /// Puts one input back as it was.
  void restore(std::size_t position, std::size_t copy = 0);
  /// Whether an `in` buffer is known to equal its original, without a look at either.
  bool is_untouched(std::size_t position, std::size_t copy) const;
  /// Puts back the first `copies` of each `inout` buffer.
  void restore_inout(std::size_t copies);

  /// How many launches, up to `wanted`, can follow each other with no restoring between them.
  std::size_t provide_copies(std::size_t wanted);
  /// Whether launches in a batch need copies at all.
  bool any_rotates() const { return rotating_bytes_ > 0; }
  /// Whether the buffers fit L2, but so many copies of the `inout` data would push them out.
  bool outgrow_cache(std::size_t copies) const;
  /// The copies that put `inout` data back. None where a texture reads it, and needs more than
  /// that, or where a lent original is not aligned.
  std::vector<CopyBytes> restoring() const;

 private:
  using Stamps = std::optional<std::pair<std::uint64_t, std::uint64_t>>;
  struct Copy {
    std::unique_ptr<Memory> memory;
    std::map<std::string, std::unique_ptr<Texture>> textures;
    const Memory* stand_in = nullptr;
    Stamps when_equal;  // its own and its original's
  };

  Stamps stamps(std::size_t position, std::size_t copy) const;
  bool rotates(std::size_t position) const;
  std::size_t copy_index(std::size_t position, std::size_t copy) const;

  Device& device_;
  std::vector<Argument> arguments_;
  std::vector<std::size_t> positions_;
  std::vector<std::vector<Copy>> slots_;
  std::shared_ptr<const Originals> originals_;
  Originals lent_;
  bool cold_;
  bool fits_two_sets_ = false;
  std::uint64_t rotating_bytes_ = 0;  // of one copy
  std::size_t most_copies_ = SIZE_MAX;
};

}  // namespace varitune
