struct Job {
  const int* in;
  short sign;
  int* bins;
  int n;
};

__global__ void accumulate(Job job) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < job.n) atomicAdd(&job.bins[i % BINS], job.sign * job.in[i]);
}

__global__ void finish(const int* bins, int count, int* sum) {
  int total = 0;
  for (int i = 0; i < count; ++i) total += bins[i];
  *sum = total;
}
