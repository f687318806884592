// Each form of the bundled matrix product, against a plain loop.
#include "core/data/short_float.h"
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

void multiply_in_a_loop(const HostBuffers& buffers) {
  using Bfloat = ShortFloat<7>;
  const auto a = buffers.get<std::uint16_t>("a"), b = buffers.get<std::uint16_t>("b"),
             c = buffers.get<std::uint16_t>("c");
  const std::size_t n = buffers.problem().at("n").as_uint(),
                    k = buffers.problem().at("k").as_uint();
  for (std::size_t at = 0; at < c.size(); ++at) {
    double sum = 0;
    for (std::size_t l = 0; l < k; ++l)
      sum += Bfloat::widen(a[at / n * k + l]) * Bfloat::widen(b[at % n * k + l]);
    c[at] = Bfloat::round(sum);
  }
}

class Matmul : public OnEachDevice {};
ON_EACH_DEVICE(Matmul);

TEST_P(Matmul, ASampleOfEachFormAgreesWithAPlainLoop) {
  Tuner tuner(source_dir() / "search_spaces/matmul.json");
  tuner.set_reference(multiply_in_a_loop);
  options.strategy = "random";
  options.trials = 40;
  for (const std::string form : {"plain", "tiles", "mma", "wgmma"}) {
    const bool is_simple = form == "plain" || form == "tiles";
    if (on_host() && !is_simple) continue;
    options.only = {{"FORM", form}};
    options.problems = {Problem::parse(is_simple ? "m=67,n=33,k=21" : "m=259,n=264,k=520"),
                        Problem::parse(is_simple ? "m=1,n=1,k=1" : "m=3,n=8,k=8")};
    // An odd n, and then wide tiles that are transposed, and that are upright with an odd n.
    for (const char* more : {"m=131,n=301,k=72", "m=777,n=3072,k=40", "m=1000,n=2999,k=24"}) {
      if (form == "wgmma") options.problems.push_back(Problem::parse(more));
    }
    for (const ProblemResult& result : tuner.run(options)) {
      EXPECT_TRUE(result.best) << form;
      for (const TrialResult& trial : result.trials)
        EXPECT_TRUE(came_to(trial.outcome, Status::ok)) << trial.parameters;
    }
  }
}

TEST(MatmulWithTensorCores, CompilesWithNvrtc) {
  const Scratch folder;
  for (const char* only :
       {"FORM=mma", "FORM=wgmma,SPLITS=2,CLUSTER=2", "FORM=wgmma,TILE_N=256,SPECIALISED=false"}) {
    const Finished checked =
        tune({"check", "--space", "matmul", "--arch", "90", "--only", only}, folder.path());
    EXPECT_EQ(checked.status, 0) << checked.err;
    EXPECT_EQ(checked.err, "");
  }
}

}  // namespace
}  // namespace varitune::test
