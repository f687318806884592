// The bundled winners through `Kernel`, at sizes that they were never tuned for.
#include <algorithm>
#include <cmath>

#include <varitune/kernel.hpp>

#include "core/lookup/choose.hpp"
#include "core/support/random.hpp"
#include "launch/device/cuda/driver.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "launch/runtime/signature.hpp"
#include "measure/trial/input_set.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class BundledAtAnySizeOnGpu : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    REQUIRE_GPU();
    device = open_gpu(0, 64 << 10);
    compiler = make_gpu_compiler(device->info().arch);
    kernels = std::make_unique<BufferKernels>(*device, *BufferKernels::compile(*compiler));
  }

  /// Most sides are round, which is where variants with needs are served.
  Problem random_problem() {
    const auto up_to = [&](double most) { return static_cast<int>(std::pow(most, random.unit())); };
    const std::vector<Problem>& tuned = catalog.space().problems;
    Problem problem = tuned[random.below(tuned.size())];
    for (const char* side : {"width", "height", "m", "n", "k"}) {
      if (!problem.find(side)) continue;
      const int unit = random.below(3) == 0 ? 1 : 4 << random.below(3);
      problem.set(side, unit * up_to(3000.0 / unit));
    }
    if (problem.find("REPEAT")) problem.set("REPEAT", up_to(60));
    if (problem.find("regions")) problem.set("regions", up_to(500) - 1);
    return problem;
  }

  /// With pointers that are aligned just to their elements, where the variant reads no texture.
  void expect_right(const Problem& problem, bool misaligned) {
    const Instance instance(catalog.bundle(), problem, device->info());
    for (const Program& program : instance.setup_programs()) {
      if (!binaries.contains(program.hash()))
        binaries[program.hash()] = compiler->compile(program, CompileMode::alone).binary;
    }
    Runner runner(*kernels, instance, [](Activity) {});
    const InputSet inputs(runner, binaries, Draw{random.below(1000)}, scratch.write("stash", ""));
    const Variant variant = with_all_arguments(instance, misaligned);
    const auto is_texture = [](const Argument& each) {
      return each.present && each.as<arg::Texture>();
    };
    if (misaligned && std::ranges::none_of(variant.arguments, is_texture))
      runner.buffers().misalign(instance.space());
    for (int round = 0; round < 2; ++round) {  // a live check may give the second another variant
      launch(problem, variant, runner.buffers());
      for (const auto& [position, output] : inputs.outputs()) {
        const auto mismatch =
            find_mismatch(*kernels, runner.buffers().view(position), output.expectation);
        if (mismatch) ADD_FAILURE() << mismatch->describe("are wrong", true);
      }
    }
    for (const std::size_t position : runner.buffers().positions())
      EXPECT_EQ(kernels->check_margins(runner.buffers().memory(position), poisons[0]).count, 0);
  }

  /// The variant that serves, with the arguments that only its challenger takes.
  Variant with_all_arguments(const Instance& instance, bool misaligned) const {
    const Question question{.device = device->info(),
                            .problem = instance.problem(),
                            .launch = {.aligned = !misaligned}};
    const Answer chosen = answer(catalog, question);
    Variant variant = instance.variant(chosen.choice.parameters);
    if (const auto faster =
            chosen.is_baseline ? find_challenger(catalog, question) : std::nullopt) {
      const Variant other = instance.variant(faster->choice.parameters);
      for (std::size_t i = 0; i < instance.space().arguments.size(); ++i) {
        if (!variant.arguments[i].present) variant.arguments[i] = other.arguments[i];
      }
    }
    return variant;
  }

  void launch(const Problem& problem, const Variant& variant, Buffers& buffers) {
    for (const std::size_t position : buffers.positions()) {
      const Memory& memory = buffers.memory(position);
      kernels->poison_margins(memory, poisons[0]);
      if (buffers.argument(position).symbol) {
        Bytes content(memory.size);
        device->download(content, memory.address);
        kernel.set_symbol(buffers.argument(position).name, content.data(), content.size());
      }
      if (buffers.argument(position).has_role(Role::out))
        device->enqueue(SetBytes{memory.address, memory.size, poisons[0]});
    }
    buffers.restore_inout(1);
    std::vector<std::uint64_t> words(variant.arguments.size());
    std::vector<KernelArgument> given;
    for (const std::size_t position : Signature(catalog.space(), variant).arguments()) {
      const Argument& argument = variant.arguments[position];
      if (argument.as<arg::Scalar>()) {
        given.push_back({argument.value.data(), argument.value.size()});
        continue;
      }
      if (argument.present) {
        words[position] = argument.as<arg::Texture>() ? buffers.texture(argument, 0).handle()
                                                      : buffers.memory(position).address;
      }
      given.push_back(KernelArgument::of(words[position]));
    }
    device->finish();
    kernel.launch_list(problem, nullptr, given);
    cuda::check(cuda::driver().cuCtxSynchronize(), "running the kernel");
  }

  Scratch scratch;
  Random random{7};
  std::unique_ptr<Device> device;
  std::unique_ptr<Compiler> compiler;
  std::unique_ptr<BufferKernels> kernels;
  Binaries binaries;
  const Catalog catalog = Catalog::open(GetParam(), source_dir() / "cache");
  Kernel kernel{catalog};
};

TEST_P(BundledAtAnySizeOnGpu, MatchesItsReference) {
  for (int i = 0; i < 200 && !HasFailure(); ++i) {
    const Problem problem = random_problem();
    SCOPED_TRACE(problem.text());
    expect_right(problem, false);
    try {
      SCOPED_TRACE("misaligned");
      if (i % 4 == 0) expect_right(problem, true);
    } catch (const InputError& refusal) {
      EXPECT_TRUE(mentions(refusal.what(), {"with these pointers", "16-byte pointers"}));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Workloads, BundledAtAnySizeOnGpu,
                         testing::Values("patch_l1", "window_5x5", "region_centroid", "raycast",
                                         "swap_rg", "matmul"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace varitune::test
