// One stream feeds another, in two sizes, and a graph is built meanwhile.
#include <cstdio>

__constant__ float factor;

__global__ void ramp(float* out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = i % 1000 + 1;  // slow: one block
}

__global__ void scale(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = factor * in[i];
}

__global__ void accumulate(const float* in, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] += in[i];
}

__global__ void in_graph(float* out) { *out += 1; }

void launch_scale(const float* in, float* out, int count, cudaStream_t stream) {
  const int threads = 128;
  scale<<<(count + threads - 1) / threads, threads, 0, stream>>>(in, out, count);
}

int main() {
  const int n = 1 << 20;
  float *in, *out, *few;
  cudaMalloc(&in, n * sizeof(float));
  cudaMallocManaged(&out, n * sizeof(float));
  cudaMalloc(&few, 500 * sizeof(float));
  const float three = 3;
  cudaMemcpyToSymbol(factor, &three, sizeof three);
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEvent_t filled;
  cudaEventCreate(&filled);

  ramp<<<1, 32, 0, first>>>(in, n);
  cudaEventRecord(filled, first);
  cudaStreamWaitEvent(second, filled);
  launch_scale(in, out, n, second);
  launch_scale(in, few, 500, first);
  for (int i = 0; i < 3; ++i) accumulate<<<n / 256, 256, 0, second>>>(in, out, n);

  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal);
  in_graph<<<1, 1, 0, second>>>(out);
  cudaStreamEndCapture(second, &graph);
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, second);
  const bool right = cudaDeviceSynchronize() == cudaSuccess && out[0] == 7 && out[999] == 6000;
  std::puts(right ? "right" : "wrong");
}
