// The parts of a space with their expressions evaluated: what Instance puts variants together from.
#pragma once

#include <varitune/error.hpp>

#include "core/variant/variant.hpp"

namespace varitune {

/// Calls `action`, and puts `place` ahead of the message of an InputError from it.
template <typename Action>
auto at_place(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what());
  }
}

/// An expression may give several extents, as `file_shape` does.
Shape evaluate_shape(std::span<const Expression> extents, const Scope& scope);

/// The position of an argument that `place` refers to.
std::size_t argument_position(const Space& space, const std::string& name,
                              const std::string& place);

/// Just the name, kind and role.
Argument declared_argument(const Space& space, std::size_t position);

Argument evaluate_argument(const Space& space, std::size_t position, const Scope& scope,
                           bool present);

/// A scalar that a step passes, or a struct holds, without its being one of the space's arguments.
Argument evaluate_operand(const Space& space, const spec::Operand& operand, const Scope& scope,
                          bool present = true);

/// A configuration's launch, scratch memory and tensor maps alone, which takes no sources or data.
Variant outline_variant(const Space& space, const Scope& scope);

/// Adds a step whose `when` holds to the variant, with its entry and its own scalars.
void add_step(Variant& variant, const Space& space, const spec::Step& step, const Scope& scope,
              std::optional<std::uint64_t> seed);

}  // namespace varitune
