#include <set>

#include "core/space/reader.hpp"
#include "measure/workers/local_executor.hpp"
#include "testing/on_each_device.hpp"
#include "tune/session/session.hpp"

namespace varitune::test {
namespace {

class Library : public OnEachDevice {
 protected:
  SpaceBuilder doubling() {
    scratch.write("k.cu", R"(
      __global__ void twice(const int* in, int* out, int n, int mode) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = 2 * in[i] + (mode == 1 && in[i] == -5);
      })");
    SpaceBuilder space("twice", "k.cu", "twice");
    space.problem({{"n", 3}})
        .parameter("MODE", {0, 1, 2})
        .define("BLOCK", "32")
        .constraint("MODE < 2");
    space.buffer("in", "int32", {"n"}).buffer("out", "int32", {"n"}, "out");
    space.scalar("n", "int32", "n")
        .scalar("mode", "int32", "MODE")
        .launch({"BLOCK"}, {"ceil_div(n, BLOCK)"});
    return space;
  }
};

TEST_P(Library, TunesOnTheProgramsOwnDataAgainstItsOwnReference) {
  Tuner tuner(doubling(), scratch.path());
  tuner.set_input("in", std::vector{4, -5, 6});
  tuner.set_reference([](const HostBuffers& buffers) {
    const auto in = buffers.get<const int>("in");
    for (int i = 0; i < buffers.problem().at("n").as_int(); ++i)
      buffers.get<int>("out")[i] = 2 * in[i];
  });
  std::set<Progress::Phase> phases;
  options.progress = [&](const Progress& progress) { return phases.insert(progress.phase), true; };

  const ProblemResult result = tuner.run(options).at(0);
  EXPECT_TRUE(came_to(mode(result, 1), Status::wrong_result, {"the first is at [1]"}));
  EXPECT_EQ(mode(result, 1).message.find("-10"), std::string::npos);  // the data is private
  EXPECT_EQ(result.best->parameters.at("MODE"), 0);
  EXPECT_TRUE(result.best->outcome.validated);
  EXPECT_TRUE(exists(result.stored));
  EXPECT_EQ(phases.size(), 3U);

  EXPECT_TRUE(tuner.run(options).at(0).trials.at(0).resumed);
  tuner.set_input("in", std::vector{4, 5, 6});
  EXPECT_TRUE(came_to(mode(tuner.run(options).at(0), 1), Status::ok));
}

TEST_P(Library, MisuseIsAnInputError) {
  Tuner tuner(doubling(), scratch.path());
  EXPECT_ERROR(InputError, tuner.set_input("out", std::vector{1}), "no input buffer 'out'");
  tuner.set_input("in", std::vector{1});
  EXPECT_ERROR(InputError, tuner.run(options), "'in' was given 4 bytes, and has 12");
  options.strategy = "exaustive";
  EXPECT_ERROR(InputError, tuner.run(options), "did you mean 'exhaustive'");
}

TEST_P(Library, TwoCardsShareOneSearch) {
  SpaceBuilder space = doubling();
  space.set("/parameters/MODE", "\"range(2, 42)\"")
      .set("/constraints", "[]")
      .set("/reference", R"({"parameters": {}})");
  const auto bundle = std::make_shared<const Bundle>(
      make_bundle(parse_space(space.json(), "twice", scratch.path())));
  const Card card = select_cards(GetParam()).front();
  std::vector<ProblemResult> results;
  tune_on(*make_local_executor(bundle, {card, card}, worker_settings(options, {})), bundle,
          settled(options), results);
  std::set<std::string> tried;
  for (const TrialResult& trial : results.at(0).trials) {
    EXPECT_TRUE(came_to(trial.outcome, Status::ok));
    EXPECT_TRUE(tried.insert(trial.parameters.key()).second);
  }
  EXPECT_EQ(tried.size(), 40U);
}

TEST_P(Library, TakesItsSourceAsAString) {
  SpaceBuilder space = doubling();
  remove(scratch.path() / "k.cu");
  space
      .code(
          "__global__ void twice(const int* in, int* out, int, int mode) { if (threadIdx.x < 3) "
          "out[threadIdx.x] = *in + mode; }")
      .set("/reference", R"({"parameters": {}})");
  const ProblemResult result = Tuner(space, scratch.path()).run(options).at(0);
  EXPECT_TRUE(came_to(mode(result, 0), Status::ok));
  EXPECT_TRUE(came_to(mode(result, 1), Status::wrong_result));
}

ON_EACH_DEVICE(Library);

}  // namespace
}  // namespace varitune::test
