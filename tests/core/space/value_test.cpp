#include <varitune/error.hpp>
#include <varitune/value.hpp>

#include "core/support/random.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

TEST(TypedValues, TakeTheKindThatTheyLookLikeUnlessQuoted) {
  EXPECT_EQ(Values::parse(" a = 1 ,b=0.5,, c=true,d=x y,e=-DX=1,"),
            (Values{{"a", 1}, {"b", 0.5}, {"c", true}, {"d", "x y"}, {"e", "-DX=1"}}));
  EXPECT_EQ(Values::parse(R"(a="1", b= "pair<int, int>" ,c="",d="""x""")"),
            (Values{{"a", "1"}, {"b", "pair<int, int>"}, {"c", ""}, {"d", "\"x\""}}));
}

TEST(TypedValues, NameWhatIsMalformed) {
  EXPECT_ERROR(InputError, Values::parse("T=pair<int,int>,n=1"), "'int>'", "with commas");
  for (const char* text : {"a", "=1", "a=", "a=,b=1", "a,b=1", R"(a="1)", R"(a="1"2)"}) {
    EXPECT_ERROR(InputError, Values::parse(text), "name=value");
  }
  EXPECT_ERROR(InputError, Values::parse("a=1,a=2"), "gives a twice");
}

TEST(TypedValues, ReadBackWhateverAStringHolds) {
  const std::vector<std::string> pieces{"a", "1", ".", "true", " ", ",", "=", "\"", "µ"};
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto left = random.below(5); left > 0; --left) text += pieces[random.below(pieces.size())];
    const Values values{
        {"first", text}, {"n", random.next()}, {"x", random.unit()}, {"last", text}};
    ASSERT_EQ(Values::parse(values.quoted_text()), values) << values.quoted_text();
  }
  EXPECT_EQ((Values{{"n", 2}, {"STAGING", "shared"}}).quoted_text(), "n=2,STAGING=shared");
}

}  // namespace
}  // namespace varitune::test
