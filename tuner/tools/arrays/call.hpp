// A call of a kernel with arrays and numbers, as a dynamic language makes it.
#pragma once

#include <optional>
#include <variant>

#include "core/variant/bundle.hpp"
#include "core/variant/launch_plan.hpp"

namespace varitune {

/// A GPU's index, or this.
constexpr int on_host = -1;

struct Array {
  Address address = 0;
  ElementType type;
  Shape shape;
  int device = on_host;
  std::vector<std::int64_t> strides;  // in elements; empty where it is contiguous in C's order
  bool read_only = false;

  /// Takes strides in elements, and keeps them only where they leave gaps or change the order.
  void set_strides(std::span<const std::int64_t> given);
  std::int64_t stride(std::size_t dimension) const;
  /// From its first element to the end of its last, where no stride is negative.
  std::uint64_t bytes() const;
};

/// Nothing, an array, a number, or the lanes of a vector.
using Given = std::variant<std::monostate, Array, Value, std::vector<Value>>;

/// One thing that the caller passes.
struct Slot {
  std::string name;
  bool is_array = false;
  std::size_t argument = 0;          // of the space
  std::optional<std::size_t> field;  // of that argument, where it is a struct
  bool is_written = false;
  bool gives_problem = false;  // a number that some problem value may follow from
  bool is_updated = false;     // it is read as well as written
};

/// What every call of one kernel takes.
struct CallForm {
  std::string title;  // for messages
  std::vector<Slot> slots;

  /// The slot of a buffer or a scalar, or of a struct's field.
  std::optional<std::size_t> find(std::size_t argument,
                                  std::optional<std::size_t> field = {}) const;
  [[noreturn]] void refuse(std::size_t slot, const std::string& cause) const;
};

/// Whether a call has to give the same bits each time that it gets the same arguments.
enum class Determinism { any, preferred, required };

struct Call {
  std::vector<Given> given;  // by slot
  Problem problem;           // what the caller states, ahead of what is inferred
  bool in_graph = false;     // whether a CUDA graph captures it; only `bind` needs to know
  /// False where a search cannot read the arrays, as in a compiled program or while one is traced.
  bool has_values = true;
  Determinism determinism = Determinism::any;

  const Array* array(std::size_t slot) const { return std::get_if<Array>(&given[slot]); }
  const Value* number(std::size_t slot) const { return std::get_if<Value>(&given[slot]); }
};

/// The arguments of the space that Kernel::launch takes, in order.
std::vector<std::size_t> launch_arguments(const std::shared_ptr<const Bundle>& bundle);

/// Those arguments, with a struct's fields in its place, and with each buffer once: a texture's is
/// passed, and the texture made from it.
CallForm form_of_launch(const Space& space, const std::vector<std::size_t>& arguments);

/// The expressions that give a slot's number in tuning.
const std::vector<Expression>& number_expressions(const Space& space, const Slot& slot);

}  // namespace varitune
