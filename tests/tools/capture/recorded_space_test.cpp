// From a recording to a space that tunes. The recordings are made up here, so no GPU is needed.
#include "tools/capture/recorded_space.hpp"

#include <cstring>
#include <numeric>
#include <varitune/error.hpp>

#include "testing/testing.hpp"
#include "tools/capture/source_finder.hpp"

namespace varitune::test {
namespace {

class RecordedSpace : public ::testing::Test, public Scratch {
 protected:
  static std::vector<float> ramp(std::size_t count, float first) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
  }

  /// Adds a region, and returns its address.
  template <typename T>
  std::uint64_t region(const std::vector<T>& before, const std::vector<T>& after = {}) {
    const auto save = [&](const char* extension, const std::vector<T>& values) {
      return write(std::to_string(recording.regions.size()) + extension,
                   {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
    };
    const std::uint64_t address = 0x7F0000000000 + (recording.regions.size() << 24);
    recording.regions.push_back({address, before.size() * sizeof(T), !after.empty(), false, "",
                                 save(".before", before), save(".after", after)});
    return address;
  }

  template <typename... T>
  void pass(const T&... values) {
    (std::memcpy(recording.arguments.emplace_back(sizeof values).data(), &values, sizeof values),
     ...);
  }

  /// The space's text, once its baseline has repeated the recording.
  std::string space_for(std::string_view source) {
    const capture::WrittenSpace written = capture::write_space(
        recording, SourceFile(write("k.cu", source), {}), "k", path() / "k", "host");
    EXPECT_EQ(written.doubt, "");
    EXPECT_EQ(status(path() / "k").permissions(), std::filesystem::perms::owner_all);
    return read_file(written.file);
  }

  /// With the space's own parameters alone.
  std::string tuned() const {
    std::string space = read_file(path() / "k/space.json");
    constexpr std::string_view automatic = R"("automatic": true)";
    write("k/space.json",
          space.replace(space.find(automatic), automatic.size(), R"("automatic": false)"));
    return tune({"--space", "k/space.json", "--device", "host"}, path()).out;
  }

  capture::Recording recording{
      .kernel = {"k"}, .grid = {8, 1, 1}, .block = {128, 1, 1}, .cluster = {1, 1, 1}};
};

TEST_F(RecordedSpace, RolesComeFromWhatChangedAndTheGridFollowsTheBlock) {
  const std::vector<float> zeros(1000), in = ramp(1000, 0), more = ramp(1000, 2.5);
  const std::uint64_t a = region(in), b = region(zeros, more), c = region(in, more);
  pass(a, b, c, 2.5F, 1000);
  EXPECT_TRUE(mentions(space_for(R"(
    __global__ void k(float* a, float* b, float* c, float step, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) b[i] = a[i] + step, c[i] += step;
    }
    void run(float* a, int count, int threads) { k<<<(count + threads - 1) / threads, threads>>>(a, a, a, 1, count); })"),
                       {R"("a", "type": "float32", "shape": [1000], "role": "in")",
                        R"("b", "type": "float32", "shape": [1000], "role": "out")",
                        R"("c", "type": "float32", "shape": [1000], "role": "inout")",
                        R"("grid": ["(1000 + BLOCK - 1) // BLOCK"])"}));
  EXPECT_TRUE(mentions(tuned(), {"6 ok\n"}));
}

TEST_F(RecordedSpace, ATemplatesTileIsTunedWithNoHostCodeAndWrongGuessesAreWeededOut) {
  recording.kernel = injection::read_kernel_name("_Z1kIfLj128ELi3EEvPKT_PS0_");
  const std::uint64_t in = region(ramp(1024, 0)), out = region(ramp(1024, 0), ramp(1024, 3));
  pass(in, out);
  EXPECT_TRUE(mentions(
      space_for(R"(
    template <typename T, unsigned TILE, int AMOUNT> __global__ void k(const T* in, T* out) {
      const int i = blockIdx.x * TILE + threadIdx.x % 256;
      out[i] = in[i] + AMOUNT;
    })"),
      {"k<float, {TILE}, 3>", R"x("block": ["TILE"], "grid": ["ceil_div(1024, TILE)"])x"}));
  EXPECT_TRUE(mentions(tuned(), {"4 ok, 2 wrong_result"}));
}

TEST_F(RecordedSpace, ABlockStaysTiedToItsTileWhereGroupsOnlySynchronise) {
  pass(region(ramp(1024, 0), ramp(1024, 1)));
  EXPECT_TRUE(mentions(space_for(R"(#include <cooperative_groups.h>
    #define TILE 128
    __global__ void k(float* x) { x[blockIdx.x * TILE + threadIdx.x] += 1; cooperative_groups::this_thread_block().sync(); })"),
                       {R"("block": ["TILE"])"}));
}

TEST_F(RecordedSpace, PointersInStructsAndInMemoryAreFollowed) {
  const std::uint64_t rows = region(ramp(2048, 0));
  const std::uint64_t table = region(std::vector{rows, rows + 4096});
  recording.regions.back().holds_pointers = true;
  region(std::vector{7.0F});
  recording.regions.back().symbol = "offset";
  const std::uint64_t out = region(ramp(1024, 0), ramp(1024, 1024 + 7));
  const struct {
    std::uint64_t rows;
    int row, count;
    std::uint64_t out;
  } job{table, 1, 1024, out};
  pass(job);
  EXPECT_TRUE(mentions(space_for(R"(
    struct Job { float** rows; int row, count; float* out; };
    __constant__ float offset;
    __global__ void k(Job job) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < job.count) job.out[i] = job.rows[job.row][i] + offset;
    })"),
                       {R"("job_out", "type": "float32")", "relink.cu", R"("symbol": true)"}));
  EXPECT_TRUE(mentions(tuned(), {"6 ok\n"}));
}

TEST_F(RecordedSpace, SaysWhereTheSourceIsNotWhatRan) {
  pass(region(ramp(1024, 0), ramp(1024, 1)));
  const SourceFile edited(
      write("k.cu", "__global__ void k(float* x) { x[blockIdx.x * 128 + threadIdx.x] += 2; }"), {});
  EXPECT_TRUE(mentions(capture::write_space(recording, edited, "k", path() / "k", "host").doubt,
                       {"'x'", "are wrong"}));
}

TEST_F(RecordedSpace, OnlyTheSourceMakesANumberATextureOrASurface) {
  const auto floats = [](const std::vector<float>& values) {
    return std::string(reinterpret_cast<const char*>(values.data()), 4 * values.size());
  };
  write("shared/1-1/0.before", floats(ramp(1024, 0)));
  write("shared/1-1/1.before", floats(ramp(1024, 0)));
  write("shared/1-1/1.after", floats(ramp(1024, 3)));
  write("shared/1-1/launch", R"(k
8 1 1 128 1 1 1 1 1 0 0
argument 0100000000000000
argument 20000000000000000200000000000000
argument 0300000000000000
view texture 0100000000000000 0 0 float32 2 32 32 0 "layout": "array", "address": "clamp"
view surface 0200000000000000 0 1 float32 2 32 32 0 
view texture 0300000000000000 0 0 refused it has mipmaps
)");
  recording = injection::read_recordings(path() / "shared").at(0);
  const SourceFile mipmapped(
      write("t.cu", "__global__ void k(long a, longlong2 b, cudaTextureObject_t image) {}"), {});
  EXPECT_ERROR(Error, capture::write_space(recording, mipmapped, "t", path() / "t", "host"),
               "the texture 'image': it has mipmaps");
  const SourceFile nested(write("n.cu", R"(struct Inner { cudaTextureObject_t texture; };
    using Alias = Inner;
    struct Outer { long width; Alias inner; };
    __global__ void k(long a, Outer outer, long b) {})"),
                          {});
  EXPECT_ERROR(Error, capture::write_space(recording, nested, "n", path() / "n", "host"),
               "'outer.inner' holds a cudaTextureObject_t");
  EXPECT_TRUE(mentions(space_for(R"(
    using Texture = cudaTextureObject_t;
    struct Image { int width; cudaSurfaceObject_t pixels; };
    __global__ void k(Texture in, Image out, size_t more) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % out.width, y = i / out.width;
      if (y < 32) surf2Dwrite(tex2D<float>(in, x, y) + more, out.pixels, 4 * x, y);
    })"),
                       {R"("in", "texture": "in_data")", R"("shape": [32, 32], "role": "out")",
                        R"("more", "type": "uint64", "value": 3)"}));
  EXPECT_TRUE(mentions(tuned(), {"6 ok\n"}));
}

TEST_F(RecordedSpace, ATensorMapShapesItsBufferAndItsBoxFollowsTheTile) {
  std::vector<float> after = ramp(2000, 0);
  after[16] = 1;
  const std::uint64_t address = region(ramp(2000, 0), after);
  const std::array<std::uint64_t, 16> map{1, 2, 3};
  pass(address, map);
  recording.views.push_back({"tensor_map",
                             recording.arguments[1],
                             {address, 4096},
                             "",
                             ElementType::parse("float32"),
                             {32, 32},
                             {4, 16},
                             R"("swizzle": 0)"});
  const SourceFile source(write("k.cu", R"(#define TILE 16
    struct Map { char opaque[128]; };
    __global__ void k(float* x, const __grid_constant__ Map map) { x[TILE] = 1; })"),
                          {});
  for (const std::uint64_t size : {8004, 64}) {
    recording.views[0].region.size = size;
    EXPECT_ERROR(Error, capture::write_space(recording, source, "k", path() / "k", "host"), "'map'",
                 "starts within it or goes beyond it");
  }
  recording.views[0].region.size = 4096;
  EXPECT_TRUE(
      mentions(read_file(capture::write_space(recording, source, "k", path() / "k", "host").file),
               {R"("shape": [32, 32])", R"("tensor_map": "x", "box": [4, "TILE"])"}));
  EXPECT_EQ(file_size(path() / "k/x.after.bin"), 4096);
}

TEST_F(RecordedSpace, TheSourceIsTheFileThatIncludesTheKernelsOwn) {
  write("src/kernel.cu", "__global__ void step(real* x) {}");
  write("src/app.cu",
        "using real = float;\n#include \"kernel.cu\"\nint main() { step<<<1, 1>>>(0); }");
  write("other.cu", "__global__ void step(int* x, int n) {}");
  const capture::SourceFinder finder({}, path() / "app", {});
  EXPECT_EQ(finder.find("step", 1)->path().filename(), "app.cu");
  EXPECT_EQ(finder.find("step", 2)->path().filename(), "other.cu");
  EXPECT_EQ(finder.find("step", 3), nullptr);
}

TEST_F(RecordedSpace, TheCommandRefusesWithoutADeviceOrAProgram) {
  const Finished refused =
      tune({"capture", "--", "touch", "ran"}, path(), {{"CUDA_VISIBLE_DEVICES", ""}});
  EXPECT_EQ(refused.status, 3);
  EXPECT_TRUE(mentions(refused.err, {"capture needs a GPU"}));
  EXPECT_FALSE(exists(path() / "ran"));
  EXPECT_EQ(tune({"capture"}, path()).status, 2);
  EXPECT_TRUE(mentions(tune({"capture", "--kernel", "(", "--", "true"}, path()).err,
                       {"--kernel", "regular expression"}));
}

}  // namespace
}  // namespace varitune::test
