// Arrays and streams of any library, without a copy.
#pragma once

#include <varitune/kernel.hpp>

#include "binding.hpp"

namespace varitune::python {

/// An array as its library has handed it over.
struct LentArray {
  Array array;
  nb::object owner;              // has to outlive the launch; null where the array itself does
  std::optional<Stream> stream;  // on which it becomes ready, where the array itself names one
};

/// What the binding needs of an array library. varitune._libraries describes each.
class ArrayLibrary {
 public:
  /// Null where the object is no array.
  static const ArrayLibrary* of(nb::handle object);

  explicit ArrayLibrary(nb::object described, nb::handle type);

  /// These throw InputError with a cause that reads on from the argument's name.
  /// The array's shape takes over the memory of `room`.
  LentArray read(nb::handle array, Shape room = {}) const;
  void refuse_lazy_view(nb::handle array, ElementType type) const;

  /// Whether the library may record what is done to its arrays, and so miss a plain launch. Only
  /// then are the next two asked.
  bool can_record() const { return !is_tracing_.is_none(); }
  bool is_tracing() const;
  bool records_gradient_of(nb::handle array) const;

  /// Whether `empty_like` gives an array that a launch can write.
  bool can_allocate() const { return can_allocate_; }
  nb::object empty_like(nb::handle array) const { return empty_like_(array); }

  /// Tells the library that a kernel has written the array behind its back.
  void note_written(nb::handle array) const;
  Stream current_stream(int device) const;
  /// What the library is set to ask of its operations.
  Determinism determinism() const;
  /// Whether the library works on streams that it does not name, so that a launch has to be over
  /// before it gets its arrays back.
  bool hides_streams() const { return hides_streams_; }
  /// Whether memory that it lends while a graph is captured stays with that graph.
  bool has_graph_memory() const { return has_graph_memory_; }
  const nb::object& described() const { return described_; }

 private:
  struct ExchangeApi;

  nb::object described_, export_, current_stream_, is_negated_, is_conjugated_, note_written_,
      is_deterministic_, is_tracing_, gradient_flag_, has_gradients_on_, empty_like_;
  std::string refusal_;
  bool is_immutable_, hides_streams_, has_graph_memory_, can_allocate_;
  const ExchangeApi* exchange_ = nullptr;
};

}  // namespace varitune::python
