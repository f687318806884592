// Built-ins against values worked out from their definitions. A GPU runs the same checks.
// Each kernel leaves in *failed the line of a check that does not hold.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define CHECK(...) \
  if (!(__VA_ARGS__)) atomicMax(failed, __LINE__)

constexpr unsigned full = 0xFFFFFFFF;

static_assert(sizeof(uchar3) == 3 && alignof(uchar4) == 4 && alignof(short4) == 8);
static_assert(sizeof(float3) == 12 && alignof(float2) == 8 && alignof(int4) == 16);
static_assert(alignof(double2) == 16 && sizeof(__half2) == 4 && alignof(__half2) == 4);

__global__ void integers(int* failed) {
  CHECK(__popc(0xF0F01) == 9 && __popcll(~0ull) == 64);
  CHECK(__clz(0) == 32 && __clz(0x10000) == 15 && __clzll(1) == 63);
  CHECK(__ffs(0) == 0 && __ffs(0x50) == 5 && __ffsll(1ll << 40) == 41);
  CHECK(__brev(0x12345678) == 0x1E6A2C48 && __brevll(6) == 3ull << 61);
  CHECK(__fns(0xAA, 0, 2) == 3 && __fns(0xAA, 6, -1) == 5 && __fns(0xAA, 2, 0) == full);
  CHECK(__mul24(0x01FFFFFF, 5) == -5 && __umul24(0x01000003, 5) == 15);
  CHECK(__mulhi(-2, 1 << 30) == -1 && __umulhi(full, full) == full - 1);
  CHECK(__umul64hi(1ull << 63, 6) == 3 && __mul64hi(-1, 1) == -1);
  CHECK(__uhadd(full, full - 1) == full - 1 && __urhadd(full, full - 1) == full &&
        __rhadd(-3, 0) == -1);
  CHECK(__sad(-3, 4, 10) == 17 && __usad(3, full, 0) == full - 3);
  CHECK(__byte_perm(0x33221100, 0x77665544, 0x5170) == 0x55117700);
  CHECK(__funnelshift_l(0xAB000000, 0x12, 40) == 0x12AB && __funnelshift_lc(7, 9, 40) == 7);
  CHECK(__funnelshift_r(0x1200, 0xAB, 40) == 0xAB000012 && __funnelshift_rc(7, 9, 40) == 9);
  CHECK(__dp4a(0xFF020304u, 0x02030405u, 1u) == 1 + 510 + 6 + 12 + 20);
  CHECK(__dp4a(make_char4(-1, 2, 3, 4), make_char4(2, 3, 4, -5), 1) == 1 - 2 + 6 + 12 - 20);
  CHECK(__dp2a_lo(0x01000002u, 0x09080403u, 0u) == 256 * 4 + 2 * 3);
  CHECK(__dp2a_hi(make_short2(-2, 300), make_char4(0, 0, 8, -1), 5) == 5 - 16 - 300);
  CHECK(min(-1, 1u) == 1 && max(-1, 1) == 1 && max(1ll << 40, 3ll) == 1ll << 40);
  CHECK(abs(-3) == 3 && abs(-(1ll << 40)) == 1ll << 40 && abs(-1.5f) == 1.5f);
}

__global__ void simd(int* failed) {
  const unsigned a = 0x80FF107F, b = 0x7F01F002;
  CHECK(__vadd4(a, b) == 0xFF000081 && __vadd2(a, b) == 0x00000081);
  CHECK(__vsub4(a, b) == 0x01FE207D && __vneg4(a) == 0x8001F081 && __vabs4(a) == 0x8001107F);
  CHECK(__vaddus4(a, b) == 0xFFFFFF81 && __vaddss4(a, b) == 0xFF00007F);
  CHECK(__vsubus4(a, b) == 0x01FE007D && __vsubss4(a, b) == 0x80FE207D);
  CHECK(__vabsss4(a) == 0x7F01107F && __vnegss2(0x80000001) == 0x7FFFFFFF);
  CHECK(__vabsdiffu4(a, b) == 0x01FEE07D && __vabsdiffs4(a, b) == 0xFF02207D);
  CHECK(__vabsdiffu2(a, b) == 0x01FEDF83 && __vsadu2(a, b) == 0x01FE + 0xDF83);
  CHECK(__vsadu4(a, b) == 1 + 0xFE + 0xE0 + 0x7D && __vsads4(a, b) == 0xFF + 2 + 0x20 + 0x7D);
  CHECK(__vavgu4(a, b) == 0x80808041 && __vhaddu4(a, b) == 0x7F808040);
  CHECK(__vminu4(a, b) == 0x7F011002 && __vmaxs4(a, b) == 0x7F01107F);
  CHECK(__vcmpgtu4(a, b) == 0xFFFF00FF && __vcmpgts4(a, b) == 0x0000FFFF);
  CHECK(__vsetltu2(a, b) == 1 && __vcmpeq4(a, 0x8000107E) == 0xFF00FF00);
}

__global__ void reals(int* failed) {
  const float nan = __int_as_float(0x7FC00000);
  CHECK(__float_as_uint(-2.0f) == 0xC0000000 && __double2hiint(1.0) == 0x3FF00000);
  CHECK(__float2int_rn(2.5f) == 2 && __float2int_rn(3.5f) == 4 && __float2int_rd(-0.5f) == -1);
  CHECK(__float2int_ru(0.1f) == 1 && __float2int_rz(1e20f) == 0x7FFFFFFF);
  CHECK(__float2uint_rn(-4.0f) == 0 && __float2int_rn(nan) == 0);
  CHECK(fminf(nan, 1) == 1 && max(nan, 2.0f) == 2 && isnan(nan) && isinf(INFINITY));
  CHECK(__saturatef(nan) == 0 && __saturatef(1.5f) == 1 && __saturatef(0.25f) == 0.25f);
  CHECK(fmaf(1 + 0x1p-12f, 1 - 0x1p-12f, -1) == -0x1p-24f);
  CHECK(sizeof(sqrt(2.0f)) == 4 && sizeof(sqrt(2.0)) == 8 && floor(-1.5f) == -2);
  CHECK(fabsf(rsqrtf(16) - 0.25f) < 1e-6f && fabsf(__expf(1) - 2.7182818f) < 1e-5f);
  CHECK(sinpif(1) == 0 && cospif(1) == -1 && fabs(pow(2.0, 10) - 1024) < 1e-9);
}

__global__ void halves(int* failed) {
  CHECK(__half_as_ushort(__float2half(1)) == 0x3C00 && __half_as_ushort(-65504.0f) == 0xFBFF);
  CHECK(__half_as_ushort(65519.0f) == 0x7BFF && __half_as_ushort(65520.0f) == 0x7C00);
  CHECK(__half_as_ushort(2049.0f) == 0x6800 && __half_as_ushort(2051.0f) == 0x6802);
  CHECK(__half_as_ushort(0x1p-25f) == 0 && __half_as_ushort(0x1.8p-24f) == 2);
  CHECK(__half2float(__ushort_as_half(1)) == 0x1p-24f && __hisnan(__ushort_as_half(0x7E00)));
  CHECK(__bfloat16_as_ushort(__float2bfloat16(257)) == 0x4380);
  CHECK(__bfloat162float(__float2bfloat16(259)) == 260);
  const __half2 sum = __hfma2(__floats2half2_rn(2, 3), __float2half2_rn(4), __float2half2_rn(0.5f));
  CHECK(__low2float(sum) == 8.5f && __high2float(sum + sum) == 25 && sum.x < sum.y);
}

// The rest run as one block of 96 threads.

__global__ void shuffles(int* failed) {
  const int t = threadIdx.x, lane = t % 32, base = t - lane;
  CHECK(__shfl_sync(full, t, 37) == base + 5);
  CHECK(__shfl_sync(full, 0.5 * t, 11, 8) == 0.5 * (t / 8 * 8 + 3));
  CHECK(__shfl_up_sync(full, t, 3) == (lane < 3 ? t : t - 3));
  CHECK(__shfl_up_sync(full, t, 3, 8) == (t % 8 < 3 ? t : t - 3));
  CHECK(__shfl_down_sync(full, t + (1ll << 40), 5, 16) == (t % 16 > 10 ? t : t + 5) + (1ll << 40));
  CHECK(__shfl_xor_sync(full, t, 21) == (t ^ 21));
  CHECK(__shfl_xor_sync(full, t, 8, 8) == (t & 8 ? t - 8 : t));
  if (lane % 2 == 0) {
    CHECK(__shfl_sync(0x55555555, t, 4) == base + 4);
  } else {
    CHECK(__shfl_sync(0xAAAAAAAA, t, 7) == base + 7);
  }
}

__global__ void votes(int* failed) {
  const int t = threadIdx.x, lane = t % 32;
  CHECK(__ballot_sync(full, lane % 4 == 1) == 0x22222222);
  CHECK(__any_sync(full, t == 40) == (t / 32 == 1));
  CHECK(__all_sync(full, t != 40) == (t / 32 != 1));
  CHECK(__match_any_sync(full, lane / 8 * (1ll << 32)) == 0xFFu << lane / 8 * 8);
  int equal;
  CHECK(__match_all_sync(full, t < 70, &equal) == (t < 64 ? full : 0) && equal == (t < 64));
  CHECK(__reduce_add_sync(full, lane) == 496);
  CHECK(__reduce_min_sync(full, lane - 9) == -9);
  CHECK(__reduce_max_sync(full, unsigned(lane - 9)) == full);
  CHECK(__reduce_or_sync(__match_any_sync(full, lane & 1), 1u << lane) == 0x55555555u
                                                                              << (lane & 1));
  CHECK(__syncthreads_count(t % 3 == 0) == 32);
  CHECK(__syncthreads_or(t == 95));
  CHECK(!__syncthreads_and(t != 95));
  if (lane >= 20) return;
  CHECK(__ballot_sync(0xFFFFF, 1) == 0xFFFFF);
  if (lane < 5) CHECK(__activemask() == 31);
}

__global__ void atomics(int* failed) {
  __shared__ int sum, low, swapped;
  __shared__ unsigned up, down, mixed;
  __shared__ unsigned long long wide;
  __shared__ float real;
  __shared__ double precise;
  const int t = threadIdx.x;
  if (t == 0) sum = low = swapped = up = down = mixed = wide = real = precise = 0;
  __syncthreads();
  atomicSub(&sum, t);
  atomicMin_block(&low, 5 - t);
  atomicInc(&up, 9);
  atomicDec(&down, 9);
  atomicXor(&mixed, 1u << t % 31);
  atomicMax(&wide, 1ull << t % 50);
  atomicAdd(&real, 0.5f);
  atomicAdd(&precise, 0x1p40 + 1);
  CHECK(__syncthreads_count(atomicCAS(&swapped, 0, 7) == 0) == 1);
  CHECK(sum == -4560 && low == -90 && up == 6 && down == 4 && mixed == 0x7FFFFFF8);
  CHECK(wide == 1ull << 49 && real == 48 && precise == 96 * 0x1p40 + 96);
}

__global__ void groups(int* failed) {
  namespace cg = cooperative_groups;
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  const int t = threadIdx.x;
  cg::sync(block);
  CHECK(block.size() == 96 && tile.thread_rank() == t % 8 && tile.meta_group_rank() == t / 8);
  CHECK(tile.shfl(t, 2) == t / 8 * 8 + 2);
  CHECK(tile.ballot(t % 8 < 3) == 7);
  CHECK(cg::reduce(tile, t, cg::plus<int>()) == t / 8 * 64 + 28);
}

__global__ void must_fail(int* failed) { CHECK(__shfl_sync(full, threadIdx.x, 0) == threadIdx.x); }
