#include <varitune/error.hpp>

#include "launch/ptx/analysis/kernel.hpp"
#include "rig/toolchain.hpp"
#include "testing/testing.hpp"

namespace varitune::ptx {
namespace {

/// A kernel `k` whose body starts at line 5.
std::string module_with(const std::string& body) {
  return ".version 8.0\n.target sm_80\n.address_size 64\n"
         ".entry k(.param .u64 out) { .reg .b32 %r<9>; .reg .pred %p<3>; .reg .b64 %a;\n" +
         body + "}\n";
}

std::vector<Statement> instructions_in(const std::string& body) {
  std::vector<Statement> all = read_module(module_with(body)).find("k")->body;
  std::erase_if(all, [](const Statement& s) { return s.kind != Statement::instruction; });
  return all;
}

TEST(PtxReader, GivesOperandsTheirKinds) {
  const std::vector<Statement> all = instructions_in(R"(
    @!%p1 ld.global.L1::no_allocate.v2.u32 {%r1, _}, [%a+-8];  /* a comment */
    shfl.sync.idx.b32 %r2|%p2, %tid.x, (1 << 2), 0x1f, -1;)");
  ASSERT_EQ(all.size(), 2U);
  EXPECT_TRUE(all[0].guard->negated && all[0].has(".L1") && !all[0].has(".v"));
  EXPECT_EQ(all[0].type(), ".u32");
  EXPECT_EQ(all[0].line, 6);
  EXPECT_EQ(all[0].operands[0].kind, Operand::vector);
  EXPECT_EQ(address_of(all[0])->offset, -8);
  EXPECT_EQ(access_bytes(all[0]), 8U);
  EXPECT_EQ(all[1].operands[0].kind, Operand::pair);
  EXPECT_EQ(all[1].operands[1].kind, Operand::special);
  EXPECT_EQ(all[1].operands[2].text, "(1 << 2)");
  EXPECT_EQ(parse_integer(all[1].operands[3].text), 31);
}

TEST(PtxReader, ResolvesNamesThroughScopes) {
  const std::vector<Statement> all = instructions_in(R"(
    mov.u32 %r1, 0;
    { .reg .b32 %r1; again: add.u32 %r1, %r2, 1; bra again; }
    { again: add.u32 %r1, %r2, 1; bra again; })");
  EXPECT_NE(all[1].operands[0].id, all[0].operands[0].id);
  EXPECT_EQ(all[3].operands[0].id, all[0].operands[0].id);
  EXPECT_EQ(all[1].operands[1].id, all[3].operands[1].id);
  EXPECT_NE(all[2].operands[0].text, all[4].operands[0].text);
}

TEST(PtxReader, NamesTheLineOfAnError) {
  const auto read = [](const std::string& text) { read_module(text, "a.ptx"); };
  EXPECT_ERROR(InputError, read(""), "a.ptx:1:", "'.version'");
  EXPECT_ERROR(InputError,
               read("\x7f"
                    "ELF"),
               "a.ptx:1:", "0x7f");
  EXPECT_ERROR(InputError, read(module_with("\nbra nowhere;")), "a.ptx:6:", "no label 'nowhere'");
  EXPECT_ERROR(InputError, read(module_with("a:\na:")), "a.ptx:6:", "defined twice");
  EXPECT_ERROR(InputError, read(module_with("ld.u32 %r1, [%a;")), "a.ptx:5:", "expected ']'");
  EXPECT_ERROR(InputError, read(module_with("mov.u32 %r1, ;")), "a.ptx:5:", "an operand");
  EXPECT_ERROR(InputError, read(module_with("{ ret;")), "a.ptx:5:", "body of k never ends");
  EXPECT_ERROR(InputError, read(module_with("/*\n")), "a.ptx:5:", "comment never ends");
  EXPECT_ERROR(InputError, read(module_with(std::string(9999, '{'))), "nested too deeply");
  EXPECT_ERROR(InputError, facts(module_with("ret;"), "other"), "no kernel named 'other'");
}

TEST(PtxReader, TakesWindowsLineEndsAndAClosingZero) {
  const std::string plain = module_with(".loc 1 2 3\nret;\n");
  std::string other;
  for (const char c : plain) other += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(write_module(read_module(other + '\0')), write_module(read_module(plain)));
}

constexpr const char* varied_source = R"(
struct Triple { float a, b; int c; };
__constant__ float table[2] = {1, 2};
__device__ __noinline__ Triple step(Triple t, int* counts) { counts[t.c & 3]++; return t; }
__device__ float twice(float x) { return 2 * x; }
__device__ float (*chosen)(float) = twice;
extern __shared__ float staged[];
extern "C" __global__ void __launch_bounds__(128, 2) k(float* out, Triple t, unsigned long long d) {
  int counts[4] = {};
  t = step(t, counts);
  float sum[4] = {};
  asm volatile("wgmma.fence.sync.aligned;\n{ .reg .pred p; setp.ne.b32 p, 1, 0;\n"
               "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, p, 1, 1, 0, 0; }\n"
               "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3]) : "l"(d));
  for (int i = 0; i < 2; i++)
    asm volatile("{ .reg .pred p; wait: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0;"
                 "@!p bra wait; }" :: "r"(t.c));
  out[threadIdx.x] = chosen(t.a) + table[counts[1] & 1] + staged[t.c] + sum[1] + sin((double)t.b) +
                     __syncthreads_count(t.c > 2) + tex2D<float>(d, 1, 2);
  printf("%d\n", t.c);
})";

TEST(PtxWriter, WritesBackWhatNvrtcGives) {
  for (const char* option : {"-lineinfo", "-G"}) {
    const std::string ptx = rig::source_to_ptx(varied_source, {"-arch=sm_90a", option});
    const std::string written = write_module(read_module(ptx));
    EXPECT_EQ(write_module(read_module(written)), written);
    EXPECT_EQ(entry_names(written), std::vector<std::string>{"k"});
    const std::vector<std::string> flags{"-arch=sm_90a"};
    if (option != std::string_view("-G")) {
      EXPECT_EQ(assemble_ptx(written, 90, flags).log, "");
    }
  }
}

TEST(PtxWriter, LeavesTheMachineCodeAsItWas) {
  const std::string ptx = rig::source_to_ptx(varied_source, {"-arch=sm_90a"});
  const auto cubin = [](const std::string& text) {
    const std::vector<std::string> flags{"-arch=sm_90a"};
    return assemble_ptx(text, 90, flags).binary->image;
  };
  EXPECT_TRUE(cubin(write_module(read_module(ptx))) == cubin(ptx));
}

TEST(PtxFlow, FindsJoinsLoopsAndLiveRegisters) {
  const Kernel kernel = prepare_kernel(read_module(module_with(R"(
          mov.u32 %r1, %tid.x; mov.u32 %r2, 0; setp.eq.u32 %p1, %r1, 0; @%p1 bra meet;
    loop: add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, %r1; @%p2 bra loop;
    meet: ld.param.u64 %a, [out]; st.global.u32 [%a], %r2; ret;)")),
                                       "k");
  const Flow flow(kernel.entry);
  const auto live_in = [&](int block) {
    std::string names;
    for (const RegisterId id : flow.blocks[block].live_in) names += kernel.entry.registers[id].name;
    return names;
  };
  EXPECT_EQ(flow.blocks[0].join, 2);
  EXPECT_EQ(flow.controlled_by(0), std::vector{1});
  ASSERT_EQ(flow.loops.size(), 1U);
  EXPECT_EQ(flow.loops[0].blocks, std::vector{1});
  EXPECT_EQ(live_in(0), "");
  EXPECT_EQ(live_in(1), "%r1%r2");
  EXPECT_EQ(live_in(2), "%r2");
}

}  // namespace
}  // namespace varitune::ptx
