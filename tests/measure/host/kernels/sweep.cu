// Every exact intrinsic on the same operands, for comparing two devices bit for bit.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// clang-format off
#define PUT(...) *out++ = make_uint2(__LINE__, __VA_ARGS__);
#define WIDTHS(name, ...) PUT(name##2(__VA_ARGS__)) PUT(name##4(__VA_ARGS__))
#define SIGNS(name) WIDTHS(name##s, a, b) WIDTHS(name##u, a, b)

__global__ void sweep(const uint4* operands, uint2* out, int stride) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned a = operands[i].x, b = operands[i].y, c = operands[i].z;
  out += i * stride;
  WIDTHS(__vabs, a) WIDTHS(__vneg, a) WIDTHS(__vabsss, a) WIDTHS(__vnegss, a)
  WIDTHS(__vadd, a, b) WIDTHS(__vsub, a, b) WIDTHS(__vhaddu, a, b)
  WIDTHS(__vaddss, a, b) WIDTHS(__vsubss, a, b) WIDTHS(__vaddus, a, b) WIDTHS(__vsubus, a, b)
  SIGNS(__vavg)
  SIGNS(__vabsdiff) SIGNS(__vsad) SIGNS(__vmin) SIGNS(__vmax)
  WIDTHS(__vcmpeq, a, b) WIDTHS(__vcmpne, a, b) WIDTHS(__vseteq, a, b) WIDTHS(__vsetne, a, b)
  SIGNS(__vcmplt) SIGNS(__vcmple) SIGNS(__vcmpgt) SIGNS(__vcmpge)
  SIGNS(__vsetlt) SIGNS(__vsetle) SIGNS(__vsetgt) SIGNS(__vsetge)
  PUT(__dp4a(a, b, c)) PUT(__dp2a_lo(a, b, c)) PUT(__dp2a_hi(a, b, c))
  const int x = a, y = b, z = c;
  PUT(__dp4a(x, y, z)) PUT(__dp2a_lo(x, y, z)) PUT(__dp2a_hi(x, y, z))
  PUT(__byte_perm(a, b, c))
  PUT(__funnelshift_l(a, b, c)) PUT(__funnelshift_r(a, b, c))
  PUT(__funnelshift_lc(a, b, c % 64)) PUT(__funnelshift_rc(a, b, c % 64))
  PUT(__mul24(x, y)) PUT(__umul24(a, b)) PUT(__mulhi(x, y)) PUT(__umulhi(a, b))
  PUT(__hadd(x, y)) PUT(__rhadd(x, y)) PUT(__uhadd(a, b)) PUT(__urhadd(a, b))
  PUT(__sad(x, y, c)) PUT(__usad(a, b, c)) PUT(__brev(a)) PUT(__clz(x)) PUT(__ffs(x))
  PUT(__fns(a, b % 32, z % 9))
  const float f = __uint_as_float(a);
  PUT(__float2int_rn(f)) PUT(__float2int_rd(f)) PUT(__float2uint_ru(f)) PUT(__float2uint_rz(f))
  PUT(__half_as_ushort(__float2half(f))) PUT(__bfloat16_as_ushort(__float2bfloat16(f)))
  const __half g = __ushort_as_half(a), h = __ushort_as_half(b);
  PUT(__half_as_ushort(g + h)) PUT(__half_as_ushort(g * h))
  PUT(__half_as_ushort(__hfma(g, h, __ushort_as_half(c))))
  const int width = 1 << blockIdx.x % 6;
  PUT(__shfl_sync(~0u, a, b % 64, width))
  PUT(__shfl_up_sync(~0u, a, b % 32, width)) PUT(__shfl_down_sync(~0u, a, b % 32, width))
  PUT(__shfl_xor_sync(~0u, a, b % 32, width))
}
// clang-format on
