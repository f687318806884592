// The fused steps of a transformer, forward and backward. A block of BLOCK threads works on a row.

// Combines one value from each thread of the block, and gives all of them the result.
template <typename Combine>
__device__ float across_block(float value, Combine combine) {
  __shared__ float warps[BLOCK / 32];
  for (int step = 16; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, step));
  __syncthreads();  // an earlier call may still be reading `warps`
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = warps[0];
  for (int warp = 1; warp < BLOCK / 32; ++warp) value = combine(value, warps[warp]);
  return value;
}

template <typename Term>
__device__ float row_sum(int width, Term term) {
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += BLOCK) sum += term(i);
  return across_block(sum, [](float a, float b) { return a + b; });
}

__device__ float inverse_rms(const float* row, int width) {
  return rsqrtf(row_sum(width, [&](int i) { return row[i] * row[i]; }) / width + 1e-5f);
}

__global__ void rms_norm(const float* x, const float* weight, float* out, int width) {
  const size_t start = size_t(blockIdx.x) * width;
  const float scale = inverse_rms(x + start, width);
  for (int i = threadIdx.x; i < width; i += BLOCK)
    out[start + i] = x[start + i] * scale * weight[i];
}

// `d_weights` gets each row's share of the weight's gradient, so that no atomics are needed.
__global__ void rms_norm_backward(const float* x, const float* weight, const float* d_out,
                                  float* d_x, float* d_weights, int width) {
  const size_t start = size_t(blockIdx.x) * width;
  x += start, d_out += start, d_x += start, d_weights += start;
  const float scale = inverse_rms(x, width);
  const float along_x = row_sum(width, [&](int i) { return d_out[i] * weight[i] * x[i]; }) / width;
  for (int i = threadIdx.x; i < width; i += BLOCK) {
    d_x[i] = scale * (d_out[i] * weight[i] - x[i] * along_x * scale * scale);
    d_weights[i] = d_out[i] * x[i] * scale;
  }
}

// Turns each pair of a token's features by an angle that grows with its position. A `direction` of
// -1 turns them back, which is also the gradient.
__global__ void rotary(const float* x, float* out, int length, int heads, int pairs,
                       float direction) {
  const size_t start = (size_t(blockIdx.y) * length + blockIdx.x) * heads * pairs;
  for (int i = threadIdx.x; i < heads * pairs; i += BLOCK) {
    const float angle = direction * blockIdx.x * powf(10000, -float(i % pairs) / pairs);
    const size_t at = 2 * (start + i);
    const float a = x[at], b = x[at + 1], sine = sinf(angle), cosine = cosf(angle);
    out[at] = a * cosine - b * sine;
    out[at + 1] = a * sine + b * cosine;
  }
}

struct Softmax {
  float greatest, sum;

  __device__ Softmax(const float* logits, int classes) {
    float own = -INFINITY;
    for (int i = threadIdx.x; i < classes; i += BLOCK) own = fmaxf(own, logits[i]);
    greatest = across_block(own, [](float a, float b) { return fmaxf(a, b); });
    sum = row_sum(classes, [&](int i) { return expf(logits[i] - greatest); });
  }
};

__global__ void cross_entropy(const float* logits, const long* targets, float* loss, int classes) {
  logits += size_t(blockIdx.x) * classes;
  const Softmax softmax(logits, classes);
  if (threadIdx.x == 0)
    loss[blockIdx.x] = softmax.greatest - logits[targets[blockIdx.x]] + logf(softmax.sum);
}

__global__ void cross_entropy_backward(const float* logits, const long* targets,
                                       const float* d_loss, float* d_logits, int classes) {
  const size_t start = size_t(blockIdx.x) * classes;
  const Softmax softmax(logits + start, classes);
  for (int i = threadIdx.x; i < classes; i += BLOCK) {
    const float share = expf(logits[start + i] - softmax.greatest) / softmax.sum;
    d_logits[start + i] = d_loss[blockIdx.x] * (share - (i == targets[blockIdx.x]));
  }
}
