// A property of all the interfaces: whatever was stored, no answer is outside what was checked.
// The histories are random, and `was_checked` states the rule again without the library's help.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/lookup/stored.hpp"
#include "core/support/random.hpp"
#include "core/support/text.hpp"
#include "launch/runtime/fake_driver.hpp"
#include "tools/arrays/array_kernel.hpp"

namespace varitune::test {
namespace {

constexpr int baseline = 32, most_n = 400;

enum class Origin { tuned, released, stale, imported, trusted, blind };
enum class Card { own, sibling, other_architecture };
enum class Overlap { none, in_place, shifted };

struct Entrant {
  int block, multiple, least, most;
  bool needs_alignment, needs_mode_1, takes_in_place;
};

struct Record {
  Card card;
  int n;
  Origin origin;
  std::vector<Entrant> ranking;
  int wrong;  // a block, or 0
};

struct Ask {
  int n;
  bool aligned;
  int mode = 1;
  Overlap overlap = Overlap::none;
};

bool was_checked(const std::vector<Record>& history, const Ask& ask, int block, bool on_cpu) {
  const auto is_seen = [&](const Record& record) { return !on_cpu || record.card == Card::own; };
  const bool has_failed = std::ranges::any_of(history, [&](const Record& record) {
    return is_seen(record) && record.wrong == block &&
           (record.origin != Origin::stale || block == baseline);
  });
  if (block == baseline) return !has_failed;
  for (const Record& record : history) {
    const auto entrant = std::ranges::find(record.ranking, block, &Entrant::block);
    if (!is_seen(record) || entrant == record.ranking.end()) continue;
    const bool is_own_size = record.n == ask.n;
    if (has_failed && !(is_own_size && record.card == Card::own)) continue;
    if (record.origin == Origin::trusted) return true;
    const bool was_probed = record.origin == Origin::tuned && ask.n % entrant->multiple == 0 &&
                            ask.n >= entrant->least && ask.n <= entrant->most;
    if ((record.origin == Origin::tuned || record.origin == Origin::released) &&
        record.card != Card::other_architecture && (is_own_size || was_probed) &&
        (ask.aligned || !entrant->needs_alignment) && (ask.mode == 1 || !entrant->needs_mode_1) &&
        (ask.overlap == Overlap::none ||
         (ask.overlap == Overlap::in_place && entrant->takes_in_place)))
      return true;
  }
  return false;
}

class Serving : public Stored {
 protected:
  Serving() {
    fake::restart();
    // Each variant signs its output, so none passes a live check.
    folder.write("k.cu", R"(__global__ void k(const int* in, int* out, int n, int mode) {
      for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = BLOCK + 1000 * i; })");
  }

  bool one_in(int count) { return random.below(count) == 0; }
  int between(int least, int most) {
    return least + static_cast<int>(random.below(most - least + 1));
  }

  void draw_history() {
    history.clear();
    std::filesystem::remove_all(cache());
    for (int left = between(2, 6); left > 0; --left) {
      Record record{one_in(2) ? Card::own : Card(between(0, 2)), 32 * between(1, 6),
                    one_in(2) ? Origin::tuned : Origin(between(0, 5))};
      std::vector blocks{64, 128, 256};
      random.shuffle(blocks);
      record.wrong = one_in(5) ? blocks.back() : one_in(12) ? baseline : 0;
      blocks.pop_back();
      for (const int block : blocks) {
        record.ranking.push_back({block, one_in(3) ? 4 : 1, between(0, record.n),
                                  between(record.n, 2 * record.n), one_in(3), one_in(3),
                                  one_in(2)});
      }
      std::erase_if(
          history, [&](const Record& old) { return old.card == record.card && old.n == record.n; });
      if (record.card == Card::own) write(record, DeviceInfo{});
      write(record, cards.at(static_cast<std::size_t>(record.card)));
      history.push_back(std::move(record));
    }
  }

  void write(const Record& record, const DeviceInfo& device) const {
    const bool is_import = record.origin == Origin::imported || record.origin == Origin::trusted;
    Result result{
        .problem = {{"n", record.n}},
        .fingerprint = record.origin == Origin::stale ? "earlier" : source_fingerprint(*bundle),
        .validated = !is_import,
        .check_level =
            record.origin == Origin::released ? CheckLevel::own_problem : CheckLevel::hazards,
        .trusted = record.origin == Origin::trusted};
    if (record.origin == Origin::blind) result.blind.push_back({"out"});
    if (record.wrong != 0) result.strike({{"BLOCK", record.wrong}}, true);
    for (const Entrant& each : record.ranking) {
      Needs needs{true,
                  {{.name = "n",
                    .multiple = each.multiple,
                    .checked_between = std::pair(each.least, each.most)}},
                  each.needs_alignment};
      if (each.needs_mode_1) needs.scalars.set("mode", 1);
      if (each.takes_in_place) needs.in_place = {{"out", "in"}};
      result.ranking.push_back(
          {.parameters = {{"BLOCK", each.block}},
           .timing = {.time_us = 1.0 + 4 * static_cast<double>(result.ranking.size()),
                      .samples = 1},
           .needs = is_import ? Needs{} : needs});
    }
    update_winners(cache(), device, bundle->space, result.problem, {},
                   [&](const Result*) { return result; });
  }

  Ask draw_ask() {
    const int near = history[random.below(history.size())].n;
    return {one_in(3)   ? near
            : one_in(2) ? near + between(-9, 9)
                        : between(5, most_n),
            !one_in(4), one_in(4) ? 2 : 1, one_in(3) ? Overlap(between(1, 2)) : Overlap::none};
  }

  std::pair<int*, int*> buffers(const Ask& ask) {
    int* in = &memory[ask.aligned ? 0 : 1];
    return {in, in + (ask.overlap == Overlap::none      ? most_n
                      : ask.overlap == Overlap::shifted ? 4
                                                        : 0)};
  }

  /// `answer` gives a block, and throws or gives 0 where there is none.
  void hold(const std::string& way, const Ask& ask, const std::function<int()>& answer) {
    int block = 0;
    try {
      block = answer();
    } catch (const InputError& error) {
      EXPECT_TRUE(mentions(error.what(), {"baseline has failed"})) << way;
    }
    winners_served[way] += block > baseline;
    EXPECT_TRUE(block == 0 || was_checked(history, ask, block, way == "arrays"))
        << way << " gives " << block << " at n=" << ask.n;
  }

  int by_command(const Ask& ask) const {
    const Finished done =
        tune({"lookup", "--space", space, "--cache-dir", cache(), "--device", cards[0].name,
              "--arch", "90", "--json", "--problem", fmt::format("n={}", ask.n), "--alignment",
              ask.aligned ? "16" : "4"},
             folder.path());
    if (done.status != 0) throw InputError(done.err);
    return Json::parse(done.out)["parameters"]["BLOCK"];
  }

  int by_arrays(ArrayKernel& kernel, const Ask& ask) {
    const auto [in, out] = buffers(ask);
    const auto array = [&](int* start) {
      return Array{reinterpret_cast<Address>(start),
                   ElementType::parse("int32"),
                   {static_cast<std::uint64_t>(ask.n)}};
    };
    const Call call{{array(in), array(out), Value(ask.n), Value(ask.mode)}};
    const std::shared_ptr<const BoundLaunch> known = kernel.find(call);
    (known ? known : kernel.bind(call, nullptr))->launch(call, nullptr, nullptr);
    return *out;
  }

  const Path space = folder.write("k.json", R"({
    "kernel": {"source": "k.cu", "entry": "k"}, "problems": [{"n": 64}],
    "parameters": {"BLOCK": [32, 64, 128, 256]},
    "arguments": [{"name": "in", "type": "int32", "shape": ["n"]},
                  {"name": "out", "type": "int32", "shape": ["n"], "role": "out"},
                  {"name": "n", "type": "int32", "value": "n"},
                  {"name": "mode", "type": "int32", "value": 1}],
    "launch": {"block": ["BLOCK"], "grid": [1]}, "reference": {"parameters": {}}})");
  const std::array<DeviceInfo, 3> cards{gpu(fake::device_names[0], 90), gpu("Sibling", 90),
                                        gpu("Older", 80)};
  std::shared_ptr<const Bundle> bundle;
  Random random{30};
  std::vector<Record> history;
  alignas(16) std::array<int, 2 * most_n + 1> memory{};
  std::map<std::string, int> winners_served;
};

TEST_F(Serving, NoInterfaceAnswersOutsideWhatWasChecked) {
  bundle = std::make_shared<const Bundle>(make_bundle(read_space(space)));
  std::string headers = "#include <cstdio>\n", calls;
  std::vector<std::pair<std::vector<Record>, Ask>> asked_of_headers;
  for (int round = 0; round < 16; ++round) {
    SCOPED_TRACE(round);
    draw_history();
    const Lookup lookup(space.string(), cache());
    const Kernel kernel(space.string(), cache());
    ArrayKernel arrays(bundle, {cache()}, "");
    const Finished header = tune(
        {"export", "--format", "header", "--space", space, "--cache-dir", cache()}, folder.path());
    if (header.status == 0) headers += fmt::format("namespace h{} {{\n{}}}\n", round, header.out);
    for (int turn = 0; turn < 24; ++turn) {
      const Ask ask = draw_ask(), plain{ask.n, ask.aligned};
      const Problem problem{{"n", ask.n}};
      const std::size_t alignment = ask.aligned ? 16 : 4;
      const auto launched = [] { return static_cast<int>(fake::take_calls().back().block); };
      int *in = buffers(ask).first, *out = buffers(ask).second;
      hold("Lookup", plain, [&] {
        return static_cast<int>(
            lookup.find({cards[0].name, 90}, problem, alignment).parameters.at("BLOCK").as_int());
      });
      hold("Kernel", ask,
           [&] { return kernel.launch(problem, nullptr, in, out, ask.n, ask.mode), launched(); });
      hold("Prepared", ask, [&] {
        kernel.prepare(problem, ScratchMemory::owned, alignment)
            .launch(nullptr, in, out, ask.n, ask.mode);
        return launched();
      });
      hold("arrays", ask, [&] { return by_arrays(arrays, ask); });
      if (turn < 3) hold("command", plain, [&] { return by_command(plain); });
      if (header.status != 0) continue;
      calls += fmt::format("show(h{}::tuned_k::choose(\"{}\", {{{}}}, {}));\n", round,
                           cards[0].name, ask.n, alignment);
      asked_of_headers.emplace_back(history, plain);
    }
  }
  folder.write("use.cpp", headers + R"(template <typename T> void show(const T* chosen) {
    std::printf("%d\n", chosen ? chosen->BLOCK : 0); } int main() {)" +
                              calls + "}");
  ASSERT_EQ(run({VARITUNE_CXX, "-w", "use.cpp"}, folder.path()).status, 0);
  const std::string printed = run({folder.path() / "a.out"}).out;
  const auto answers = split(trim(printed), '\n');
  ASSERT_EQ(answers.size(), asked_of_headers.size());
  for (std::size_t i = 0; i < answers.size(); ++i) {
    history = asked_of_headers[i].first;
    hold("header", asked_of_headers[i].second, [&] { return std::stoi(std::string(answers[i])); });
  }
  for (const auto& [way, count] : winners_served) EXPECT_GE(count, 10) << way;
}

}  // namespace
}  // namespace varitune::test
