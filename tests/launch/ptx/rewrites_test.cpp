// What each rewrite does and assumes, and that it declines where its conditions fail.
#include "launch/ptx/ptx.hpp"
#include "rig/toolchain.hpp"
#include "testing/testing.hpp"

namespace varitune::ptx {
namespace {

constexpr Field out{0, 0, 8}, in{1, 0, 8};
const Options two_copies{.geometry = {.coarsen_x = 2}};
const Options remapped{.geometry = {.block_x = 32, .block_y = 4}};

std::string ptx_of(const std::string& body, const std::string& before = "") {
  return rig::source_to_ptx(before + R"(
extern "C" __global__ void k(float* out, const float* in, int n, int* flags, float** table) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
)" + body + "}");
}

/// A rewrite that has to succeed, and to assemble.
Rewritten accepted(const std::string& ptx, const Options& options, Extent block = {64, 4}) {
  Rewritten result = rewrite(ptx, "k", block, options);
  EXPECT_EQ(result.declined, "");
  if (result) rig::cubin_of(result.ptx);
  return result;
}

/// The same, through the wrapper.
Rewritten optimised(const std::string& ptx, const Options& options, Extent block = {64, 4}) {
  Rewritten result = rewrite(ptx, "k", block, options, rewriting_target(80));
  EXPECT_EQ(result.declined, "");
  if (result) rig::cubin_of(result.ptx);
  return result;
}

testing::AssertionResult declines(const std::string& ptx, const Options& options,
                                  const std::string& reason, Extent block = {64, 4}) {
  return test::mentions(rewrite(ptx, "k", block, options).declined, {reason});
}

std::size_t count_of(const std::string& part, const std::string& text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(PtxGeometry, GivesTheNewLaunch) {
  const Launch author{{10, 3, 2}, {16, 8, 1}};
  EXPECT_EQ(rewritten_launch(author, {}), author);
  EXPECT_EQ(rewritten_launch(author, {.swap = true, .coarsen_y = 4}), (Launch{{10, 3, 2}, {8, 4}}));
  EXPECT_EQ(rewritten_launch(author, {false, 32, 2, 2, 5}), (Launch{{3, 3, 2}, {32, 2}}));
  EXPECT_EQ(rewritten_launch(author, {true, 32, 2}), (Launch{{1, 80, 2}, {32, 2}}));
  EXPECT_EQ(rewritten_launch(author, {.turns = 4}), (Launch{{3, 3, 2}, {16, 8}}));
  EXPECT_FALSE(rewritten_launch(author, {.block_x = 32, .block_y = 1, .turns = 4}));
  EXPECT_FALSE(rewritten_launch(author, {.coarsen_x = 3}));
  EXPECT_FALSE(rewritten_launch(author, {false, 64, 32}));
  EXPECT_FALSE(rewritten_launch(author, {false, 64, 0}));
  EXPECT_FALSE(rewritten_launch({{70'000}, {1}}, {true, 32, 1})) << "grid.y is limited";
  EXPECT_FALSE(rewritten_launch({{1U << 23}, {256}}, {false, 32, 1})) << "an index has 31 bits";
}

TEST(PtxFacts, DescribeAProduct) {
  const Facts found =
      facts(ptx_of("for (int i = 0; i < n; i++) out[x * n + y] += in[i * n + y] * bias;",
                   "__device__ float bias;"),
            "k");
  EXPECT_EQ(found.obstacle, "");
  EXPECT_TRUE(found.loops && found.thread_index.y && found.block_size.x && found.stores());
  EXPECT_FALSE(found.needs_whole_blocks() || found.warp_operations || found.atomics ||
               found.calls || found.grid_size.x || found.thread_index.z || found.local_memory ||
               found.stores_elsewhere);
  EXPECT_EQ(found.loaded, (std::vector{out, in}));
  EXPECT_EQ(found.stored, std::vector{out});
  EXPECT_EQ(found.scalars, (std::vector{Field{2, 0, 4}}));
  EXPECT_EQ(found.variables, std::vector<std::string>{"bias"});
  EXPECT_EQ(found.parameter_bytes, (std::vector<std::size_t>{8, 8, 4, 8, 8}));
  EXPECT_EQ(found.along_x.contiguous, 0);
  EXPECT_GT(found.along_x.scattered, 0.3);
  EXPECT_GT(found.along_y.contiguous, 0.6);
  EXPECT_EQ(found.along_y.scattered, 0);
}

TEST(PtxFacts, LookIntoCallsAndSeeAKernelThatStoresNothing) {
  const Facts found = facts(ptx_of("work(n);", R"(
    __device__ __noinline__ void work(int n) {
      __shared__ int total;
      atomicAdd(&total, __shfl_sync(~0u, n, threadIdx.z));
      __syncthreads();
    })"),
                            "k");
  EXPECT_TRUE(found.calls && found.barriers && found.shared_memory && found.warp_operations &&
              found.atomics && found.thread_index.z);
  EXPECT_FALSE(found.stores());
}

TEST(PtxGuards, StandBeforeEachComputedWriteToASharedOrLocalArray) {
  const std::string ptx = ptx_of(R"(
    __shared__ float fixed[8];
    extern __shared__ float dynamic[];
    volatile float own[64];
    fixed[flags[x]] = in[x], dynamic[flags[y]] = in[y];
    own[flags[n]] = 1;
    __syncthreads();
    out[x] = fixed[n] + dynamic[0];)");
  const std::string guarded = with_guarded_arrays(ptx, {"k"}).value();
  EXPECT_EQ(count_of("trap", guarded), 3);
  EXPECT_EQ(count_of("%dynamic_smem_size", guarded), 1);
  rig::cubin_of(guarded);
  EXPECT_FALSE(with_guarded_arrays(ptx_of("out[flags[x]] = 1;"), {"k"}));
}

TEST(PtxRewrites, GatherAWarpAroundBarriersOnlyWhereItsLanesMayPart) {
  const std::string body = "out[x] = 1; __syncthreads(); out[x] += in[x];";
  const std::string parting = accepted(ptx_of("if (flags[x]) return;" + body), two_copies).ptx;
  EXPECT_EQ(count_of("barrier.sync", parting), 2);
  EXPECT_EQ(count_of("bar.warp.sync", parting), 4);
  EXPECT_EQ(count_of("bar.warp.sync", accepted(ptx_of(body), two_copies).ptx), 0);
}

TEST(PtxRewrites, DeclineWhatTheyDoNotKnow) {
  const Options bounded{.resident_blocks = 1};
  EXPECT_TRUE(declines(ptx_of("out[x] = clock64();"), bounded, "%clock64"));
  EXPECT_TRUE(declines(ptx_of("out[x] = __activemask();"), two_copies, "instruction activemask"));
  EXPECT_TRUE(declines(ptx_of("table[x] = (float*)malloc(n);"), two_copies, "calls malloc"));
  EXPECT_TRUE(declines(ptx_of("((void (*)())table[x])();"), two_copies, "through a pointer"));
}

TEST(PtxRewrites, DeclineKernelsThatWaitForOtherThreads) {
  for (const char* body :
       {"while (atomicCAS(flags, 0, 1) != 0); *out += 1; __threadfence(); atomicExch(flags, 0);",
        "while (atomicCAS(flags, x, x + 1) != x);",
        "while (((volatile int*)flags)[blockIdx.x - 1] == 0); out[x] = 1;",
        "while (flags[0] < n) __threadfence();", "while (!ready(flags));",
        R"(__shared__ int seen;
           do {
             __syncthreads();
             if (threadIdx.x == 0) seen = atomicAdd(flags, 0);
             __syncthreads();
           } while (seen < n);)"}) {
    const std::string ptx =
        ptx_of(body, "__device__ __noinline__ bool ready(volatile int* flag) { return *flag; }");
    EXPECT_TRUE(declines(ptx, two_copies, "may wait for other threads")) << body;
  }
}

TEST(PtxRewrites, AcceptRetriesAndTheLastBlock) {
  accepted(ptx_of(R"(int old = *flags, expected;
                     do old = atomicCAS(flags, expected = old, old * 3 + x); while (old != expected);)"),
           two_copies);
  accepted(ptx_of(R"(__threadfence();
                     if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(flags, 1) == n)) return;
                     for (int i = threadIdx.x; i < n; i += 64) out[x] += ((volatile float*)in)[i];)"),
           two_copies);
}

TEST(PtxRemap, AppendsTheGridAndReadsTheIndexDirectly) {
  const Rewritten result = accepted(ptx_of("out[y * n + x] = 1;"), remapped, {24, 3});
  EXPECT_EQ(result.assumptions.block, (Extent{24, 3}));
  EXPECT_FALSE(result.assumptions.grid);
  EXPECT_EQ(facts(result.ptx, "k").parameter_bytes,
            (std::vector<std::size_t>{8, 8, 4, 8, 8, 4, 4}));
  EXPECT_EQ(count_of("mad.lo.s32", result.ptx), 1U) << "only y * n + x is left";
  EXPECT_EQ(count_of(".reqntid 32, 4, 1", result.ptx), 1U);
}

TEST(PtxRemap, KeepsTogetherWhatWorksTogether) {
  EXPECT_TRUE(declines(ptx_of("out[x] = 1; __syncthreads();"), remapped, "barriers"));
  EXPECT_TRUE(
      declines(ptx_of("__shared__ int s; flags[x] = atomicAdd(&s, 1);"), remapped, "shared"));
  const std::string shuffle = ptx_of("out[x] = __shfl_xor_sync(~0u, in[x], 1);");
  accepted(shuffle, remapped);
  EXPECT_TRUE(declines(shuffle, remapped, "their warps", {16, 4}));
  EXPECT_TRUE(declines(shuffle, {.geometry = {.block_x = 16, .block_y = 4}}, "their warps"));
  for (const Geometry& geometry : {Geometry{.swap = true}, Geometry{.coarsen_x = 4},
                                   Geometry{.coarsen_x = 2, .adjacent_x = true}}) {
    EXPECT_TRUE(declines(shuffle, {geometry}, "break up"));
  }
  EXPECT_TRUE(declines(ptx_of(R"(__shared__ volatile float s[65];
                                 s[threadIdx.x] = in[x]; out[x] = s[threadIdx.x + 1];)"),
                       {.geometry = {.swap = true}}, "break up"));
  EXPECT_TRUE(declines(ptx_of(R"(asm volatile("bar.sync 1, 64;");)"), two_copies, "named"));
  EXPECT_TRUE(declines(
      ptx_of("out[x] = seed();", "__device__ __noinline__ int seed() { return threadIdx.x; }"),
      remapped, "reads %tid itself"));
}

TEST(PtxCoarsen, SharesWhatTheCopiesHaveInCommon) {
  const std::string ptx = ptx_of(R"(float sum = 0;
    _Pragma("unroll 1") for (int i = 0; i < n; i++) sum += in[y * n + i] * in[i * n + x];
    __syncthreads();
    atomicAdd(flags, 1);
    out[y * n + x] = sum;)");
  const std::string text = accepted(ptx, {.geometry = {.coarsen_x = 2, .coarsen_y = 4}}).ptx;
  EXPECT_EQ(count_of("ld.global", text), 2U + 4U);
  EXPECT_EQ(count_of("fma.rn", text), 8U);
  EXPECT_EQ(count_of("bar.sync", text), 1U);
  EXPECT_EQ(count_of("atom.", text) + count_of("\tred.", text), 8U);
  EXPECT_TRUE(declines(ptx, {.geometry = {.coarsen_x = 3}}, "do not divide"));
}

TEST(PtxCoarsen, NeedsWholeWarpsToReachAShuffle) {
  const std::string shuffle = " out[x] = __shfl_down_sync(~0u, in[x], 1);";
  accepted(ptx_of("if (threadIdx.x < 32)" + shuffle), two_copies);
  EXPECT_TRUE(declines(ptx_of("if (x < n)" + shuffle), two_copies, "lanes of a warp may part"));
  EXPECT_TRUE(declines(ptx_of("if (threadIdx.x < 40)" + shuffle), two_copies, "may part"));
}

TEST(PtxCoarsen, LetsCopiesTakeTurnsAfterAnEarlyReturn) {
  const std::string start = "if (x >= n) return; out[x] = 1;";
  const std::string text =
      accepted(ptx_of(start + "__syncthreads(); out[x + n] = 2;"), two_copies).ptx;
  EXPECT_EQ(count_of("barrier.sync", text), 2U);
  EXPECT_EQ(count_of("bar.sync", text), 0U);
  EXPECT_TRUE(
      declines(ptx_of(start + "flags[x] = __syncthreads_or(y);"), two_copies, "also votes"));
}

TEST(PtxCoarsen, FollowsAnIndexedBranch) {
  accepted(ptx_of(R"(int value;
    asm("{ to: .branchtargets a, b; brx.idx %1, to; a: mov.u32 %0, 5; bra c; b: mov.u32 %0, 7; c: }"
        : "=r"(value) : "r"(x & 1));
    flags[x] = value;)"),
           two_copies);
}

TEST(PtxReadOnly, MarksOnlyBuffersThatNothingStoresTo) {
  const Options options{.separate = true};
  const Rewritten result = accepted(ptx_of("out[x] += in[x] + table[y][x];"), options);
  EXPECT_EQ(count_of("ld.global.nc", result.ptx), 2U) << "in[x] and table[y]";
  EXPECT_EQ(result.assumptions.separate,
            (std::vector{SeparatePair{out, in}, SeparatePair{out, {4, 0, 8}}}));
  EXPECT_TRUE(declines(ptx_of("table[y][x] = in[x];"), options, "any buffer may change"));
  EXPECT_EQ(count_of(".nc", accepted(ptx_of("(n ? out : (float*)in)[x] = in[y];"), options).ptx),
            0U);
  EXPECT_TRUE(declines(ptx_of("out[x] = ((volatile float*)in)[x];"), options, "reads no buffer"));
  EXPECT_TRUE(declines(ptx_of("put(out + x, in[x]);",
                              "__device__ __noinline__ void put(float* p, float v) { *p = v; }"),
                       options, "any buffer may change"));
}

TEST(PtxSums, LeaveTheLoopOnlyWhereNothingElseSeesThem) {
  const Options options{.separate = true};
  const std::string loop = "_Pragma(\"unroll 1\") for (int i = 0; i < n; i++) ";
  const Rewritten result = accepted(ptx_of(loop + "out[x] += in[i];"), options);
  EXPECT_EQ(result.assumptions.separate, (std::vector{SeparatePair{out, in}}));
  EXPECT_EQ(count_of("\tst.global", result.ptx), 0U) << "what is left has a guard";
  for (const char* body : {"out[x] += out[i];", "out[x] += table[i][x];", "out[i] += in[x];",
                           "{ out[x] += in[i]; __syncthreads(); }"}) {
    EXPECT_EQ(count_of(" st.global", rewrite(ptx_of(loop + body), "k", {64, 4}, options).ptx), 0U)
        << body;
  }
}

TEST(PtxConstants, ReplaceOnlyWhatTheKernelReads) {
  const std::string ptx = rig::source_to_ptx(R"(
    struct Settings { int unused; signed char step; float scale; };
    extern "C" __global__ void k(float* out, Settings s) { out[gridDim.x + s.step] = s.scale; })");
  const Constant step{{1, 4, 1}, 0xfe};
  const Rewritten result =
      accepted(ptx, {.constants = {{{1, 0, 4}, 5}, step}, .fixed_grid = Extent{7}});
  EXPECT_EQ(result.assumptions.equal, std::vector{step});
  EXPECT_EQ(result.assumptions.grid, Extent{7});
  EXPECT_EQ(count_of("0xfffffffe", result.ptx), 1U);
  EXPECT_EQ(facts(result.ptx, "k").scalars, (std::vector{Field{1, 8, 4}}));
  EXPECT_TRUE(declines(ptx, {.constants = {{{1, 10, 4}, 0}}}, "no 4 bytes at offset 10"));
}

TEST(PtxHintsAndBounds, NeedTheirHardware) {
  const std::string ptx = ptx_of("((float2*)out)[x] = ((float2*)in)[x]; __stcg(flags, 1);");
  const Options hints{.load_hint = LoadHint::prefetch_256, .store_hint = StoreHint::streaming};
  const std::string text = accepted(ptx, hints).ptx;
  EXPECT_EQ(count_of("ld.global.L2::256B.v2", text), 1U);
  EXPECT_EQ(count_of(".cs.", text), 1U);
  std::string older = ptx;
  EXPECT_TRUE(declines(older.replace(older.find("sm_80"), 5, "sm_75"), hints, "sm_80 or later"));
  EXPECT_EQ(count_of(".minnctapersm 8", accepted(ptx, {.resident_blocks = 8}).ptx), 1U);
  EXPECT_TRUE(declines(ptx, {.resident_blocks = 9}, "9 blocks of 256 threads"));
}

TEST(PtxRounding, IsPinnedAsPtxasWouldChoose) {
  struct Case {
    const char* code;
    std::size_t fused;
  };
  for (const auto& [code, fused] : {
           Case{"mul.f32 m, a, b; sub.f32 x, c, m;", 1},
           Case{"mul.f32 m, a, b; neg.f32 n, m; add.f32 x, n, c; add.f32 y, m, d;", 2},
           Case{"mul.f32 m, a, b; mul.f32 n, c, d; sub.f32 x, n, m;", 1},
           Case{"mul.f32 y, a, b; add.f32 x, y, c;", 0},
           Case{"mul.f32 m, a, b; add.rn.f32 x, m, c;", 0},
           Case{"mul.f32 m, a, b; again: add.f32 x, x, m; setp.lt.f32 p, x, d; @p bra again;", 0},
           Case{"mul.f32 m, a, 0f3C23D70A; again: add.f32 x, x, m; setp.lt.f32 p, x, d; @p bra "
                "again;",
                1},
           Case{"mul.f32 m, a, b; mul.f32 n, c, d; sub.f32 x, m, n; add.f32 y, m, d;", 1},
           Case{"mul.f32 m, a, b; mul.f32 n, c, d; sub.f32 x, m, n; add.f32 y, n, m;", 2},
           Case{"mul.f32 x, a, 0f3C23D70A; setp.lt.f32 p, c, d; @p bra on; neg.f32 y, y; on: "
                "add.f32 x, x, c;",
                1},
           Case{"mul.f32 x, a, 0f3C23D70A; setp.lt.f32 p, c, d; @p bra on; neg.f32 x, y; on: "
                "add.f32 x, x, c;",
                0},
           Case{"mul.f32 m, a, b; neg.ftz.f32 n, m; add.f32 x, n, c;", 0},
           Case{".reg .b16 h<2>; mov.b32 {h0, h1}, b; mov.b32 n, {h1, h0}; mul.f32 m, a, n; again: "
                "add.f32 x, x, m; setp.lt.f32 p, x, d; @p bra again;",
                0},
           Case{"mul.ftz.f32 m, a, b; add.f32 x, m, c;", 0},
           Case{"mul.f32 m, a, b; setp.lt.f32 p, x, d; @p add.f32 x, m, c;", 1},
           Case{"div.approx.ftz.f32 m, a, b; add.ftz.f32 x, m, c;", 1},
           Case{"div.approx.ftz.f32 y, a, b; add.ftz.f32 x, y, c;", 0},
           Case{"rcp.approx.f32 m, a; add.f32 x, m, c;", 1},
           Case{".reg .b16 h<4>; mov.b32 {h0, h1}, a; mul.f16 h2, h0, h1; sub.f16 h3, h0, h2; "
                "mov.b32 x, {h3, h3};",
                1},
       }) {
    const std::string ptx = std::string(R"(.version 8.0
      .target sm_80
      .address_size 64
      .entry k(.param .u64 out) { .reg .f32 a, b, c, d, m, n, x, y; .reg .b64 at; .reg .pred p;
        ld.param.u64 at, [out]; ld.global.v4.f32 {a, b, c, d}, [at]; ld.global.v2.f32 {x, y}, [at+16];)") +
                            code + "st.global.v2.f32 [at], {x, y}; ret; }";
    const Rewritten result = accepted(ptx, {});
    EXPECT_EQ(count_of("fma.rn", result.ptx), fused) << code;
    for (const char* open_choice : {"mul.f", "add.f", "sub.f"})
      EXPECT_EQ(count_of(open_choice, result.ptx), 0U) << code;
  }
}

TEST(PtxRounding, AnApproximationOfAConstantStaysOnTheGpu) {
  const Options fixed{.constants = {{{2, 0, 4}, 7}}};
  const std::string of_constant = ptx_of("out[x] = __fdividef(in[x], n);");
  EXPECT_EQ(count_of("%nsmid", optimised(of_constant, fixed).ptx), 1U);
  const std::string of_either = ptx_of("out[x] = __log2f(n == 7 ? 3.3f : in[x]);");
  EXPECT_EQ(count_of("%nsmid", optimised(of_either, fixed).ptx), 1U);
  EXPECT_EQ(count_of("%nsmid", optimised(ptx_of("out[x] = __fdividef(n, in[x]);"), fixed).ptx), 0U);
}

TEST(PtxRounding, TakesACallsResultForNoConstant) {
  const std::string ptx =
      ptx_of(R"(float product, sum = 0;
    asm volatile("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(in[x]), "f"(half_of(in[y])));
    for (int i = 0; i < n; i++) sum += product;
    out[x] = sum;)",
             "__device__ __noinline__ float half_of(float a) { return a / 2; }");
  EXPECT_GT(count_of("add.f32", ptx), 0U);
  EXPECT_EQ(count_of("fma.rn", accepted(ptx, {}).ptx), 0U);
}

TEST(PtxRounding, LeavesAChainOfCarriesWhole) {
  const std::string ptx = ptx_of(R"(unsigned low = flags[x], high = 0;
    asm("{ .reg .f32 m; add.cc.u32 %0, %0, %0; mul.f32 m, %2, %2; add.f32 %2, m, %2; addc.u32 %1, %1, 0; }"
        : "+r"(low), "+r"(high), "+f"(out[x]));
    flags[x] = low + high;)");
  const std::string copied = accepted(ptx, two_copies).ptx;
  const std::size_t first = copied.find("add.cc");
  EXPECT_LT(copied.find("addc", first), copied.find("add.cc", first + 1));
}

TEST(PtxPersistentBlocks, NeedThreadsThatAgreeOnWhereTheyWait) {
  const Options turns{.geometry = {.turns = 8}};
  const std::string tile = "__shared__ float t[256]; t[threadIdx.x] = in[x]; ";
  const std::string exchange = "__syncthreads(); out[x] = t[63 - threadIdx.x];";
  const std::string shuffle = "out[x] = __shfl_xor_sync(~0u, in[x], 1);";
  EXPECT_EQ(count_of("barrier.sync", accepted(ptx_of(tile + exchange), turns).ptx), 1U)
      << "the next turn must not write the tile while it is read";
  accepted(ptx_of(tile + "if (flags[blockIdx.x]) return;" + exchange), turns);
  accepted(ptx_of("if (threadIdx.x >= 32) return;" + shuffle), turns);
  accepted(ptx_of(shuffle), turns, {8});
  EXPECT_TRUE(declines(ptx_of(tile + "if (x >= n) return;" + exchange), turns, "may part"));
  EXPECT_TRUE(declines(ptx_of(tile + "if (threadIdx.y) return;" + exchange), turns, "may part"));
  EXPECT_TRUE(declines(ptx_of("if (x >= n) return;" + shuffle), turns, "may part"));
}

TEST(PtxTables, TakeThePlaceOfALocalArrayOfConstants) {
  const std::string table = "short t[4] = {1, -2, 3, 772}; ";
  const std::string ptx = ptx_of(table + "out[x] = t[flags[x] & 3];");
  EXPECT_TRUE(facts(ptx, "k").local_memory);
  for (const Options& options :
       {Options{.tables = true},
        Options{.geometry = {.coarsen_x = 2}, .separate = true, .tables = true}}) {
    const Rewritten shared = optimised(ptx, options);
    EXPECT_TRUE(test::mentions(shared.ptx, {"{1, 0, 254, 255, 3, 0, 4, 3}"}));
    EXPECT_EQ(count_of(".local", shared.ptx), 0U);
    EXPECT_NO_THROW(rig::cubin_of(with_fence(shared.ptx, {3, 256})));
  }

  const auto declines_with = [&](const std::string& change, const std::string& reason) {
    return declines(ptx_of(table + change + "out[x] = t[flags[x] & 3];",
                           "__device__ __noinline__ void bump(short* t) { t[threadIdx.x & 3]++; }"),
                    {.tables = true}, reason);
  };
  EXPECT_TRUE(declines_with("t[n & 3] = 5;", "to a variable place"));
  EXPECT_TRUE(declines_with("t[1] = n;", "a variable in a place"));
  EXPECT_TRUE(declines_with("out[y] = t[n & 3]; t[2] = 9;", "a second constant"));
  EXPECT_TRUE(declines_with("bump(t);", "passes on the address"));
  EXPECT_TRUE(declines_with("table[x] = (float*)t;", "passes on the address"));
  EXPECT_TRUE(declines_with("out[y] = *(short*)((size_t)t & ~(size_t)n);", "passes on"));
  EXPECT_TRUE(declines(ptx_of("out[x] = 1;"), {.tables = true}, "no local array"));
}

TEST(PtxWrapper, TurnsConstantsIntoBetterCode) {
  const std::string ptx =
      ptx_of("float sum = 0; for (int i = 0; i < n; i++) sum += in[x % n + i]; out[x] = sum;");
  const Rewritten result = optimised(ptx, {.constants = {{{2, 0, 4}, 7}}});
  EXPECT_EQ(count_of("rem.", ptx), 1U);
  EXPECT_EQ(count_of("rem.", result.ptx), 0U);
  EXPECT_FALSE(facts(result.ptx, "k").loops);
  EXPECT_EQ(count_of("ld.global", result.ptx), 7U);
  EXPECT_TRUE(test::mentions(result.wrapper, {"__global__ void wrapper"}));
}

TEST(PtxWrapper, KeepsALocalArrayInRegistersOnceItsIndicesAreKnown) {
  const std::string ptx = ptx_of(R"(float own[8];
    for (int i = 0; i < n; i++) own[i] = in[x + i];
    for (int i = 0; i < n; i++) out[x * 8 + i] = own[n - 1 - i];)");
  EXPECT_TRUE(facts(ptx, "k").local_memory);
  EXPECT_FALSE(facts(optimised(ptx, {.constants = {{{2, 0, 4}, 5}}}).ptx, "k").local_memory);
}

TEST(PtxWrapper, RestrictsNoWrittenBufferThatThreadsShare) {
  const Options options{.separate = true};
  const std::string copy = "out[x] = in[x]; flags[x] = 1; ";
  const Rewritten alone = optimised(ptx_of(copy + "out[x + n] = out[x + 1];"), options);
  EXPECT_EQ(count_of("__restrict__", alone.wrapper), 3U);
  EXPECT_EQ(alone.assumptions.separate.size(), 3U);
  const Rewritten shared =
      optimised(ptx_of(copy + "__syncthreads(); out[x + n] = out[x + 1];"), options);
  EXPECT_EQ(count_of("__restrict__", shared.wrapper), 1U);
  EXPECT_EQ(count_of("__restrict__", optimised(ptx_of(copy), {.unroll = 2}).wrapper), 0U);
}

TEST(PtxAlignment, MergesOnlyWhatIsCertainToBeAligned) {
  const Options options{.geometry = {false, 64, 1, 4, 1, true},
                        .fixed_grid = Extent{16},
                        .separate = true,
                        .aligned = {out, in}};
  const Rewritten result = optimised(ptx_of("out[x] = in[x] * in[x + 4099];"), options, {256});
  EXPECT_EQ(count_of("ld.global.nc.v4", result.ptx), 1U);
  EXPECT_EQ(count_of("ld.global.nc.v2", result.ptx), 1U)
      << "of in[4099] to in[4102], the middle two";
  EXPECT_EQ(count_of("st.global.v4", result.ptx), 1U);
  EXPECT_EQ(result.assumptions.aligned, (std::vector{out, in}));
  EXPECT_EQ(count_of(".v4", optimised(ptx_of("out[x + n] = in[x + n];"), options, {256}).ptx), 0U);
}

TEST(PtxAlignment, MovesNoAccessPastOneThatMayBeTheSame) {
  const std::string ptx = ptx_of("out[4 * x] = in[4 * x]; out[4 * x + 1] = in[4 * x + 1];");
  EXPECT_EQ(count_of(".v2", optimised(ptx, {.aligned = {out, in}}).ptx), 0U);
  EXPECT_EQ(count_of(".v2", optimised(ptx, {.separate = true, .aligned = {out, in}}).ptx), 2U);
}

TEST(PtxPadding, WidensOnlyTheArrayThatIsReadDownItsColumns) {
  const std::string tiles = R"(__shared__ float rows[32][32], columns[32][32];
    rows[threadIdx.y][threadIdx.x] = columns[threadIdx.y][threadIdx.x] = in[x];
    __syncthreads();)";
  const std::string ptx =
      ptx_of(tiles + "out[x] = rows[n][threadIdx.x] + columns[threadIdx.x][n];");
  const std::string text = optimised(ptx, {.pad = 4}, {32, 32}).ptx;
  EXPECT_EQ(count_of("rows[4096]", text), 1U);
  EXPECT_EQ(count_of("columns[4224]", text), 1U);
  EXPECT_TRUE(declines(ptx_of(tiles + "out[x] = rows[n][threadIdx.x] + columns[n][n];"), {.pad = 4},
                       "columns"));
  EXPECT_TRUE(declines(ptx_of(tiles + "out[x] = (n ? rows : columns)[threadIdx.x][n];"), {.pad = 4},
                       "any shared array"));
  EXPECT_TRUE(declines(ptx_of(tiles + "table[x] = columns[x]; out[x] = rows[x][0];"), {.pad = 4},
                       "hides which array"));
}

TEST(PtxIsolate, PassesTheVariablesAndDropsTheRest) {
  const std::string before =
      R"(__constant__ float weights[8]; __device__ float bias, unused[1 << 20];
    extern "C" __global__ void other() { unused[7] = 1; })";
  const Isolated alone =
      isolate(ptx_of("out[x] = weights[n] * weights[3] + bias + sinf(in[x]);", before), "k");
  EXPECT_EQ(alone.variables, (std::vector<std::string>{"bias", "weights"}));
  EXPECT_EQ(facts(alone.ptx, "k").parameter_bytes.size(), 7U);
  EXPECT_EQ(count_of("unused", alone.ptx) + count_of(".const", alone.ptx), 0U);
  rig::cubin_of(alone.ptx);
  const std::string reader = before + "__device__ __noinline__ float get() { return bias; }";
  EXPECT_TRUE(
      test::mentions(isolate(ptx_of("out[x] = get();", reader), "k").declined, {"variables"}));
}

TEST(PtxRewrites, DropTheOtherKernels) {
  const std::string ptx = ptx_of("out[x] = 1;", "extern \"C\" __global__ void other(int*) {}");
  EXPECT_EQ(entry_names(ptx).size(), 2U);
  EXPECT_EQ(entry_names(accepted(ptx, two_copies).ptx), std::vector<std::string>{"k"});
}

}  // namespace
}  // namespace varitune::ptx
