#include "../../examples/python/rows.cuh"

template <typename T>
__global__ void __launch_bounds__(LANES* ROWS) softmax(const T* x, T* out, int rows) {
  RowShare<T> row;
  row.load(x + row_start(rows));
  float top = -INFINITY, sum = 0;
  row.for_each([&](float value) { top = fmaxf(top, value); });
  top = across_row(top, [](float a, float b) { return fmaxf(a, b); });
  row.for_each([&](float& value) { sum += value = __expf(value - top); });
  const float scale = 1 / across_row(sum, [](float a, float b) { return a + b; });
  row.for_each([&](float& value) { value *= scale; });
  row.store(out + row_start(rows));
}
