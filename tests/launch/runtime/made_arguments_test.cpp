// The arguments that the library makes from the application's buffers.
#include "launch/runtime/on_fake_driver.hpp"

namespace varitune::test {
namespace {

class MadeArguments : public KernelTest {
 protected:
  MadeArguments() {
    folder.write("k.cu", R"(struct alignas(64) Map { char bytes[128]; };
      struct Lists { char tag; int* const* both; };
      __global__ void k(const Map map, int* const* list, Lists lists) {})");
  }

  fake::Call launch(int columns, int* a, int* b) const {
    kernel().launch({{"columns", columns}}, stream(1), a, b, Lists{3, nullptr});
    return fake::take_calls().at(0);
  }
  const Kernel& kernel() const {
    if (!kernel_) kernel_.emplace(space.string(), cache());
    return *kernel_;
  }
  void TearDown() override { kernel_.reset(); }

  struct Lists {
    char tag;
    int* const* both;
  };
  const Path space = folder.write("k.json", R"({
    "kernel": {"source": "k.cu", "entry": "k"}, "problems": [{"columns": 64}],
    "arguments": [{"name": "a", "type": "int32", "shape": [9, "columns"]},
                  {"name": "b", "type": "int32", "shape": [4], "role": "out"},
                  {"name": "spare", "type": "int32", "shape": [4], "role": "scratch"},
                  {"name": "map", "tensor_map": "a", "box": [8, 4]},
                  {"name": "list", "pointers": ["b", "spare"]},
                  {"name": "lists", "fields": [{"type": "int8", "value": 0}, {"pointers": ["a", "b"]}]}],
    "launch": {"block": [1], "grid": [1], "arguments": ["map", "list", "lists"], "overlap": true},
    "reference": "none"})");
  alignas(16) std::array<int, 16> data{};

 private:
  mutable std::optional<Kernel> kernel_;
};

TEST_F(MadeArguments, ATensorMapIsEncodedAgainOnlyWhereItsBufferChanges) {
  const auto map_for = [&](int columns, int* a) {
    return launch(columns, a, &out).argument<fake::TensorMap>(0);
  };
  const fake::TensorMap map = map_for(64, &data[0]);
  EXPECT_EQ(std::tuple(map.address, map.columns, map.row_bytes, map.box_columns),
            std::tuple(&data[0], 64, 256, 4));
  EXPECT_EQ(map_for(64, &data[0]).serial, map.serial);
  EXPECT_EQ(map_for(64, &data[4]).address, &data[4]);
  EXPECT_EQ(map_for(100, &data[0]).row_bytes, 400);
  EXPECT_EQ(map_for(64, &data[0]).serial, map.serial);
  EXPECT_ERROR(InputError, map_for(65, &data[0]), "'map'", "multiple of 16 bytes");
  EXPECT_ERROR(Error, map_for(64, &data[1]), "aligned to 16 bytes");
}

TEST_F(MadeArguments, PointerListsHoldTheBuffersAndTakeBoundedMemory) {
  const fake::Call call = launch(64, data.data(), &out);
  EXPECT_TRUE(call.overlaps);
  EXPECT_EQ(call.argument<int**>(1)[0], &out);
  EXPECT_NE(call.argument<int**>(1)[1], nullptr);
  const auto lists = call.argument<Lists>(2);
  EXPECT_EQ(std::tuple(lists.tag, lists.both[0], lists.both[1]), std::tuple(3, data.data(), &out));
  EXPECT_EQ(launch(64, data.data(), &out).argument<int**>(1), call.argument<int**>(1));

  std::vector<int> many(2000);
  for (int& each : many) ASSERT_EQ(launch(64, data.data(), &each).argument<int**>(1)[0], &each);
  EXPECT_LT(fake::counts().allocations, 600);
}

}  // namespace
}  // namespace varitune::test
