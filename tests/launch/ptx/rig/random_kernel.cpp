#include "random_kernel.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

namespace varitune::ptx::rig {
namespace {

// Each thread owns four words of `out`, after 16 that all threads update with atomics. A tile is
// written and read between barriers. Threads may return early, but whole warps where they shuffle.
constexpr const char* preamble = R"(
struct Pair { unsigned low, high; };
__device__ __noinline__ Pair stir(unsigned* words, unsigned value) {
  for (unsigned i = 0; i < (value & 3); i++) words[(value + i) & 7] += value * 31 + i;
  return {words[value >> 29], value ^ 0x9e3779b9u};
}
__device__ __noinline__ unsigned count_in(unsigned* total, unsigned value) {
  atomicAdd(total, value & 255);
  return value * 7 + 1;
}
extern "C" __global__ void random(unsigned* out, const unsigned* in, int width, int height, float scale) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned* own = out + 16 + 4 * (block * threads + thread);
  unsigned a = in[x & 4095], b = in[(y * 61 + 7) & 4095], c = x * height + y, d = width;
  unsigned words[8] = {a, 1, 2, b, 4, 5, 6, 7};
  float f = (a & 1023) * 0.001f, g = (b & 1023) * 0.003f;
)";

constexpr const char* ending = R"(own[0] = a + 3 * b;
own[1] ^= c + 5 * d;
own[2] += __float_as_uint(f) ^ 3 * __float_as_uint(g);
}
)";

/// The threads that are sure to agree on having come to some place.
enum class Together { none, warp, block };

class Writer {
 public:
  Writer(Random& random, const RandomKernel& kernel) : random_(random), kernel_(kernel) {}

  std::string body() {
    std::string text;
    if (kernel_.cooperates)
      text += "__shared__ unsigned tile[256];\ntile[thread] = c;\n__syncthreads();\n";
    if (!kernel_.uses_warps && chance(kernel_.cooperates ? 25 : 80))
      text += "if (x >= width || y >= height) return;\n";
    return text + statements(3 + random_.below(4), 0, Together::block);
  }

  /// Arithmetic whose bits depend on what ptxas fuses or works out itself. The interpreter lacks
  /// it.
  std::string delicate_arithmetic() {
    std::string text;
    for (int i = 0; i < 2; ++i) {
      text += fill(pick({
          "g = __fdividef(f, 1.5f + (a & 63)) + g;",
          "f = __fdividef(g, width) - f * scale;",
          "for (int k = 0; k < height % 5; k++) f += __fdividef(g, k + 3.f) + __expf(scale * k);",
          "g += __log2f(scale + threadIdx.y + gridDim.x) + __sinf(scale);",
          R"(asm("{ .reg .f32 q; div.full.f32 q, %1, %2; sub.f32 %0, %0, q; }" : "+f"(f) : "f"(g), "f"(__uint_as_float(b >> 1 | 1)));)",
          R"(asm("{ .reg .f32 q; rcp.approx.f32 q, %1; add.f32 %0, q, %0; }" : "+f"(g) : "f"(1.f + ($e & 255)));)",
          R"(asm("{ .reg .f32 p, q; mul.f32 p, %2, %3; mul.f32 q, %0, %1; sub.f32 %0, p, q; add.f32 %1, %1, p; }" : "+f"(f), "+f"(g) : "f"(scale), "f"(y + 0.3f));)",
          R"(asm("{ .reg .b32 p, q; mul.f16x2 p, %1, %2; mul.f16x2 q, %2, %3; sub.f16x2 %0, q, p; }" : "=r"(c) : "r"(a & 0x3fff3fff), "r"(0x3c773c55 + y), "r"(b & 0x3fff3fff));)",
      }));
      text += '\n';
    }
    return text;
  }

  std::string table() {
    return fill(
        pick({"{ const unsigned table[8] = {$n, $n, 70000, $n, $n, 0, $n, $n}; "
              "$v += table[$e & 7] * table[y & 7]; }\n",
              "{ float table[2][3] = {{$n.1f, -$n.2f, 0}, {$n.3f, 1, $n.5f}}; "
              "if ($c) f += table[$e & 1][$e % 3]; }\n",
              "{ signed char table[5] = {-$n, $n, 100, -1, $n}; double other[4] = {0.1, "
              "$n, -3, 1e9}; $v += table[$e % 5]; g += other[$e & 3]; }\n"}));
  }

 private:
  bool chance(unsigned percent) { return random_.below(100) < percent; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_.below(choices.size())];
  }

  /// Fills the holes of a pattern from left to right: `$v` is a variable, `$e` an expression, `$c`
  /// a condition and `$n` a small number.
  std::string fill(std::string_view pattern) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '$') {
        text += pattern[at];
        continue;
      }
      switch (pattern[++at]) {
        case 'v': text += pick({"a", "b", "c", "d"}); break;
        case 'n': text += std::to_string(2 + random_.below(12)); break;
        case 'c': text += condition(Together::none); break;
        default: text += expression();
      }
    }
    return text;
  }

  std::string expression() {
    return fill(pick(
        {"$v", "$v", "($v + $e)", "($v * $n + $e)", "($v ^ $v >> $n)", "(unsigned)x", "(unsigned)y",
         "threadIdx.x", "threadIdx.y", "blockIdx.x", "blockIdx.y", "(gridDim.x * blockDim.y)",
         "(unsigned)width", "in[$e & 4095]", "($v % (unsigned)height)", "min($v, $e)",
         R"((blockIdx.x * (size_t)blockDim.x + threadIdx.x < (size_t)width ? $v : $nu))"}));
  }

  std::string condition(Together together) {
    // `thread >> 10` is zero, which neither the compiler nor the rewrites can rely on.
    if (together == Together::block)
      return fill(pick({"block % 2 == 0", "width > $n", "in[block + $n] & 1",
                        "in[block + (thread >> 10) + $n] & 2"}));
    if (together == Together::warp && kernel_.launch.block.x % 32 == 0)
      return fill(pick({"threadIdx.x < 32", "(threadIdx.y + block) & 1", "(x >> 5) % 3 == 1"}));
    if (together == Together::warp) return pick({"thread < 32", "thread / 32 % 2 == 1"});
    return fill(pick({"$e & 1", "$v % $n == 0", "x < width - $n", "y % 3 != 1", "$v < $e",
                      "threadIdx.x < $n", "f > g", "threadIdx.y == 0"}));
  }

  std::string statements(std::uint64_t count, int depth, Together together) {
    std::string text;
    while (count-- > 0) text += statement(depth, together) + "\n";
    return text;
  }

  std::string nested(int depth, Together together) {
    return " {\n" + statements(1 + random_.below(2), depth + 1, together) + "}";
  }

  std::string control(int depth, Together together) {
    const auto inner = std::min(together, static_cast<Together>(random_.below(3)));
    std::string text;
    if (chance(50)) {
      text = "if (" + condition(inner) + ")";
      text += nested(depth, inner);
      return chance(40) ? text + " else" + nested(depth, inner) : text;
    }
    text = inner == Together::none
               ? fill(pick({"for (unsigned i = $e & 3; i > 0; i--)",
                            "for (int i = x; i < 2 * width; i += gridDim.x * blockDim.x)"}))
               : pick({"for (int i = 0; i < height % 3 + 1; i++)",
                       "for (unsigned i = thread; i < 2 * threads; i += threads)"});
    text = "#pragma unroll 1\n" + text + fill(" {\n$v += i;\n");
    if (inner == Together::none && chance(30)) text += fill("if ($c) break;\n");
    return text + nested(depth, inner) + "}";
  }

  std::string statement(int depth, Together together) {
    if (depth < 2 && chance(35)) return control(depth, together);
    if (kernel_.cooperates && together == Together::block && chance(40))
      return fill(
          pick({"tile[thread] = $e; __syncthreads(); $v += tile[$e % threads]; __syncthreads();",
                "if ($c) tile[thread] += $e; __syncthreads(); $v ^= tile[threadIdx.y] + "
                "tile[threadIdx.x]; __syncthreads();",
                "atomicAdd(&tile[$e % 8], $v); __syncthreads(); $v += tile[$n]; __syncthreads();",
                "tile[thread] = $e; __syncthreads(); $v += tile[threadIdx.x * 8 % threads] + "
                "tile[(threadIdx.x & 3) * 16 + $n]; __syncthreads();",
                "$v += __syncthreads_count($c);", "$v += __syncthreads_or($v % 97 == 0);",
                "$v += __syncthreads_and($v % 97 != 0);"}));
    if (kernel_.uses_warps && together != Together::none && chance(50))
      return fill(
          pick({"$v += __shfl_xor_sync(~0u, $v, $n);", "$v ^= __shfl_sync(~0u, $v, $e & 31);",
                "$v += __shfl_down_sync(~0u, $v, $n);", "$v += __ballot_sync(~0u, $c);",
                "$v += __any_sync(~0u, $v % 50 == 0); __syncwarp();"}));
    if (chance(7) && (!kernel_.uses_warps || together != Together::none)) {
      if (!kernel_.uses_warps) return fill("if ($e % 5 == 0) return;");
      return "if (" + condition(Together::warp) + ") return;";
    }
    return fill(pick({
        "$v = $e + $e;",
        "own[3] += $e;",
        "$v += in[x & 2047] + in[(y & 255) * 4] * in[(y & 255) * 4 + 1];",
        "$v ^= ((const unsigned char*)in)[x] + ((const short*)in)[y + $n] / (width | 1);",
        "$v += ((int)$v >> width % 40 % 32) + (int)$v % (height + $n);",
        "words[$e & 7] += $e; $v ^= words[$e & 7];",
        "{ Pair pair = stir(words, $e); $v += pair.low; $v ^= pair.high; }",
        "$v += count_in(out + 8, $e);",
        "atomicAdd(out + ($e & 3), $e);",
        "atomicMax(out + 4, $e); atomicAdd(out + 5, 1);",
        "$v += atomicXor(own + 3, $e);",
        "for (int k = 0; k < height % 7; k++) own[1] += in[($v + k) & 4095] * in[(y + k) & 4095];",
        R"(switch ($e % 6) { case 0: a += 3; break; case 1: b *= 5; case 2: c ^= d; break; case 4: own[3] += d; break; default: d += in[c & 4095]; })",
        "$v += (((unsigned long long)$v << $n) + $e) / (width + 1ull);",
        R"(asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, 0;" : "+r"(a), "+r"(d) : "r"($e));)",
        R"(asm("{ .reg .pred p; setp.lt.u32 p, %1, %2; @p add.u32 %0, %0, 9; }" : "+r"(b) : "r"($e), "r"($e));)",
        "f = f * scale + ($e & 255) * 0.01f;",
        "g = g * scale - ($e & 255) * 0.01f;",
        "f = ((y & 7) + 0.3f) * scale - f;",
        "{ float product = g * scale; f = product - f; if ($c) g = product + 0.7f; }",
        "g = g / (1.5f + fabsf(f)) - scale * ($e & 63);",
    }));
  }

  Random& random_;
  const RandomKernel& kernel_;
};

template <typename T>
Constant constant_of(std::size_t parameter, T value) {
  return {{parameter, 0, sizeof value}, std::bit_cast<std::uint32_t>(value)};
}

}  // namespace

RandomKernel random_kernel(std::uint64_t seed, bool small) {
  constexpr std::array<Extent, 5> odd_blocks{{{24, 3}, {7, 3, 2}, {96}, {33, 2}, {8, 8}}};
  constexpr std::array<Extent, 4> even_blocks{{{16, 8}, {12, 6}, {8, 4, 2}, {64}}};
  constexpr std::array<Extent, 4> whole_warps{{{64, 2}, {128}, {32, 4}, {16, 8}}};
  Random random(seed);
  const auto pick = [&](const auto& choices) { return choices[random.below(choices.size())]; };
  const auto up_to = [&](std::uint32_t most) {
    return static_cast<std::uint32_t>(1 + random.below(most));
  };
  RandomKernel kernel{.cooperates = seed % 5 >= 2,
                      .uses_warps = seed % 5 == 4 || seed % 10 == 3 || seed % 20 == 11};
  Extent &block = kernel.launch.block, &grid = kernel.launch.grid;
  block = kernel.uses_warps   ? pick(whole_warps)
          : kernel.cooperates ? pick(even_blocks)
                              : pick(odd_blocks);
  grid = small ? pick(std::array{Extent{2, 1}, Extent{1, 2}})
               : Extent{2 + up_to(9), up_to(5), up_to(2)};
  kernel.width = static_cast<std::int32_t>(grid.x * block.x - up_to(block.x - 1));
  kernel.height =
      static_cast<std::int32_t>(grid.y * block.y - (block.y > 1 ? up_to(block.y - 1) : 0));
  kernel.scale = static_cast<float>(0.3 + 0.6 * random.unit());
  kernel.output_words =
      16 + std::size_t{4} * grid.x * grid.y * grid.z * block.x * block.y * block.z;
  Writer writer(random, kernel);
  std::string body = writer.body();
  kernel.has_table = !small && seed % 3 == 0 && body.find("words") == std::string::npos;
  if (kernel.has_table) body += writer.table();
  if (!small && seed % 3 == 1) body += writer.delicate_arithmetic();
  kernel.source = preamble + body + ending;
  return kernel;
}

std::vector<std::uint32_t> random_words(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<std::uint32_t> words(count);
  for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random.next());
  return words;
}

Options random_options(const RandomKernel& kernel, Random& random) {
  const auto chance = [&](unsigned percent) { return random.below(100) < percent; };
  const auto pick = [&](std::initializer_list<std::uint32_t> choices) {
    return choices.begin()[random.below(choices.size())];
  };
  Options options;
  Geometry& geometry = options.geometry;
  do {
    geometry = {.swap = chance(kernel.uses_warps ? 5 : 30),
                .coarsen_x = pick({1, 1, 2, 2, 3, 4}),
                .coarsen_y = pick({1, 1, 2, 2, 3}),
                .adjacent_x = chance(kernel.uses_warps ? 10 : 40),
                .adjacent_y = chance(40)};
    if (chance(kernel.cooperates ? 2 : 80)) {
      geometry.block_x = kernel.uses_warps ? pick({20, 32, 64, 96}) : pick({1, 8, 20, 32, 48, 64});
      geometry.block_y = pick({1, 2, 3, 4});
    } else if (chance(30)) {
      geometry.turns = pick({2, 3, 16});
    }
  } while (!rewritten_launch(kernel.launch, geometry));
  if (chance(25)) options.constants.push_back(constant_of(2, kernel.width));
  if (chance(25)) options.constants.push_back(constant_of(3, kernel.height));
  if (chance(25)) options.constants.push_back(constant_of(4, kernel.scale));
  if (chance(20)) options.fixed_grid = kernel.launch.grid;
  options.separate = chance(30);
  if (chance(30)) options.aligned = {{0, 0, 8}, {1, 0, 8}};
  if (chance(10)) options.unroll = pick({1, 2, 4});
  if (kernel.cooperates && chance(25)) options.pad = pick({4, 16});
  if (chance(20)) options.load_hint = static_cast<LoadHint>(pick({1, 2, 3, 4}));
  if (chance(20)) options.store_hint = static_cast<StoreHint>(pick({1, 2}));
  if (chance(20)) options.resident_blocks = pick({1, 4});
  options.tables = kernel.has_table && chance(70);
  return options;
}

std::string describe(const Options& options) {
  const Geometry& geometry = options.geometry;
  std::string text;
  const auto note = [&](bool applies, const std::string& words) {
    if (applies) text += (text.empty() ? "" : ", ") + words;
  };
  note(geometry.swap, "swapped");
  note(geometry.remaps(), fmt::format("block {}x{}", geometry.block_x, geometry.block_y));
  note(geometry.coarsen_x * geometry.coarsen_y > 1,
       fmt::format("copies {}x{}", geometry.coarsen_x, geometry.coarsen_y));
  note(geometry.turns > 1, fmt::format("{} turns", geometry.turns));
  note(geometry.adjacent_x, "adjacent in x");
  note(geometry.adjacent_y, "adjacent in y");
  for (const Constant& constant : options.constants) {
    note(true, fmt::format("constant {}", constant.field.parameter));
  }
  note(options.fixed_grid.has_value(), "fixed grid");
  note(options.tables, "tables");
  note(options.separate, "separate");
  note(!options.aligned.empty(), "aligned");
  note(options.unroll > 0, fmt::format("unroll {}", options.unroll));
  note(options.pad > 0, fmt::format("pad {}", options.pad));
  note(options.load_hint != LoadHint::none,
       fmt::format("load hint {}", static_cast<int>(options.load_hint)));
  note(options.store_hint != StoreHint::none,
       fmt::format("store hint {}", static_cast<int>(options.store_hint)));
  note(options.resident_blocks > 0, fmt::format("{} resident", options.resident_blocks));
  return text.empty() ? "unchanged" : text;
}

}  // namespace varitune::ptx::rig
