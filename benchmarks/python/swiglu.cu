#include "../../examples/python/rows.cuh"

template <typename T>
__global__ void __launch_bounds__(LANES* ROWS) swiglu(const T* x, const T* gate, T* out, int rows) {
  RowShare<T> row;
  row.load(x + row_start(rows));
  row.for_each_pack([&](float* pack, int position) {
    const Pack<T> gates = read_once(gate + row_start(rows), position);
    for (int i = 0; i < Pack<T>::size; ++i) {
      const float g = gates.values[i];
      pack[i] *= __fdividef(g, 1 + __expf(-g));
    }
  });
  row.store(out + row_start(rows));
}
