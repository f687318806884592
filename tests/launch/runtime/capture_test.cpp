#include <numeric>

#include "core/data/array_file.hpp"
#include "core/variant/instance.hpp"
#include "launch/runtime/fake_driver.hpp"
#include "launch/runtime/spaces.hpp"

namespace varitune::test {
namespace {

/// What tuning on a captured space would use.
class Captured {
 public:
  explicit Captured(const Path& file)
      : bundle_(std::make_shared<const Bundle>(make_bundle(read_space(file)))),
        instance_(bundle_, space().problems.at(0), {}) {}

  const Space& space() const { return bundle_->space; }

  std::vector<int> buffer(std::string_view name) const {
    const Fill fill = instance_.fill(space().find_argument(name).value());
    const Bytes bytes = read_array(std::get<fill::File>(fill).path).bytes;
    std::vector<int> values(bytes.size() / sizeof(int));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  template <typename T>
  T value(std::string_view name) const {
    const Variant reference = instance_.reference().value();
    T found{};
    std::memcpy(&found, reference.arguments[space().find_argument(name).value()].value.data(),
                sizeof(T));
    return found;
  }

 private:
  std::shared_ptr<const Bundle> bundle_;
  Instance instance_;
};

class CaptureTest : public TwoSpaces {
 protected:
  CaptureTest() {
    fake::restart();
    std::iota(in.begin(), in.end(), 1000);
  }

  Kernel capturing_scale() const {
    return capturing(captures, [&] { return open_scale(); });
  }
  void launch(const Kernel& kernel) {
    kernel.launch(count(8), nullptr, in.data(), nullptr, out.data(), 8, 2.5F);
  }

  const DeviceInfo device = gpu(fake::device_names[0], 90);
  const Path scale_copy = captures / "scale-n=8,largest=100/space/scale.json";
  std::vector<int> in = std::vector<int>(8);
  std::vector<int> out = std::vector<int>(8);
};

TEST_F(CaptureTest, SavesTheFirstLaunchOfAProblem) {
  Kernel kernel = capturing_scale();
  kernel.set_symbol("bias", 7);
  launch(kernel);
  const std::vector<int> first = std::exchange(in, std::vector<int>(8));
  launch(kernel);
  EXPECT_EQ(fake::take_calls().size(), 2);
  EXPECT_TRUE(mentions(warnings, {"tune --space " + scale_copy.string()}));

  std::filesystem::remove_all(folder.path() / "kernels");
  const Captured captured(scale_copy);
  EXPECT_EQ(captured.space().problems, (std::vector<Problem>{{{"n", 8}, {"largest", 100}}}));
  EXPECT_EQ(captured.buffer("in"), first);
  EXPECT_TRUE(mentions(read_file(scale_copy), {R"("sample": true)"}));
  EXPECT_EQ(captured.buffer("table::weights"), std::vector(weights.begin(), weights.end()));
  EXPECT_EQ(captured.value<float>("factor"), 2.5F);
  EXPECT_EQ(captured.value<int>("bias"), 7);
}

TEST_F(CaptureTest, TheApplicationFindsTheWinnersOfTheCopy) {
  launch(capturing_scale());
  store(scale_copy, device, Captured(scale_copy).space().problems[0], {scaling(128, 4, true)});
  const Choice choice = open_scale().prepare(count(8)).choice();
  EXPECT_EQ(choice.parameters, scaling(128, 4, true));
  EXPECT_EQ(choice.match, Match::exact);
  EXPECT_EQ(choice.stale, false);
}

TEST_F(CaptureTest, ReadsABufferThroughItsTexture) {
  store(scale_space, device, tuned, {scaling(128, 4, true)});
  capturing_scale().launch(count(8), nullptr, nullptr, reinterpret_cast<CUtexObject>(in.data()),
                           out.data(), 8, 1.F);
  EXPECT_EQ(Captured(scale_copy).buffer("in"), in);
}

TEST_F(CaptureTest, ReadsAStructAndWhatItPointsTo) {
  capturing(captures, [&] {
    return open_total();
  }).launch(count(8), nullptr, Job{in.data(), -3, nullptr, 6}, out.data());
  const Captured captured(captures / "total-n=8/space/total.json");
  EXPECT_EQ(captured.buffer("in"), in);
  EXPECT_EQ(captured.value<Job>("job").sign, -3);
  EXPECT_EQ(captured.value<Job>("job").n, 6);
}

TEST_F(CaptureTest, ReplacesExpectedOutputsThatBelongToOtherData) {
  edit(scale_space, R"({"parameters": {}})", R"({"files": {"out": "expected.npy"}})");
  launch(capturing_scale());
  EXPECT_EQ(Captured(scale_copy).space().reference.parameters, scaling(64, 1, false));
}

TEST_F(CaptureTest, WaitsForALaunchOutsideAGraph) {
  const Kernel kernel = capturing_scale();
  fake::set_capturing(true);
  launch(kernel);
  EXPECT_FALSE(exists(captures));
  fake::set_capturing(false);
  launch(kernel);
  EXPECT_TRUE(exists(scale_copy));
}

TEST_F(CaptureTest, AFailureDoesNotStopTheLaunch) {
  write_file(captures, "not a folder");
  launch(capturing_scale());
  EXPECT_EQ(fake::take_calls().size(), 1);
  EXPECT_TRUE(mentions(warnings, {"VARITUNE_CAPTURE failed", captures.string()}));
}

}  // namespace
}  // namespace varitune::test
