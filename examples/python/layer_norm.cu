#include "rows.cuh"

// out = layer_norm(x + residual) * weight + bias, with each row read and written once.
template <typename T>
__global__ void __launch_bounds__(LANES* ROWS)
    layer_norm(const T* x, const T* residual, const T* weight, const T* bias, T* out, int rows,
               float epsilon) {
  const size_t start = row_start(rows);
  RowShare<T> row;
  row.load(x + start);
  row.for_each_pack([&](float* pack, int position) {
    const Pack<T> added = read_once(residual + start, position);
    for (int i = 0; i < Pack<T>::size; ++i) pack[i] += float(added.values[i]);
  });

  float sum = 0, squares = 0;
  row.for_each([&](float value) { sum += value; });
  const float mean = across_row(sum, [](float a, float b) { return a + b; }) / COLUMNS;
  row.for_each([&](float& value) { value -= mean, squares += value * value; });
  const float variance = across_row(squares, [](float a, float b) { return a + b; }) / COLUMNS;

  const float scale = rsqrtf(variance + epsilon);
  row.for_each_pack([&](float* pack, int position) {
    const Pack<T> w = reinterpret_cast<const Pack<T>*>(weight)[position];
    const Pack<T> b = reinterpret_cast<const Pack<T>*>(bias)[position];
    for (int i = 0; i < Pack<T>::size; ++i) {
      pack[i] = pack[i] * scale * float(w.values[i]) + float(b.values[i]);
    }
  });
  row.store(out + start);
}
