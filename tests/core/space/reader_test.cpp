#include <nlohmann/json.hpp>

#include "core/space/spaces.hpp"

namespace varitune::test {
namespace {

using Strings = std::vector<std::string>;

Path every_key_path() { return source_dir() / "tests/core/space/every_key.json"; }

const Space& every_key() {
  static const Space space = read_space(every_key_path());
  return space;
}

const spec::Argument& argument(const char* name) {
  return every_key().arguments[every_key().find_argument(name).value()];
}

Strings texts(const std::vector<Expression>& expressions) {
  Strings all;
  for (const Expression& each : expressions) all.push_back(each.text());
  return all;
}

TEST(Reader, ReadsTheSettings) {
  const Space& space = every_key();
  EXPECT_EQ(space.folder, source_dir() / "tests/core/space");
  EXPECT_EQ(space.description, "Not meant to be tuned.");
  EXPECT_EQ(space.options, Strings{"-DA={TILE}"});
  EXPECT_EQ(space.include_dirs, Strings{"inc"});
  EXPECT_EQ(texts({*space.bytes, *space.flops}), (Strings{"4 * n", "100"}));
  EXPECT_EQ(space.cache, CacheMode::cold);
  EXPECT_EQ(space.search.strategy, "random");
  EXPECT_EQ(space.search.trials, 50u);
  EXPECT_EQ(space.search.seconds, 1.5);
  EXPECT_EQ(space.search.fraction, 0.25);
  EXPECT_EQ(space.constraints[0].place(), space.file + ":18:19: constraints[0]");
}

TEST(Reader, ExpandsProblems) {
  Strings problems;
  for (const Problem& problem : every_key().problems) problems.push_back(problem.text());
  EXPECT_EQ(problems, (Strings{"n=16,w=8,T=float32", "n=16,w=8,T=int32", "n=32,w=16,T=float32",
                               "n=32,w=16,T=int32", "w=3,n=3,T=float32", "w=3,n=4,T=float32"}));
  EXPECT_EQ(space_with("").problems, std::vector<Problem>(1));
  EXPECT_EQ(space_with(R"("problems": [{"n": [1, 2]}, {"n": 1}])").problems.size(), 2u);
  EXPECT_EQ(every_key().complete({{"w", 5}}).text(), "n=16,w=5,T=float32");
  EXPECT_ERROR(InputError, every_key().complete({{"W", 5}}), "every_key.json", "did you mean 'w'");
}

TEST(Reader, LimitsTheTextThatDefinesComeTo) {
  const Space space = space_with(R"("parameters": {"N": [1]},
      "defines": {"A": "'a' * N", "B": "A", "C": "B", "D": "C", "E": "D"})");
  EXPECT_EQ(space.scope({}, {}, {{"N", 800'000}}).values.at("E").as_string().size(), 800'000U);
  EXPECT_ERROR(InputError, space.scope({}, {}, {{"N", 900'000}}), "'E'", "limit of 4.00 MiB");
}

TEST(Reader, ResolvesDefinesInDependencyOrder) {
  const Space& space = every_key();
  EXPECT_EQ(space.parameters[1].default_value, Value(2));
  EXPECT_FALSE(space.parameters[1].define);
  const Scope bound = space.scope(space.problems[0], {}, {{"TILE", 4}, {"PAD", 1}});
  EXPECT_EQ(bound.values.at("WORDS"), Value(33));
  EXPECT_EQ(bound.values.find("SHARED"), nullptr);
  EXPECT_TRUE(space.depends_on_parameters(Expression(std::string("WORDS"), "")));

  // The define `n` sets the macro, and the name keeps the problem's value.
  EXPECT_EQ(bound.values.at("n"), Value(16));
  EXPECT_EQ(space.defines.back().value.evaluate(bound), Value(64));
  EXPECT_FALSE(space.depends_on_parameters(Expression(std::string("n + device.arch"), "")));
}

TEST(Reader, ReadsEachKindOfArgument) {
  EXPECT_TRUE(argument("in").has_role(Role::in));
  EXPECT_EQ(argument("work").buffer().role, Role::scratch);
  EXPECT_TRUE(argument("ns::gain").symbol);
  EXPECT_EQ(argument("tex").as<spec::Texture>()->buffer, "in");
  EXPECT_EQ(argument("tex").as<spec::Texture>()->style,
            (TextureStyle{TextureStyle::Layout::array, TextureStyle::Address::wrap,
                          TextureStyle::Filter::linear, true}));
  EXPECT_EQ(texts(argument("size").as<spec::Scalar>()->value), (Strings{"w", "TILE"}));
  EXPECT_EQ(argument("view").fields()[0].name, "in");
  EXPECT_EQ(argument("view").fields()[1].type, "int64");
}

TEST(Reader, ReadsHowOutputsAreCompared) {
  const auto bounds = [](const char* name) {
    return texts({argument(name).buffer().tolerance->abs, argument(name).buffer().tolerance->rel});
  };
  EXPECT_EQ(bounds("out"), (Strings{"0", "0.001"}));
  EXPECT_EQ(bounds("count"), (Strings{"1", "0"}));
  EXPECT_EQ(bounds("log"), (Strings{"0.5", "0"}));
  EXPECT_EQ(texts(argument("out").buffer().compare_shape), (Strings{"count[0]", "4"}));
  EXPECT_TRUE(argument("out").buffer().any_order);
  EXPECT_FALSE(argument("log").buffer().compared);
}

TEST(Reader, ReadsEachKindOfFill) {
  using Kind = spec::Fill::Kind;
  for (const auto& [name, kind] : {std::pair{"count", Kind::constant},
                                   {"in", Kind::uniform},
                                   {"noise", Kind::normal},
                                   {"ns::gain", Kind::values},
                                   {"log", Kind::expression},
                                   {"image", Kind::file},
                                   {"map", Kind::kernel}}) {
    EXPECT_EQ(argument(name).buffer().fill->kind, kind) << name;
  }
  EXPECT_EQ(argument("in").buffer().fill->seed, 7u);
  EXPECT_EQ(argument("image").buffer().fill->file, "image_{w}.png");
  EXPECT_EQ(argument("map").buffer().fill->kernel.source, "make.cu");
  EXPECT_EQ(argument("map").buffer().fill->kernel.steps[0].arguments->at(1).name, "seed");
}

TEST(Reader, ReadsPipelines) {
  const std::vector<spec::Step>& steps = every_key().launch.steps;
  ASSERT_EQ(steps.size(), 3u);
  EXPECT_EQ(steps[0].clear, Strings{"count"});
  EXPECT_EQ(steps[1].entry, "ns::k<{T}, {TILE}>");
  EXPECT_FALSE(steps[1].arguments);
  EXPECT_EQ(texts({steps[1].cluster[0], *steps[1].shared_bytes, *steps[1].cooperative}),
            (Strings{"2", "WORDS * 4", "true"}));
  EXPECT_EQ(steps[2].entry, "finish");
  EXPECT_EQ(texts(steps[2].block), Strings{"32"});
}

TEST(Reader, ReadsEachKindOfReference) {
  using Kind = spec::Reference::Kind;
  const auto reference = [](const std::string& text) {
    return space_with(R"("parameters": {"B": [1], "S": ["x"]}, "arguments": [
        {"name": "p", "type": "int8", "shape": [1], "role": "out"},
        {"name": "q", "type": "int8", "shape": [1], "role": "out"}], "reference": )" +
                      text)
        .reference;
  };
  EXPECT_EQ(reference(R"("none")").kind, Kind::none);
  EXPECT_EQ(every_key().reference.launch.source, "plain.cu");
  EXPECT_EQ(reference(R"({"block": 1, "grid": 1})").launch.source, "k.cu");
  const std::string step = R"({"source": "r.cu", "block": 1, "grid": 1})";
  EXPECT_EQ(reference("[" + step + "," + step + "]").launch.source, "r.cu");
  EXPECT_EQ(reference(R"({"parameters": {"B": "2**3", "S": "y"}})").parameters.text(), "B=8,S=y");
  const auto mixed = reference(R"({"files": {"p": "p.npy"}, "fills": {"q": {"constant": 1}}})");
  EXPECT_EQ(mixed.kind, Kind::files);
  EXPECT_EQ(mixed.files.at("p"), "p.npy");
  EXPECT_EQ(mixed.fills.at("q").operands[0].text(), "1");
}

TEST(Reader, ItsDocumentReadsBack) {
  const std::string plain = dump(*every_key().document);
  const Space again = parse_space(plain, "other.json", {});
  EXPECT_EQ(dump(*again.document), plain);
  EXPECT_EQ(again.problems, every_key().problems);
  EXPECT_EQ(parse_space(dump(*space_with("").document), "other.json", {}).name, "s");
}

TEST(Reader, TakesFilesAsEditorsSaveThem) {
  const std::string plain = read_file(every_key_path());
  const auto recode = [&](std::string text, std::string_view newline, const std::string& before,
                          const std::string& after) {
    for (const char c : plain) {
      for (const char unit : c == '\n' ? newline : std::string_view(&c, 1))
        text += before + unit + after;
    }
    return text;
  };
  const std::string zero(1, '\0');
  const Scratch scratch;
  for (const std::string& bytes :
       {recode("\xEF\xBB\xBF", "\r\n", "", ""), recode("", "\r", "", ""),
        recode("\xFF\xFE", "\r\n", "", zero), recode("\xFE\xFF", "\n", zero, ""),
        recode("/* caf\xE9 */", "\n", "", ""), recode("", "\n\xC2\xA0\t", "", "") + "// the end"}) {
    const Space space = read_space(scratch.write("a folder/données.json", bytes));
    EXPECT_EQ(dump(*space.document), dump(*every_key().document));
    EXPECT_TRUE(mentions(space.constraints[0].place(), {"données.json:18:"}));
  }
}

TEST(Reader, GuessesNoEncoding) {
  EXPECT_ERROR(InputError, parse_json("{\"name\": \"caf\xE9\"}", "s.json"), "s.json:1:10", "UTF-8");
  EXPECT_ERROR(InputError, parse_json({"{\0}\0", 4}, "s.json"), "s.json", "byte-order mark");
}

TEST(Reader, FindsPathsAndBundledSpaces) {
  EXPECT_EQ(find_space(every_key_path().string()), every_key_path());
  EXPECT_EQ(find_space("patch_l1").value_or("").filename(), "patch_l1.json");
  EXPECT_EQ(find_space("patch_l1.json"), find_space("patch_l1"));
  EXPECT_EQ(find_space("elsewhere/patch_l1.json"), std::nullopt);
  EXPECT_EQ(find_space(source_dir().string()), std::nullopt);
}

TEST(Reader, AConvertedSpaceWordsItsOwnPlaces) {
  const auto place = [](const std::string& key) { return "t1.json: <" + key + ">"; };
  const Space space = parse_converted_space(*every_key().document, "t1.json", {}, place);
  EXPECT_EQ(space.constraints[0].place(), "t1.json: <constraints[0]>");
}

}  // namespace
}  // namespace varitune::test
