#include "tools/arrays/strided_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/support/text.hpp"

namespace varitune {

bool is_name_of_stride(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name.starts_with("ld") || name.find("stride") != name.npos ||
         name.find("pitch") != name.npos;
}

bool is_name_of_stride_of(const std::string& name, const std::string& array) {
  return is_name_of_stride(name) &&
         (name == "ld" + array || ('_' + name + '_').find('_' + array + '_') != name.npos);
}

std::string StridedView::span() const {
  std::string sum = "1", any_elements = "1";
  for (std::size_t i = 0; i < extents.size(); ++i) {
    sum += fmt::format(" + (({}) - 1) * ({})", extents[i], strides[i]);
    any_elements += ", " + extents[i];
  }
  return fmt::format("({}) * min({})", sum, any_elements);
}

std::vector<std::string> StridedView::constraints(const Array& array) const {
  std::vector<std::size_t> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return array.stride(i); });
  std::vector<std::string> all;
  std::string reach = "1";  // of the dimensions so far
  for (const std::size_t i : order) {
    all.push_back(fmt::format("({}) <= 1 or ({}) >= {}", extents[i], strides[i], reach));
    reach += fmt::format(" + (({}) - 1) * ({})", extents[i], strides[i]);
  }
  return all;
}

std::vector<std::string> name_strides(const Array& array, const std::vector<std::string>& extents,
                                      const Problem& numbers) {
  if (extents.size() != array.shape.size()) return {};  // check_view says so
  std::vector<std::string> strides(extents.size());
  std::string dense = "1";
  std::int64_t step = 1;
  for (std::size_t i = strides.size(); i-- > 0;) {
    if (array.stride(i) == step || array.shape[i] == 1) {
      strides[i] = dense;
    } else {
      step = array.stride(i);
      for (const auto& [name, value] : numbers) {
        if (is_name_of_stride(name) && value == step && strides[i].empty()) strides[i] = name;
      }
    }
    if (strides[i].empty()) {
      throw InputError(fmt::format(
          "is not contiguous, and no argument is named as its stride of {}. Pass a contiguous "
          "copy, or say in `strides` which arguments give them",
          step));
    }
    dense = strides[i] == "1" ? extents[i] : fmt::format("({}) * ({})", extents[i], strides[i]);
    step *= static_cast<std::int64_t>(array.shape[i]);
  }
  return strides;
}

void check_view(const StridedView& view, const Array& array, const Problem& problem,
                bool is_written) {
  const std::size_t rank = array.shape.size();
  if (view.extents.size() != rank || view.strides.size() != rank) {
    throw InputError(
        fmt::format("has {}, and `{}` gives it {}", plural(rank, "dimension"),
                    view.extents.size() != rank ? "shapes" : "strides",
                    (view.extents.size() != rank ? view.extents : view.strides).size()));
  }
  const Scope scope{problem};
  for (std::size_t i = 0; i < rank; ++i) {
    const Value extent = Expression(view.extents[i], "has an extent in `shapes`").evaluate(scope);
    if (extent != array.shape[i]) {
      throw InputError(fmt::format("has the extent {} in dimension {}, and `{}` is {}",
                                   array.shape[i], i, view.extents[i], extent.text()));
    }
    const Value stride = Expression(view.strides[i], "has a stride in `strides`").evaluate(scope);
    if (array.shape[i] < 2 || element_count(array.shape) == 0) continue;
    if (array.stride(i) < 0) throw InputError("has a negative stride");
    if (stride != array.stride(i)) {
      throw InputError(fmt::format("has the stride {} in dimension {}, and `{}` is {}",
                                   array.stride(i), i, view.strides[i], stride.text()));
    }
  }
  for (const std::string& apart :
       is_written ? view.constraints(array) : std::vector<std::string>{}) {
    if (!Expression(apart, "is a view").holds(scope))
      throw InputError("is written, and has elements that share memory");
  }
}

Array flattened(const Array& array) {
  Array flat = array;
  flat.shape = {array.bytes() / array.type.size()};
  flat.strides.clear();
  return flat;
}

}  // namespace varitune
