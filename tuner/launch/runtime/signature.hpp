// What the application has to provide for a launch: arguments, and problem values.
#pragma once

#include <varitune/kernel.hpp>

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

 private:
  struct PointerPlace {
    std::size_t position, offset;
    std::string name;
  };
  struct Expected {
    std::size_t argument;
    std::string name, type;
    std::size_t size;
    KernelArgument::Kind kind;
  };

  static Expected expect(std::size_t index, const Argument& argument);
  [[noreturn]] void throw_wrong_count(std::size_t count) const;
  [[noreturn]] void throw_wrong_type(std::size_t position, const KernelArgument& given) const;

  std::string file_;
  std::vector<Expected> expected_;
  std::vector<PointerPlace> pointers_;
};

/// The problem values that the variant's code, launch or scratch memory depends on.
std::vector<std::string> launch_values(const Space& space, const Variant& variant);
/// Throws InputError where `given` leaves one of those out.
void require_launch_values(const Space& space, const Variant& variant, const Problem& given);

}  // namespace varitune
