#include <gtest/gtest.h>

#include "launch/compile/toolkit.hpp"
#include "launch/ptx/ptx.hpp"
#include "rig/on_gpu.hpp"
#include "rig/toolchain.hpp"
#include "testing/testing.hpp"

namespace varitune::ptx {
namespace {

constexpr int words = 1024, threads = 32;

/// A kernel that is right for `n` up to `most`, and that would fault or hang at `fatal`.
struct Hazard {
  const char* name;
  const char* body;
  int most, fatal;
};

constexpr std::array hazards{
    Hazard{"global_store", "out[n] = 1;", words - 1, 1 << 30},
    Hazard{"global_load", "out[x] = in[-n];", 0, 1 << 30},
    Hazard{"store_to_input", "if (n > 5) const_cast<int*>(in)[x] = 1; out[x] = 1;", 5, 6},
    Hazard{"atomic", "atomicAdd(out + n, 1);", words - 1, 1 << 30},
    Hazard{"alignment", "((int4*)out)[x] = ((const int4*)(in + n))[x];", 0, 1},
    Hazard{"shared", "__shared__ int s[64]; s[x] = s[x + 32] = x; __syncthreads(); out[x] = s[n];",
           63, 1 << 20},
    Hazard{"dynamic_shared", "extern __shared__ int s[]; s[n] = x; __syncthreads(); out[x] = s[n];",
           255, 1 << 20},
    Hazard{"local", "volatile int own[64]; own[n] = x; out[x] = own[n];", 63, 1 << 20},
    Hazard{"variable", "out[x] = table[n];", 15, 1 << 30},
    Hazard{"constant", "out[x] = weights[n];", 15, 1 << 20},
    Hazard{
        "generic",
        "__shared__ int s[64]; s[x] = x; out[x] = fetch(s, 0) + fetch(weights, 1) + fetch(in, n);",
        words - 1, 1 << 30},
    Hazard{"callers_array", "int own[64]; for (int& each : own) each = x; out[x] = fetch(own, n);",
           63, 1 << 20},
    Hazard{"parameter", "out[x] = more.words[n];", 15, 1 << 20},
    Hazard{"grid_barrier", "cooperative_groups::this_grid().sync(); out[n] = 1;", words - 1,
           1 << 30},
    Hazard{"shared_of_a_cluster", R"cu(__shared__ int s[64];
       s[x] = s[x + 32] = x;
       __syncthreads();
       out[x] = cooperative_groups::this_cluster().map_shared_rank(&s[0], 0)[n];)cu",
           63, 1 << 20},
    Hazard{"bulk_copy", R"cu(__shared__ int4 s[32];
       s[x] = {};
       __syncthreads();
       if (x == 0) asm volatile(
           "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
           "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::
           "l"(out), "r"((unsigned)__cvta_generic_to_shared(s)), "r"(16 * n) : "memory");)cu",
           32, 256},
    Hazard{"trap", "if (n > 5) __trap(); out[x] = 1;", 5, 6},
    Hazard{"assertion", "assert(n <= 5); out[x] = 1;", 5, 6},
    Hazard{"endless_loop", "for (unsigned char i = 0; i < n; ++i) ((volatile int*)out)[x] = i;",
           255, 256},
    Hazard{"asynchronous_copy", R"cu(__shared__ int4 s[32];
       asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::
           "r"((unsigned)__cvta_generic_to_shared(s + x)), "l"(in + (x ? 4L * n : -4096L)),
           "r"(x ? 16 : 0) : "memory");
       out[x] = s[x].x;)cu",
           words / 4 - 1, 1 << 28},
    Hazard{"fragment", R"cu(asm volatile(
       "wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%0], {%1,%1,%1,%1,%1,%1,%1,%1}, %2;" ::
       "l"(out), "f"(1.F), "r"(n) : "memory");)cu",
           64, 1 << 26},
};

std::string fenced_cubin(std::string_view body) {
  const bool has_groups = test::mentions(std::string(body), {"cooperative_groups"});
  const std::string source = (has_groups ? "#include <cooperative_groups.h>\n" : "") +
                             std::string(R"(
    struct More { int words[16]; };
    __device__ int table[16];
    __constant__ int weights[16];
    __device__ __noinline__ int fetch(const int* from, int at) { return from[at]; }
    extern "C" __global__ void k(int* out, const int* in, int n, const __grid_constant__ More more) {
      const int x = threadIdx.x;)") +
                             std::string(body) + "}";
  std::vector<std::string> options{"-arch=compute_90"};
  for (const Path& folder : toolkit().include_dirs) options.push_back("-I" + folder.string());
  const std::string ptx = rig::source_to_ptx(source, options);
  return rig::cubin_of(with_fence(ptx, {.ranges = 2, .threads = threads}), 90);
}

TEST(PtxFence, AssemblesAroundEachKindOfAccess) {
  for (const Hazard& hazard : hazards) {
    const std::string cubin = fenced_cubin(hazard.body);
    EXPECT_NE(cubin.find(fence_flag), cubin.npos) << hazard.name;
  }
}

TEST(PtxFence, DeclinesCodeThatItCannotSee) {
  EXPECT_THROW(fenced_cubin("*(void**)out = malloc(n);"), Declined);
}

TEST(PtxFenceGpu, TellsEachFaultAndLeavesTheContextWhole) {
  REQUIRE_GPU();
  const cuda::Driver& driver = cuda::driver();
  const auto check = [](CUresult result) { cuda::check(result, "a call of the test"); };
  if (rig::use_gpu() != 90) GTEST_SKIP() << "these kernels are for Hopper";
  cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> memory;
  constexpr std::uint64_t bytes = words * sizeof(int);
  check(driver.cuMemAlloc(memory.put(), 4 * bytes));
  CUdeviceptr out = memory.get(), in = out + 2 * bytes;

  for (const Hazard& hazard : hazards) {
    cuda::Owned<CUmodule, &cuda::Driver::cuModuleUnload> module;
    SCOPED_TRACE(hazard.name);
    CUfunction kernel = nullptr;
    CUdeviceptr flag = 0, ranges = 0;
    check(driver.cuModuleLoadData(module.put(), fenced_cubin(hazard.body).data()));
    check(driver.cuModuleGetFunction(&kernel, module.get(), "k"));
    check(driver.cuModuleGetGlobal(&flag, nullptr, module.get(), fence_flag));
    check(driver.cuModuleGetGlobal(&ranges, nullptr, module.get(), fence_ranges));
    const std::array<std::uint64_t, 6> allowed{out, bytes, bytes, in, bytes, 0};
    check(driver.cuMemcpyHtoDAsync(ranges, allowed.data(), sizeof allowed, nullptr));
    const auto strays_at = [&](int n) {
      std::array<int, 16> more{};
      std::array<void*, 4> arguments{&out, &in, &n, &more};
      std::uint32_t word = 0;
      CUlaunchAttribute together{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                 .value = {.cooperative = 1}};
      const CUlaunchConfig config{4, 1, 1, threads, 1, 1, 1024, nullptr, &together, 1};
      check(driver.cuLaunchKernelEx(&config, kernel, arguments.data(), nullptr));
      check(driver.cuMemcpyDtoHAsync(&word, flag, sizeof word, nullptr));
      check(driver.cuCtxSynchronize());
      return word != 0;
    };
    EXPECT_FALSE(strays_at(hazard.most));
    EXPECT_TRUE(strays_at(hazard.fatal));
  }
}

}  // namespace
}  // namespace varitune::ptx
