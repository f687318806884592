#include <nlohmann/json.hpp>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "tools/report/sample_cache.hpp"

namespace varitune::test {
namespace {

using namespace report;

const std::string script = "</script><script>window.broken = 1</script><!--";
const std::string formula = "=cmd|'/c \"x\",y'!A1";

struct ReportFormats : SampleCache {
  /// Text that each format would take for its own syntax, in each place where text can stand.
  void add_awkward_text() {
    space.name = "z<b>|{{facts}}";
    Trial trial = ok_trial({{"<i>", script}, {"SEED", UINT64_MAX}, {"SHIFT", -1}}, 1);
    trial.problem = {{"mode", formula}};
    Result result = won_by(tried(trial));
    result.warnings = {script};
    won(result);
    trial.parameters.set("<i>", formula);
    trial.outcome = {Status::compile_error, "@SUM(1)\n```\n" + script};
    tried(trial);
  }
};

TEST_F(ReportFormats, JsonHoldsTheFactsAndEveryTrial) {
  tune_all();
  add_awkward_text();
  const Json json = Json::parse(render_json(facts()));
  EXPECT_EQ(json.at("format"), 1);
  const Json& problem = json.at("/devices/0/spaces/0/problems/0"_json_pointer);
  EXPECT_EQ(problem.at("winner").at("parameters").get<Values>(), block(256));
  EXPECT_EQ(problem.at("speedup"), 4);
  ASSERT_EQ(json.at("trials").size(), 10U);
  EXPECT_EQ(json.at("trials")[8].at("parameters").at("<i>"), script);
}

TEST_F(ReportFormats, SpellOutACompilersControlCharacters) {
  tune_all();
  Trial trial = ok_trial(block(7), 1);
  trial.outcome = {Status::compile_error, "error: \x1b[2J\a here"};
  tried(trial);
  for (const Renderer render : {render_markdown, render_csv, render_json, render_html}) {
    const std::string text = render(facts());
    EXPECT_TRUE(mentions(text, {"x1b[2J"}));
    EXPECT_EQ(text.find_first_of("\x1b\a"), std::string::npos);
  }
}

TEST_F(ReportFormats, MarkdownKeepsTextAsText) {
  tune_all();
  add_awkward_text();
  const std::string text = render_markdown(facts());
  EXPECT_TRUE(mentions(text, {"| scale | n=1000 | BLOCK=256 STAGING=global | 3.00 µs | 4.0× |",
                              "shared is 1.4× slower than global", "| z&lt;b&gt;\\|{{facts}} |",
                              "| \\=cmd\\|'/c", "``````\n@SUM(1)\n```\n" + script + "\n``````\n"}));
  std::string_view fence;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("```") && (fence.empty() || line == fence)) {
      fence = fence.empty() ? line : "";
    }
    const bool is_own_tag = line.starts_with("<details>") || line == "</details>";
    EXPECT_TRUE(!fence.empty() || is_own_tag || line.find('<') == std::string::npos) << line;
  }
}

TEST_F(ReportFormats, CsvHasARowForEachTrialAndNoFormula) {
  tune_all();
  const std::string plain = render_csv(facts());
  const auto lines = split(trim(plain), '\n');
  ASSERT_EQ(lines.size(), 9U);
  EXPECT_TRUE(lines[0].starts_with("device,space,problem.n,parameters.BLOCK,parameters.STAGING,"));
  EXPECT_EQ(split(lines[0], ',').size(), split(lines[2], ',').size());
  EXPECT_TRUE(mentions(std::string(lines[7]), {"scale,1000,256,global,ok,true,", ",4,2.6667,"}));

  add_awkward_text();
  const std::string text = render_csv(facts());
  EXPECT_TRUE(mentions(text, {R"(,"'=cmd|'/c ""x"",y'!A1",)", ",\"'@SUM(1)\n", ",-1,"}));
  EXPECT_FALSE(mentions(text, {"\"=cmd"}));
}

TEST_F(ReportFormats, HtmlIsSelfContainedAndHoldsNoMarkupFromData) {
  add_awkward_text();
  const std::string page = render_html(facts());
  for (const char* banned : {"<script>window", "<!--", "z<b>", "src=", "https:", "url("}) {
    EXPECT_EQ(page.find(banned), std::string::npos) << banned;
  }
}

TEST_F(ReportFormats, ThePageSortsAndFiltersInABrowser) {
  std::optional<Path> browser;
  for (const char* name : {"chromium", "chromium-browser", "google-chrome"}) {
    if (!browser) browser = find_program(name);
  }
  if (!browser) GTEST_SKIP() << "no Chromium on this machine";

  tune_all();
  for (int size = 1000; size < 1500; ++size) tried(ok_trial(block(size), size));
  explained(block(256, "shared"), block(256), {"barriers", script});
  explained(block(32), block(256),
            {.cause = "bank_conflicts",
             .time_us = 0.5,
             .evidence = {{"moved", 3 << 20, 0, "bytes"}},
             .lines = {{"k.cu", 6, 1, script, "before();", "after();"}}});
  Trial counted = ok_trial(block(256), 3);
  counted.outcome.measurements = {
      {"lane_instructions", 24000}, {"cycles", 3000}, {"duration_us", 2}};
  tried(counted);
  add_awkward_text();
  device = sample_device("NVIDIA H200");
  space = sample_space();
  won(won_by(tried(ok_trial(block(128), 1))));
  std::string page = render_html(gather_facts({.caches = {cache}, .against = cache}, {}));
  page.insert(
      page.rfind("</body>"),
      "<script>" + read_file(source_dir() / "tests/tools/report/use_page.js") + "</script>");

  const Finished shown = run(
      {*browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
       "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-first-run",
       "--enable-logging=stderr", "--user-data-dir=" + (scratch.path() / "profile").string(),
       "--dump-dom", "file://" + scratch.write("report.html", page).string()});
  ASSERT_EQ(shown.status, 0) << shown.err;
  EXPECT_FALSE(mentions(shown.err, {":CONSOLE"})) << shown.err;
  const std::string body = shown.out.substr(shown.out.find("<body>"), 2000);
  EXPECT_TRUE(body.starts_with("<body>all checks held")) << body;
}

}  // namespace
}  // namespace varitune::test
