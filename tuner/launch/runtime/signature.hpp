// What the application has to provide for a launch: arguments, and problem values.
#pragma once

#include <varitune/kernel.hpp>

#include "core/store/needs.hpp"
#include "core/variant/variant.hpp"

namespace varitune {

/// The arguments that the caller passes. They are the same for every configuration of a space.
class Signature {
 public:
  Signature(const Space& space, const Variant& variant);

  /// Where an argument of the variant is in the caller's list, if it is.
  std::optional<std::size_t> position(std::size_t argument) const;

  /// The arguments of the variant that the caller passes, in order.
  std::vector<std::size_t> arguments() const;

  /// Throws InputError where the count, a size or a kind is wrong. Otherwise allocates nothing.
  void check(std::span<const KernelArgument> given) const;

  /// The name of a buffer whose pointer lacks the wide alignment, if any. It checks as `check`
  /// does.
  std::optional<std::string_view> misaligned(std::span<const KernelArgument> given) const;

  /// One of the caller's buffers, and where its address lies among the arguments.
  struct BufferPlace {
    std::size_t position, offset, argument;
    std::string name;
    bool is_written, may_need_alignment;

    std::uint64_t address_in(std::span<const KernelArgument> given) const;
  };
  const std::vector<BufferPlace>& buffers() const { return buffers_; }
  /// Whether a problem has every value that their shapes read.
  bool knows_sizes(const Problem& problem) const;

  /// The sizes of a launch's buffers, by argument. Where they are not `known`, only buffers that
  /// start at one address are seen to overlap.
  struct Sizes {
    std::span<const std::size_t> bytes;
    bool known;
  };
  // `given` has passed `check` for these two.
  LaunchFacts facts(std::span<const KernelArgument> given, Sizes sizes) const;
  /// Whether its scalars and overlaps are as a variant needs them. It is quick for separate
  /// buffers.
  bool meets(const Needs& needs, std::span<const KernelArgument> given, Sizes sizes) const;

 private:
  struct ScalarPlace {
    std::size_t position;
    FreeScalar scalar;

    Value value_in(std::span<const KernelArgument> given) const;
  };
  struct Expected {
    std::size_t argument;
    std::string name, type;
    std::size_t size;
    KernelArgument::Kind kind;
  };

  LaunchFacts overlaps(std::span<const KernelArgument> given, Sizes sizes) const;
  static Expected expect(std::size_t index, const Argument& argument);
  [[noreturn]] void throw_wrong_count(std::size_t count) const;
  [[noreturn]] void throw_wrong_type(std::size_t position, const KernelArgument& given) const;

  std::string file_;
  std::vector<Expected> expected_;
  std::vector<BufferPlace> buffers_;
  std::vector<ScalarPlace> scalars_;
  std::vector<std::string> shape_values_;  // the problem values that the buffers' shapes read
};

/// The problem values that the variant's code, launch or scratch memory depends on.
std::vector<std::string> launch_values(const Space& space, const Variant& variant);
/// Throws InputError where `given` leaves one of those out.
void require_launch_values(const Space& space, const Variant& variant, const Problem& given);

}  // namespace varitune
