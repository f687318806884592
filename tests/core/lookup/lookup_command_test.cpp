#include <nlohmann/json.hpp>

#include "core/lookup/stored.hpp"

namespace varitune::test {
namespace {

class LookupCommand : public StoredBlur {
 protected:
  LookupCommand() { store(space, h100, size(512, 512), {block(128)}); }

  Finished lookup(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"lookup", "--cache-dir", "results"});
    return tune(arguments, folder.path(), {{"CUDA_VISIBLE_DEVICES", ""}});
  }
  Json answer(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const Finished finished = lookup(std::move(arguments));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return Json::parse(finished.out);
  }
};

TEST_F(LookupCommand, PrintsTheWinnerOfAStoredDevice) {
  const Json found = answer({"--space", "spaces/blur.json", "--device", "NVIDIA H100", "--problem",
                             "width=512,height=512"});
  EXPECT_EQ(found["parameters"], Json({{"BLOCK", 128}}));
  EXPECT_EQ(found["match"], "exact");
  EXPECT_EQ(found["stale"], false);
  EXPECT_EQ(found["validated"], true);
  EXPECT_TRUE(mentions(lookup({"--space", "blur", "--device", "nvidia-h100"}).out,
                       {"BLOCK=128", "exact", "10.0 µs", "not at hand"}));
}

TEST_F(LookupCommand, NamesEachKindOfMatch) {
  const Json near =
      answer({"--space", "blur", "--device", "nvidia-h100", "--problem", "width=600"});
  EXPECT_EQ(near["match"], "nearest_problem");
  EXPECT_TRUE(near["stale"].is_null());
  EXPECT_EQ(answer({"--space", "blur", "--device", "H800", "--arch", "90"})["match"],
            "similar_device");
  EXPECT_EQ(answer({"--space", "blur", "--device", "A10", "--arch", "86"})["match"], "default");
  EXPECT_EQ(answer({"--space", "blur", "--device", "host"})["match"], "default");
  EXPECT_TRUE(mentions(lookup({"--space", "blur"}).err, {"notice", "host"}));
}

TEST_F(LookupCommand, ExitsWithTheStatusOfEachMistake) {
  const Finished misspelt = lookup({"--space", "blur", "--device", "nvidia-h10"});
  EXPECT_EQ(misspelt.status, 3);
  EXPECT_TRUE(mentions(misspelt.err, {"'nvidia-h100'"}));
  EXPECT_EQ(lookup({"--space", "blur", "--device", "0"}).status, 3);
  EXPECT_EQ(lookup({"--space", "nothing", "--device", "host"}).status, 2);
  EXPECT_EQ(lookup({"--space", "blur", "--device", "host", "--problem", "depth=1"}).status, 2);
}

}  // namespace
}  // namespace varitune::test
