// The kernels that fill and compare buffers, on a GPU and on `host` alike. They take the element
// type at run time, so one compile serves every space.
#include "buffer_kernel_types.h"
#include "short_float.h"

using namespace varitune::buffer_kernel;
using Half = varitune::ShortFloat<10>;
using Bfloat = varitune::ShortFloat<7>;
using E4m3 = varitune::ShortFloat<3>;
using E5m2 = varitune::ShortFloat<2>;

namespace {

// Each block takes one stretch of [0, count): coalesced on a GPU, and sequential on a CPU.
template <typename Visit>
__device__ void for_each_index(u64 count, Visit visit) {
  const unsigned threads = blockDim.x;  // which takes a call to read on a CPU
  const u64 stretch = (count / gridDim.x / threads + 1) * threads;
  const u64 begin = blockIdx.x * stretch;
  const u64 end = begin + stretch < count ? begin + stretch : count;
#pragma unroll 1
  for (u64 i = begin + threadIdx.x; i < end; i += threads) visit(i);
}

__device__ u64 load(const Scalars& from, u64 i) {
  if (from.bytes == 1) return reinterpret_cast<const unsigned char*>(from.address)[i];
  if (from.bytes == 2) return reinterpret_cast<const unsigned short*>(from.address)[i];
  if (from.bytes == 4) return reinterpret_cast<const unsigned*>(from.address)[i];
  return reinterpret_cast<const u64*>(from.address)[i];
}

__device__ void store(const Scalars& to, u64 i, u64 bits) {
  if (to.bytes == 1) reinterpret_cast<unsigned char*>(to.address)[i] = bits;
  if (to.bytes == 2) reinterpret_cast<unsigned short*>(to.address)[i] = bits;
  if (to.bytes == 4) reinterpret_cast<unsigned*>(to.address)[i] = bits;
  if (to.bytes == 8) reinterpret_cast<u64*>(to.address)[i] = bits;
}

__device__ double to_real(const Scalars& type, u64 bits) {
  const unsigned unused = 64 - 8 * type.bytes;
  if (type.kind == Scalars::signed_integer) return static_cast<long long>(bits << unused) >> unused;
  if (type.kind < Scalars::ieee) return bits;
  if (type.bytes == 8) return __longlong_as_double(bits);
  if (type.bytes == 4) return __uint_as_float(bits);
  if (type.bytes == 1) return type.kind == Scalars::e4m3 ? E4m3::widen(bits) : E5m2::widen(bits);
  return type.kind == Scalars::bfloat ? Bfloat::widen(bits) : Half::widen(bits);
}

__device__ u64 from_real(const Scalars& type, double real) {
  if (type.kind < Scalars::ieee) return static_cast<long long>(real + (real < 0 ? -0.5 : 0.5));
  if (type.bytes == 8) return __double_as_longlong(real);
  if (type.bytes == 4) return __float_as_uint(real);
  if (type.bytes == 1) return type.kind == Scalars::e4m3 ? E4m3::round(real) : E5m2::round(real);
  return type.kind == Scalars::bfloat ? Bfloat::round(real) : Half::round(real);
}

__device__ u64 scramble(u64 x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

__device__ u64 draw(const Scalars& type, const Pattern& pattern, u64 i) {
  if (pattern.kind == Pattern::constant) return pattern.bits;
  const u64 random = scramble(pattern.seed + (i + 1) * 0x9E3779B97F4A7C15);
  if (pattern.kind == Pattern::uniform_integer) {
    return pattern.bits + (pattern.span == 0 ? random : __umul64hi(random, pattern.span));
  }
  double unit = (random >> 11) * 0x1p-53;
  if (pattern.kind == Pattern::normal) {  // Box and Muller
    const float radius = sqrtf(-2 * logf(((random >> 40) + 1) * 0x1p-24f));
    unit = radius * __cosf((random & 0xFFFFFF) * (6.2831853f * 0x1p-24f));
  }
  const double real = pattern.offset + pattern.scale * unit;
  return from_real(type, fmin(fmax(real, pattern.lowest), pattern.highest));
}

__device__ double infinity() { return __longlong_as_double(0x7FF0000000000000); }

// Saturates, so that an end of a 64-bit range survives its way through a double.
__device__ u64 from_whole(const Scalars& type, double real) {
  const bool is_signed = type.kind == Scalars::signed_integer;
  const u64 most = ~0ULL >> (64 - 8 * type.bytes + is_signed);
  real = rint(real);
  if (real >= static_cast<double>(most)) return most;
  if (real >= 0) return static_cast<u64>(real);
  return !is_signed ? 0 : -real > static_cast<double>(most) ? ~most : -static_cast<u64>(-real);
}

__device__ u64 vary(const Scalars& type, u64 usual, const Variation& how, u64 i) {
  const u64 random = scramble(how.seed + (i + 1) * 0x9E3779B97F4A7C15);
  if (how.kind == Variation::zeros) return usual * ((random & (how.every - 1)) != 0);
  const double was = to_real(type, usual);
  if (how.kind == Variation::nudge) {
    const u64 moved = random & 1 ? usual + how.every : usual - how.every;
    const bool stays = was == 0 || !(fabs(was) + fabs(to_real(type, moved)) < infinity());
    return stays ? usual : moved;
  }
  double real = how.low + (how.high - how.low) * ((random >> 11) * 0x1p-53);
  // The ends keep to the first half, or every long row would have the same extremes.
  const unsigned pick = how.kind == Variation::draw && 2 * i < type.count ? random & 31 : 31;
  if (pick < 2) real = pick == 0 ? how.low : how.high;
  if (pick == 2 && how.every == 1) real = 0;
  if (how.kind == Variation::stretch) real = how.low + how.high * was;
  if (how.kind == Variation::spikes) {
    // The places do not depend on the seed, so that those of two factors meet.
    const bool is_spike = (scramble(i + 1) & (how.every - 1)) == 0;
    const double small = real * 0x1p-8 > how.low ? real * 0x1p-8 : how.low;
    if (!is_spike) real = small < how.high ? small : how.high;
    if (i == 0 || i + 1 == type.count) real = how.high;
  }
  if (type.kind >= Scalars::ieee) return from_real(type, real);
  if (pick == 3 && how.low < 0 && how.high > 0) real = -1;
  u64 whole = from_whole(type, real);
  if (how.kind != Variation::draw) return whole;
  if (pick > 3 && fabs(real) > 0x1p53) whole ^= random & 0x7FF;  // bits that a double lacks
  return whole == 0 && how.every == 0 ? 1 : whole;
}

__device__ void vary_all(const Scalars& to, const Scalars& usual, const Variation& how) {
  for_each_index(to.count, [&](u64 i) { store(to, i, vary(to, load(usual, i), how, i)); });
}

#ifdef __VARITUNE_HOST__
// A CPU spends most of its time on telling types apart, so the commonest gets a loop of its own.
[[gnu::flatten]] void vary_floats(Scalars to, Scalars usual, Variation how) {
  vary_all({to.address, to.count, Scalars::ieee, 4}, {usual.address, usual.count, Scalars::ieee, 4},
           how);
}
#endif

__device__ double share(double error, double allowed) {
  return error <= allowed ? 0 : allowed > 0 ? error / allowed : infinity();
}

// 0 where the scalar at `i` passes, and otherwise its error as a multiple of what is allowed.
__device__ double excess(const Scalars& type, u64 got, u64 want, const Allowance& allow, u64 i) {
  if (got == want) return 0;
  const double noise = allow.noise == 0 ? 0 : reinterpret_cast<const float*>(allow.noise)[i];
  if (noise == infinity()) return 0;
  if (type.kind < Scalars::ieee) {
    // Integers are subtracted as integers, because a double cannot tell 2^63 from 2^63 + 1.
    // Flipping the sign bit turns signed order into unsigned order, with zero at that bit.
    const u64 zero = type.kind == Scalars::signed_integer ? 1ULL << (8 * type.bytes - 1) : 0;
    const auto distance = [](u64 a, u64 b) { return static_cast<double>(a > b ? a - b : b - a); };
    return share(distance(got ^ zero, want ^ zero),
                 noise + allow.abs + allow.rel * distance(want ^ zero, zero));
  }
  const double g = to_real(type, got), w = to_real(type, want);
  if (w != w && g != g) return 0;
  if (!(fabs(w) < infinity() && fabs(g) < infinity())) return infinity();
  double allowed = allow.abs + allow.rel * fabs(w);
  if (allow.before != 0) {
    const double b = to_real(type, load({allow.before, type.count, type.kind, type.bytes}, i));
    allowed = fmin(allowed, allow.change_abs + allow.rel * fabs(w - b) +
                                allow.rounding * fmax(fabs(w), fabs(b)));
  }
  return share(fabs(g - w), noise + allowed);
}

__device__ bool inside(const Box& box, u64 i) {
#pragma unroll 1
  for (int axis = 0; axis < box.rank; i /= box.extent[axis++]) {
    if (i % box.extent[axis] >= box.taken[axis]) return false;
  }
  return true;
}

// Collects a thread's faults, so that a wholly wrong buffer costs three atomics a thread.
struct Tally {
  u64 count = 0, first = 0;
  double worst = 0;

  __device__ void add(u64 i, double error = 0) {
    if (count++ == 0) first = i;
    worst = fmax(worst, error);
  }
  __device__ void report(Finding* finding) const {
    if (count == 0) return;
    atomicAdd(&finding->count, count);
    atomicMin(&finding->first, first);
    // Doubles that are not negative have the order of their bits.
    atomicMax(reinterpret_cast<u64*>(&finding->worst),
              static_cast<u64>(__double_as_longlong(worst)));
  }
};

}  // namespace

extern "C" __global__ void varitune_fill(Scalars to, Pattern pattern) {
  for_each_index(to.count, [&](u64 i) { store(to, i, draw(to, pattern, i)); });
}

extern "C" __global__ void varitune_vary(Scalars to, Scalars usual, Variation how) {
#ifdef __VARITUNE_HOST__
  if (to.kind == Scalars::ieee && to.bytes == 4) return vary_floats(to, usual, how);
#endif
  vary_all(to, usual, how);
}

// Raises each scalar's noise to twice the distance of `got` from `want`.
extern "C" __global__ void varitune_add_noise(Scalars got, Scalars want, float* noise) {
  for_each_index(got.count, [&](u64 i) {
    const u64 a = load(got, i), b = load(want, i);
    const double distance = a == b ? 0 : fabs(to_real(got, a) - to_real(got, b));
    noise[i] =
        fmax(static_cast<double>(noise[i]), distance < infinity() ? 2 * distance : infinity());
  });
}

// Counts the scalars that are NaN, or whose magnitude is above `ceiling`.
extern "C" __global__ void varitune_count_above(Scalars from, const Box* box, double ceiling,
                                                Finding* finding) {
  Tally tally;
  for_each_index(from.count, [&](u64 i) {
    if (fabs(to_real(from, load(from, i))) <= ceiling) return;
    if (box == nullptr || inside(*box, i)) tally.add(i);
  });
  tally.report(finding);
}

// Equal bits always pass, so only the 16-byte words that differ are taken apart.
extern "C" __global__ void varitune_compare(Scalars got, Scalars want, const Box* box,
                                            Allowance allow, Finding* finding) {
  const u64 per_word = 16 / got.bytes;
  const bool is_aligned = (u64(got.address) | u64(want.address)) % 16 == 0;
  const u64 whole_words = is_aligned ? got.count / per_word : 0;
  Tally tally;
  for_each_index((got.count + per_word - 1) / per_word, [&](u64 word) {
    if (word < whole_words) {
      const ulonglong2 a = reinterpret_cast<const ulonglong2*>(got.address)[word];
      const ulonglong2 b = reinterpret_cast<const ulonglong2*>(want.address)[word];
      if (a.x == b.x && a.y == b.y) return;
    }
    const u64 begin = word * per_word;
    const u64 end = begin + per_word < got.count ? begin + per_word : got.count;
#pragma unroll 1
    for (u64 i = begin; i < end; ++i) {
      const double error = excess(got, load(got, i), load(want, i), allow, i);
      if (error != 0 && (box == nullptr || inside(*box, i))) tally.add(i, error);
    }
  });
  tally.report(finding);
}

// Takes one sample from each of `count` stretches: a scalar that has moved from `before`, or from
// zero, by less than `ceiling`. Each stretch is searched, so that a sparse output gives samples
// too. A `ceiling` of 0 takes any scalar.
extern "C" __global__ void varitune_sample(Scalars right, Scalars before, const Box* box,
                                           double ceiling, u64 count, Sample* samples) {
  const u64 stretch = (right.count + count - 1) / count;
  for_each_index(count, [&](u64 slot) {
    samples[slot] = {infinity() - infinity(), 0};
    const u64 start = scramble(slot) % stretch;
#pragma unroll 1
    for (u64 step = start; step < start + stretch; ++step) {
      const u64 i = slot * stretch + (step < stretch ? step : step - stretch);
      if (i >= right.count) continue;
      const Sample sample{to_real(right, load(right, i)),
                          before.address == 0 ? 0 : to_real(before, load(before, i))};
      const double size = fabs(sample.right - sample.before);
      if ((ceiling == 0 || (size > 0 && size < ceiling)) && (box == nullptr || inside(*box, i))) {
        samples[slot] = sample;
        break;
      }
    }
  });
}

// Unlike the driver's copy, this is an ordinary kernel within a graph. It reads in a way that lets
// L2 give up the source first.
extern "C" __global__ void varitune_copy(char* to, const char* from, u64 size) {
  const u64 words = size / 16;
  const u64 threads = static_cast<u64>(gridDim.x) * blockDim.x;
  const u64 thread = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 4
  for (u64 i = thread; i < words; i += threads) {
    reinterpret_cast<uint4*>(to)[i] = __ldcs(reinterpret_cast<const uint4*>(from) + i);
  }
  for (u64 i = 16 * words + thread; i < size; i += threads) to[i] = from[i];
}

// Finds bytes other than `poison` in the margins of a buffer. Indices count through both margins.
extern "C" __global__ void varitune_check_margins(const unsigned char* start, u64 before, u64 size,
                                                  u64 after, unsigned poison, Finding* finding) {
  Tally tally;
  for_each_index(before + after, [&](u64 i) {
    if (start[i < before ? i : i + size] != poison) tally.add(i);
  });
  tally.report(finding);
}

// Adds a hash of `size` bytes to `finding->count`. They start at a multiple of 16.
extern "C" __global__ void varitune_checksum(const ulonglong2* words, u64 size, Finding* finding) {
  u64 sum = 0;
  for_each_index(size / 16, [&](u64 i) { sum += scramble(words[i].x + scramble(words[i].y + i)); });
  const auto* rest = reinterpret_cast<const unsigned char*>(words + size / 16);
  for_each_index(size % 16, [&](u64 i) { sum += scramble(rest[i] + 256 * (i + 1)); });
  // An atomic from every thread would take several times as long as the reading.
  for (unsigned step = min(blockDim.x, 32U) / 2; step > 0; step /= 2)
    sum += __shfl_down_sync(~0U, sum, step);
  if (threadIdx.x % 32 == 0 && sum != 0) atomicAdd(&finding->count, sum);
}

// Fills the caches with `words`, which are all zero. Reading leaves no dirty lines behind, whose
// write-back the next kernel would pay for.
extern "C" __global__ void varitune_sweep(uint4* words, u64 count) {
  for_each_index(count, [&](u64 i) {
    const uint4 word = words[i];
    if (word.x | word.y | word.z | word.w) words[0].x = 0;
  });
}
