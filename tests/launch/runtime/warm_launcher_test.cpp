#include "launch/runtime/fake_driver.hpp"
#include "launch/runtime/spaces.hpp"
#include "tools/arrays/launcher.hpp"

namespace varitune::test {
namespace {

using WarmLauncher = TwoSpaces;

TEST_F(WarmLauncher, LeavesTheUnloadingOfOtherKernelsToACallThatMayWait) {
  fake::restart();
  const Catalog catalog = Catalog::open(total_space.string(), cache());
  const std::vector<std::size_t> arguments = launch_arguments(catalog.bundle());
  const auto space = std::make_shared<const CalledSpace>(
      CalledSpace{catalog, arguments, form_of_launch(catalog.space(), arguments)});
  const Instance instance(catalog.bundle(), count(4096), gpu(fake::device_names[0], 90));
  const ElementType type = ElementType::parse("int32");
  const Call call{
      {Array{256, type, {4096}, 0}, Value(1), Value(4096), Array{1 << 20, type, {1}, 0}}};
  const std::unique_ptr<Launcher> warm = make_gpu_launcher(space), cold = make_gpu_launcher(space);
  warm->load_all(instance, 0);
  for (int gone = 0; gone < 32; ++gone) make_gpu_launcher(space)->load_all(instance, 0);

  const int loaded = fake::counts().modules;
  warm->bind(instance, instance.problem(), call, 0);
  EXPECT_EQ(fake::counts().modules, loaded);
  cold->bind(instance, instance.problem(), call, 0);
  EXPECT_LT(fake::counts().modules, loaded);
}

}  // namespace
}  // namespace varitune::test
