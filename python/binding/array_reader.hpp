// Arrays and streams of any library, without a copy.
#pragma once

#include <varitune/kernel.hpp>

#include "binding.hpp"

namespace varitune::python {

/// What the binding needs of an array library. varitune._libraries describes each.
class ArrayLibrary {
 public:
  /// Null where the object is no array.
  static const ArrayLibrary* of(nb::handle object);

  explicit ArrayLibrary(nb::object described, nb::handle type);

  /// Throws InputError with a cause that reads on from the argument's name.
  Array read(nb::handle array) const;
  Stream current_stream(int device) const;
  const nb::object& described() const { return described_; }

 private:
  struct ExchangeApi;

  nb::object described_, export_, current_stream_;
  const ExchangeApi* exchange_ = nullptr;
};

}  // namespace varitune::python
