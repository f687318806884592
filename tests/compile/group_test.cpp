#include <cstdlib>

#include "compile/cubin.hpp"
#include "compile/enclosure.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

Program program_of(const std::string& source, std::string x = "1", std::string y = "0") {
  const Sources sources{{"k.cu", "#include <cuda_fp16.h>\n" + source}, {"own.h", ""}};
  return {.sources = std::make_shared<const Sources>(sources),
          .main = "k.cu",
          .macros = {{"X", std::move(x), true}, {"Y", std::move(y), true}},
          .entries = {"k"}};
}

const std::string kernel = "\n__global__ void k(float* p) { *p = X; }\n";

TEST(Enclosure, FindsWhatASourceDeclaresAndDefines) {
  const auto enclosure = enclose(program_of(R"(
      #define AT(i) p[i]
      namespace cg = cooperative_groups;
      constexpr int size = X * 2, table[2] = {1, 2};
      struct Pair : Base { int first; };
      template <int N> __device__ float3 helper(float3 v) { return v; }
      extern "C" __global__ void __launch_bounds__(X) k(float* p) {
      #if X
      #pragma unroll
        for (int i = 0; i < size; ++i) AT(i) = 0;
      #endif
      })"));
  ASSERT_TRUE(enclosure);
  for (const char* name : {"cg", "size", "table", "Pair", "helper", "k"})
    EXPECT_TRUE(enclosure->declared.contains(name)) << name;
  for (const char* name : {"X", "float3", "first", "p", "__launch_bounds__"})
    EXPECT_FALSE(enclosure->declared.contains(name)) << name;
  EXPECT_EQ(enclosure->macros, std::set<std::string>{"AT"});
  EXPECT_EQ(enclosure->includes, std::vector<std::string>{"cuda_fp16.h"});
  EXPECT_EQ(enclosure->text.find("extern"), std::string::npos);
}

TEST(Enclosure, RefusesWhatANamespaceOrANeighbourCouldChange) {
  ASSERT_TRUE(enclose(program_of(kernel)));
  for (const char* text :
       {"#include \"own.h\"", "int i;\n#include <cuda_bf16.h>", "using namespace nvcuda;",
        "float2 operator+(float2, float2);", "enum { min };", "int i = __COUNTER__;",
        "void f() { extern __shared__ float s[]; }", "extern \"C\" { void f(); }",
        "#pragma pack(1)", "#define DECLARE int min(int);\nDECLARE", "#define CLOSE }",
        "#if X\nvoid f() {\n#else\nvoid g() {\n#endif\n}", "#define JOIN(a, b) a##b"}) {
    EXPECT_FALSE(enclose(program_of(text + kernel))) << text;
  }
  EXPECT_FALSE(enclose(program_of(kernel, "__COUNTER__")));
  Program program = program_of(kernel);
  program.entries = {"k<X>"};
  EXPECT_FALSE(enclose(program));
  program = program_of(kernel);
  program.symbols = {"table"};
  EXPECT_FALSE(enclose(program));
}

TEST(Group, TakesProgramsWithTheSameSlowHeadersAndOptions) {
  const auto compiler = make_nvrtc_compiler(90);
  Program other = program_of(kernel, "2");
  const std::string key = compiler->group_key(program_of(kernel));
  EXPECT_NE(key, "");
  EXPECT_EQ(compiler->group_key(other), key);
  other.options = {"--maxrregcount=32"};
  EXPECT_NE(compiler->group_key(other), key);
  other = program_of(kernel);
  other.macros.push_back({"NDEBUG", "1"});
  EXPECT_NE(compiler->group_key(other), key);
  other.sources = std::make_shared<const Sources>(Sources{{"k.cu", kernel}});
  EXPECT_EQ(compiler->group_key(other), "");
  setenv("VARITUNE_NO_PCH", "1", 1);
  EXPECT_EQ(compiler->group_key(program_of(kernel)), "");
  unsetenv("VARITUNE_NO_PCH");
}

TEST(Group, GivesEachMemberTheCodeThatItHasAlone) {
  const std::string source = R"(
      #if X == 1
      #define ONLY_FIRST
      #endif
      __device__ __noinline__ float scaled(float v) { return v * X; }
      extern "C" __global__ void __launch_bounds__(64 + Y / 2 * 64) k(float* p) {
        __shared__ float s[32 * X];
        s[threadIdx.x] = scaled(__half2float(__half(p[threadIdx.x])));
        __syncthreads();
      #ifdef ONLY_FIRST
        p[1] = 0;
      #endif
        *p = s[3];
      })";
  const std::vector programs{program_of(source, "1"), program_of(source, "2"),
                             program_of(source, "2", "1"), program_of(source, "2", "2")};
  const auto compiler = make_nvrtc_compiler(90);
  for (int round = 0; round < 2; ++round) {  // the second precompiles the headers
    const std::vector<Binary> group = compiler->compile_group(programs);
    ASSERT_EQ(group.size(), programs.size());
    for (std::size_t i = 0; i < group.size(); ++i) {
      Binary alone = *compiler->compile(programs[i], CompileMode::alone).binary;
      alone.alone = false;  // so that only its kernel is hashed
      EXPECT_EQ(code_hash(group[i]), code_hash(alone)) << i;
      EXPECT_FALSE(group[i].alone);
    }
    EXPECT_NE(code_hash(group[0]), code_hash(group[1]));
    EXPECT_EQ(code_hash(group[1]), code_hash(group[2]));
    EXPECT_NE(code_hash(group[2]), code_hash(group[3]));
  }
}

TEST(Group, TellsMembersApartThatDifferOnlyInTheirData) {
  const std::string source =
      "__device__ int table[2] = {X, 5};\n__global__ void k(int* p) { *p = table[*p]; }";
  const auto group = make_nvrtc_compiler(90)->compile_group(
      std::vector{program_of(source, "1"), program_of(source, "2")});
  ASSERT_EQ(group.size(), 2U);
  EXPECT_NE(code_hash(group[0]), code_hash(group[1]));
}

TEST(Group, FailsWhereAMemberWouldHideAToolkitNameOrBurdenTheOthers) {
  const auto compiler = make_nvrtc_compiler(90);
  const auto group_size = [&](const std::string& text) {
    const std::vector programs{program_of(text + kernel, "1"), program_of(text + kernel, "2")};
    EXPECT_NE(compiler->group_key(programs[0]), "") << text;
    return compiler->compile_group(programs).size();
  };
  EXPECT_EQ(group_size("template <class T> T least(T a, T b) { return a < b ? a : b; }"), 2U);
  for (const char* text :
       {"template <class T> T min(T a, T b) { return a < b ? a : b; }", "struct half2 {};",
        "#undef __CUDA_ARCH__", "static_assert(X == 1);", "__device__ char large[X << 20];"}) {
    EXPECT_EQ(group_size(text), 0U) << text;
  }
}

}  // namespace
}  // namespace varitune::test
