#include "tools/arrays/extent_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/space/language/tokens.hpp"

namespace varitune {

std::vector<std::string> named_extents(const std::string& array, const Shape& shape,
                                       Problem& sizes) {
  std::vector<std::string> names;
  const auto size_equal_to = [&](std::uint64_t count) {
    std::string found;
    for (const auto& [name, value] : sizes) {
      if (value.is_integer() && value == count && std::ranges::count(names, name) == 0)
        found = name;
    }
    return found;
  };
  const Problem given = sizes;
  bool is_after_size = false;
  for (std::size_t end = shape.size(); end > 0;) {
    std::string name;
    std::size_t start = end;
    for (std::uint64_t count = 1; name.empty() && start > 0;)
      name = size_equal_to(count *= shape[--start]);
    // A batch of one folds into the size after it, as a larger batch does.
    if (name.empty() && is_after_size &&
        element_count(Shape(shape.data(), shape.data() + end)) == 1)
      break;
    is_after_size = !name.empty();
    if (name.empty()) {
      // As where a kernel takes the count of elements, and the width for some table.
      const std::string whole = size_equal_to(element_count(shape));
      if (given.find(whole)) {
        sizes = given;
        return {whole};
      }
      start = end - 1;
      name = fmt::format("{}_dim{}", array, start);
      sizes.set(name, shape[start]);
    }
    names.insert(names.begin(), name);
    end = start;
  }
  return names;
}

bool take_extents(const std::vector<std::string>& names, const Shape& shape, Problem& sizes) {
  Shape left = shape;
  // The order of the sizes is part of a draft's kind, and a guess adds the last extent first.
  for (std::size_t i = names.size(); i-- > 0;) {
    if (left.empty()) return false;
    const Value* size = sizes.find(names[i]);
    std::uint64_t count = 1;
    do {
      count *= left.back();
      left.pop_back();
    } while (!left.empty() && (i == 0 || (size && *size != count)));
    if (size && *size != count) return false;
    if (!size) sizes.set(names[i], count);
  }
  return left.empty();
}

bool take_view(const StridedView& view, const Array& array, bool is_written, Problem& sizes) {
  for (std::size_t i = 0; i < std::min(view.extents.size(), array.shape.size()); ++i) {
    if (language::is_identifier(view.extents[i]) && !sizes.find(view.extents[i]))
      sizes.set(view.extents[i], array.shape[i]);
  }
  try {
    check_view(view, array, sizes, is_written);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace varitune
