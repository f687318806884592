// `stage` writes scratch memory through a symbol, and `relay` reads it through a texture.
struct Staging {
  int* values;
  int factor;
};

__constant__ Staging staging;

__global__ void stage(const int* in) {
  staging.values[threadIdx.x] = staging.factor * in[threadIdx.x];
}

__global__ void relay(cudaTextureObject_t staged, int* out) {
  out[threadIdx.x] = tex1Dfetch<int>(staged, threadIdx.x);
}
