// The input of region_centroid, and its definition written out.
#include "../common.cuh"

// A disc of random size and place in each of the first `regions` cells of a grid. An image that is
// too small for that many gets as many as it has cells.
__global__ void generate_discs(int* labels, int width, int height, int regions, u32 seed) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const int columns = clamp_to(int(sqrtf(float(regions) * width / height) + 0.5f), 1, width);
  const int rows = clamp_to((regions + columns - 1) / columns, 1, height);
  const int cell_width = width / columns, cell_height = height / rows;
  const int column = x / cell_width, row = y / cell_height, cell = row * columns + column;

  const int largest = (min(cell_width, cell_height) - 1) / 2;
  const int radius = largest - random_bits(seed, 3 * cell) % (largest / 3 + 1);
  const auto centre = [&](int index, int size, int draw) {
    return index * size + radius + int(random_bits(seed, 3 * cell + draw) % (size - 2 * radius));
  };
  const int cx = centre(column, cell_width, 1), cy = centre(row, cell_height, 2);
  const long long dx = x - cx, dy = y - cy;
  const bool inside = column < columns && row < rows && cell < regions &&
                      dx * dx + dy * dy <= (long long)radius * radius;
  labels[y * width + x] = inside ? (cy - radius) * width + cx : -1;
}

__global__ void list_regions(const int* labels, u64* list, int* count, int width, int height,
                             int capacity) {
  const int i = grid_x();
  if (i >= width * height || labels[i] != i) return;
  const int k = atomicAdd(count, 1);
  if (k < capacity) list[k] = i;
}

__global__ void order_regions(const u64* list, const int* count, u64* table, int capacity) {
  const int k = grid_x(), listed = min(*count, capacity);
  if (k >= listed) return;
  int rank = 0;
  for (int other = 0; other < listed; ++other) rank += list[other] < list[k];
  table[4 * rank] = list[k];
  table[4 * rank + 1] = table[4 * rank + 2] = table[4 * rank + 3] = 0;
}

__global__ void sum_regions(const int* labels, const int* count, u64* table, int width, int height,
                            int capacity) {
  const int i = grid_x();
  if (i >= width * height || labels[i] < 0) return;
  int low = 0, high = min(*count, capacity) - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (table[4 * middle] < u64(labels[i])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  atomicAdd(&table[4 * low + 1], u64(1));
  atomicAdd(&table[4 * low + 2], u64(i % width));
  atomicAdd(&table[4 * low + 3], u64(i / width));
}
