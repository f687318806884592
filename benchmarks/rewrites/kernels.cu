// Kernels as people first write them, with no macro to tune. Each works on n by n floats.
#define COLUMN (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void product(float* out, const float* a, const float* b, int n) {
  const int x = COLUMN, y = ROW;
  if (x >= n || y >= n) return;
  out[y * n + x] = 0;
  for (int k = 0; k < n; ++k) out[y * n + x] += a[y * n + k] * b[k * n + x];
}

__global__ void tiled_product(float* out, const float* a, const float* b, int n) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[ROW * n + start + x];
    right[y][x] = b[(start + y) * n + COLUMN];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[ROW * n + COLUMN] = sum;
}

__global__ void sum_down_columns(float* out, const float* a, const float* b, int n) {
  const int row = COLUMN, column = ROW;
  if (row < n && column < n) out[row * n + column] = a[row * n + column] + b[row * n + column];
}

__global__ void wrapped_stencil(float* out, const float* a, const float* b, int n) {
  const int x = COLUMN, y = ROW;
  if (x >= n || y >= n) return;
  out[y * n + x] = b[y * n + x] * (a[y * n + (x + 1) % n] + a[y * n + (x + n - 1) % n] +
                                   a[(y + 1) % n * n + x] + a[(y + n - 1) % n * n + x]);
}

__global__ void transposed_sum(float* out, const float* a, const float* b, int n) {
  __shared__ float tile[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = a[(blockIdx.x * 16 + y) * n + blockIdx.y * 16 + x];
  __syncthreads();
  out[ROW * n + COLUMN] = tile[x][y] + b[ROW * n + COLUMN];
}
