#include "core/data/array_file.hpp"
#include "core/space/spaces.hpp"
#include "core/support/text.hpp"

namespace varitune::test {
namespace {

const Scope scope{{{"a", 7}, {"b", -2}, {"s", "shared"}, {"device.arch", 90}, {"zero", 0}}};

Expression parsed(const std::string& text) { return {text, "f.json:3:4: here"}; }

/// The text tells 2 from 2.0 and from true, which compare equal.
std::string shown(const std::string& text) {
  std::vector<std::string> parts;
  for (const Value& value : parsed(text).evaluate_list(scope)) parts.push_back(value.text());
  return join(parts, " ");
}

void expect_results(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [text, result] : cases) EXPECT_EQ(shown(text), result) << text;
}

void expect_errors(std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [text, cause] : cases) {
    SCOPED_TRACE(text.substr(0, 60));
    EXPECT_ERROR(InputError, shown(text), "f.json:3:4: here: ", text.substr(0, 60), cause);
  }
}

TEST(Expression, FollowsPythonsArithmetic) {
  expect_results({{"a / 2", "3.5"},
                  {"4 / 2", "2.0"},
                  {"a // b", "-4"},
                  {"a % b", "-1"},
                  {"-a % 2", "1"},
                  {"-2 ** 2", "-4"},
                  {"2 ** -1", "0.5"},
                  {"2 ** 3 ** 2", "512"},
                  {"0 ** 0", "1"},
                  {"1 // 0.1", "9.0"},
                  {"-7.5 % 2", "0.5"},
                  {"~a", "-8"},
                  {"1 << 2 + 1", "8"},
                  {"-1 >> 500", "-1"},
                  {"6 & 3 == 2", "true"},
                  {"1 | 6 ^ 3 & 5", "7"},
                  {"True + True", "2"},
                  {"true & false", "false"},
                  {"0x1F + 0b11 + 0o7 + 1_000", "1041"},
                  {"1e-3", "0.001"},
                  {".5 + 1.", "1.5"},
                  {"0xe+1", "15"},
                  {"device.arch", "90"}});
}

TEST(Expression, ChainsComparisonsAndShortCircuits) {
  expect_results({{"1 < a <= 7", "true"},
                  {"3 > 2 > 2", "false"},
                  {"1 > 2 > 1 / zero", "false"},
                  {"zero and 1 / zero", "0"},
                  {"a or 1 / zero", "7"},
                  {"a && !zero || b", "true"},
                  {"not a == 7", "false"},
                  {"1 / zero if zero else 5", "5"},
                  {"1 if zero else 2 if a else 3", "2"},
                  {"1 if a else unbound", "1"}});
}

TEST(Expression, HasStringsAndLists) {
  expect_results({{"s == 'shared'", "true"},
                  {"s in (\"global\", 'shared')", "true"},
                  {"'har' in s", "true"},
                  {"a not in [1, 2,]", "true"},
                  {"s == 1", "false"},
                  {"'a' + 'b' * 2", "abb"},
                  {"'it\\'s'", "it's"},
                  {"s[-1]", "d"},
                  {"'abc' < 'abd'", "true"},
                  {"[1, 2] + 2 * [3]", "1 2 3 3"},
                  {"(1,)", "1"},
                  {"[1] * -1", ""},
                  {"[[1, 2], [3]][0][1]", "2"},
                  {"(a, b) == (7, -2.0)", "true"},
                  {"(1, 2) < (1, 3)", "true"},
                  {"len(())", "0"}});
}

TEST(Expression, HasComprehensions) {
  expect_results({{"[2**k for k in range(4)]", "1 2 4 8"},
                  {"[k for k in range(10) if k % 4 == 1]", "1 5 9"},
                  {"[a for a in range(a - 5)] + [a]", "0 1 7"},
                  {"[max(x * y for y in [1, 2]) for x in [3, 4]]", "6 8"},
                  {"len([[x for x in [1, 2]]])", "1"}});
  EXPECT_EQ(parsed("[k + a for k in range(n)] + [n]").names(),
            (std::vector<std::string>{"n", "a"}));
}

TEST(Expression, HasFunctions) {
  expect_results({{"min(a, b, 3, 4)", "-2"},
                  {"max([1, 2.5])", "2.5"},
                  {"abs(b)", "2"},
                  {"abs(-0.5)", "0.5"},
                  {"int(-3.9)", "-3"},
                  {"int('12')", "12"},
                  {"float(a)", "7.0"},
                  {"-float('inf')", "-inf"},
                  {"len(s)", "6"},
                  {"ceil_div(a, 2)", "4"},
                  {"ceil_div(8, 2)", "4"},
                  {"ceil_div(-a, 2)", "-3"},
                  {"ceil_div(a, 8 / 4)", "4"},
                  {"round_up(33, 32)", "64"},
                  {"list(range(10, 0, -4))", "10 6 2"},
                  {"range(3, 3)", ""}});
}

TEST(Expression, IsExactAcrossBothIntegerTypes) {
  expect_results({{"2**64 - 1", "18446744073709551615"},
                  {"-2**63", "-9223372036854775808"},
                  {"18446744073709551615 + b", "18446744073709551613"},
                  {"2**53 + 1 > 2.0**53", "true"},
                  {"2**53 + 1 == 2.0**53", "false"},
                  {"(2**64 - 1) * (2**62 + 1) % 10", "5"},
                  {"-1 < 2**63", "true"},
                  {"ceil_div(2**64 - 1, 2)", "9223372036854775808"}});
}

TEST(Expression, ExplainsBadSyntax) {
  expect_errors({{" ", "empty"},
                 {"1 +", "expected a value at the end"},
                 {"a = 1", "character 3, found '=' (equality is '==')"},
                 {"a ? 1 : 2", "x if condition else y"},
                 {"(1", "')' at the end"},
                 {"'abc", "not closed"},
                 {"1 if a", "'else'"},
                 {"32u", "'32u' is not a number"},
                 {"010", "leading zero"},
                 {"1e999", "range of float64"},
                 {"s[1:]", "slices"},
                 {"a ≤ 3", "found '≤'"},
                 {"[x for x in s for y in s]", "one loop"},
                 {"ceildiv(1, 2)", "did you mean 'ceil_div'"},
                 {"abs(1, 2)", "abs takes 1 argument, not 2"},
                 {"__import__('os')", "unknown function"}});
}

TEST(Expression, ExplainsFailures) {
  expect_errors({{"a // zero", "division by zero (with a = 7, zero = 0)"},
                 {"1.5 % zero", "division by zero"},
                 {"zero ** -1", "division by zero"},
                 {"b ** 0.5", "fractional power"},
                 {"1 << b", "negative"},
                 {"1.5 & 1", "need integers"},
                 {"s + 1", "'shared' is not a number"},
                 {"s < 1", "cannot be ordered"},
                 {"[1][1]", "index 1 is outside [1]"},
                 {"1 in a", "7 is not a list"},
                 {"min([])", "empty"},
                 {"range(1, 2, 0)", "step"},
                 {"range(2.5)", "2.5 is not a whole number"},
                 {"int(s)", "as an integer"},
                 {"nobody", "'nobody' has no value"},
                 {"[[1]]", "is a list"},
                 {"2**64", "does not fit"},
                 {"-2**63 - 1", "does not fit"}});
}

TEST(Expression, RefusesWhatIsPastItsLimits) {
  expect_errors({{"range(10**12)", "past the limit of 1,048,576"},
                 {"9**9**9", "too large"},
                 {"1 << 10**18", "too large"},
                 {"9.0**999", "too large"},
                 {"[0] * 10**12", "past the limit"},
                 {"'ab' * 10**12", "past the limit"},
                 {"['x' * 10**5] * 10**5", "strings are longer"},
                 {"['x' * 10**6 for x in range(9)]", "in all"},
                 {"'a' * 10**5 + 'b' in 'a' * 10**6", "steps"},
                 {repeat("9", 50), "too large"},
                 {repeat("(", 100'000), "nested"},
                 {repeat("[", 100'000), "nested"},
                 {repeat("-", 9'000) + "1", "nested"},
                 {repeat("not ", 9'000) + "1", "nested"},
                 {repeat("2**", 9'000) + "1", "nested"},
                 {repeat("1+", 9'000) + "1", "chains"},
                 {"s" + repeat("[0]", 9'000), "chains"},
                 {repeat("1,", 60'000), "longer than"}});
  EXPECT_EQ(shown(repeat("(", 64) + "1" + repeat(")", 64)), "1");
  EXPECT_EQ(shown(repeat("1+", 299) + "1"), "300");
  EXPECT_EQ(shown("len('' * 10**30)"), "0");
}

TEST(Expression, NeverTruncatesASize) {
  EXPECT_EQ(parsed("14 / a").evaluate_size(scope), 2u);
  EXPECT_ERROR(InputError, parsed("a / 2").evaluate_size(scope), "3.5 is not a whole", "a = 7");
  EXPECT_ERROR(InputError, parsed("b").evaluate_size(scope), "here", "-2 is negative");
  EXPECT_ERROR(InputError, parsed("[1]").evaluate(scope), "here", "is a list");
}

TEST(Expression, ALiteralsTextReadsBack) {
  for (const Value& value :
       {Value(true), Value(-3), Value(UINT64_MAX), Value(1e-7), Value("a'\\")}) {
    EXPECT_EQ(Expression(value).evaluate({}).storage(), value.storage());
    EXPECT_EQ(parsed(Expression(value).text()).evaluate({}).storage(), value.storage());
  }
}

TEST(Expression, ReadsListsFilesAndAnIndex) {
  const Scratch scratch;
  write_npy(scratch.path() / "x.npy", {}, {2, 3}, Bytes(6));
  const Scope rich{{{"i", 100}},
                   [](std::string_view) {
                     return std::vector<Value>{5, 6};
                   },
                   scratch.path()};
  EXPECT_EQ(parsed("count[1] * file_shape('x.npy')[-1]").evaluate(rich), Value(18));
  EXPECT_ERROR(InputError, parsed("file_shape('y.npy')").evaluate(rich), "here", "y.npy");
  std::vector<Value> table;
  parsed("i * i").tabulate(rich, "i", 4, [&](auto, const Value& value) { table.push_back(value); });
  EXPECT_EQ(table, (std::vector<Value>{0, 1, 4, 9}));
}

TEST(Placeholders, StandForValues) {
  EXPECT_EQ(substitute("k<{s}, {a}>{device.arch} {1, 2} {{b}} }{", scope, "p"),
            "k<shared, 7>90 {1, 2} {-2} }{");
  EXPECT_EQ(placeholders("{a}{b}{a}{}"), (std::vector<std::string>{"a", "b"}));
  EXPECT_ERROR(InputError, substitute("{x}", scope, "place"), "place: ", "'x' has no value");
}

}  // namespace
}  // namespace varitune::test
