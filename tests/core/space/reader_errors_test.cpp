#include <fmt/format.h>

#include "core/space/spaces.hpp"

namespace varitune::test {
namespace {

/// What is written, and two parts of the message: as a rule the place and the cause.
struct Mistake {
  std::string text, place, cause;
};
using Mistakes = std::initializer_list<Mistake>;

/// Each text goes between `before` and `after`, among the members of a space.
void expect_refused(Mistakes mistakes, const std::string& before = "",
                    const std::string& after = "") {
  for (const auto& [text, place, cause] : mistakes) {
    SCOPED_TRACE(text.substr(0, 200));
    EXPECT_ERROR(InputError, space_with(before + text + after), "s.json:", place, cause);
  }
}

const std::string with_arguments = R"(
    "problems": [{"n": 4}], "parameters": {"B": [1, 2]}, "defines": {"TWICE": "2 * B"},
    "arguments": [{"name": "in", "type": "int8", "shape": [1]},
                  {"name": "out", "type": "int8", "shape": [1], "role": "out"},
                  {"name": "n", "type": "int8", "value": 1},
                  {"name": "table", "type": "int8", "shape": [1], "symbol": true},)";

TEST(ReaderErrors, BadJson) {
  for (const auto& [text, place, cause] :
       Mistakes{{" // nothing\n", "s.json: ", "empty"},
                {"[]", "s.json:1:1: ", "expected an object"},
                {"{\n\"é\": 1\n \"b\": 2}", "s.json:3:2: ", "expected ',' or the '}' for line 1"},
                {"{\"é\": 1,\n\"é\": 2}", "s.json:2:1: ", "'é' is repeated from line 1"},
                {"{\"é\": True}", "s.json:1:7: ", "JSON has true and false"},
                {"{'a': 1}", "s.json:1:2: ", "double quotes"},
                {"{“a”: 1}", "s.json:1:2: ", "typographic"},
                {"{ # note\n}", "s.json:1:3: ", "comments start with //"},
                {"{\\rtf1\\ansi}", "s.json:1:2: ", "rich text"},
                {R"({"a" 1})", "s.json:1:6: ", "expected ':'"},
                {R"({"a": [1,,2]})", "s.json:1:10: ", "expected a value, found ','"},
                {R"({"a": [1)", "s.json:1:9: ", "the file ends"},
                {R"({"a": "b)", "s.json:1:7: ", "not closed"},
                {"{\"a\": \"\t\t\t\t\t\t\\x\"}", "s.json:1:14: ", "write paths with /"},
                {R"({"a": "C:\Users"})", "s.json:1:10: ", "write paths with /"},
                {R"({"a": "\ud83d"})", "s.json:1:8: ", "surrogate"},
                {R"({"a": 18446744073709551616})", "s.json:1:7: ", "does not fit 64 bits"},
                {R"({"a": NaN})", "s.json:1:7: ", "no infinity or NaN"},
                {"{/* }", "s.json:1:2: ", "comment is not closed"},
                {"{} }", "s.json:1:4: ", "the end of the file"},
                {repeat("[", 100'000), "s.json:1:65: ", "nested more than 64 deep"},
                {std::string(17 << 20, ' '), "s.json: ", "larger than 16.0 MiB"},
                {"{}", "s.json:1:1: ", "'kernel' is missing"},
                {R"({"kernel": {"source": "k"}, "launch": {}})", "launch", "'entry' is missing"},
                {R"({"kernel": {"source": "k", "entry": "k"}, "launch": {"block": 1, "grid": 1}})",
                 "'reference' is missing", "\"none\""}}) {
    SCOPED_TRACE(text.substr(0, 200));
    EXPECT_ERROR(InputError, parse_space(text, "s.json", {}), place, cause);
  }
}

TEST(ReaderErrors, Settings) {
  expect_refused({
      {R"("paramters": {})", "1:2: ", "unknown key 'paramters' (did you mean 'parameters'?)"},
      {R"("Name": "x")", "1:2: ", "did you mean 'name'"},
      {R"("novelty": 1, "version": 2)", "1:27: version: ", "version 2, which is newer"},
      {R"("description": null)", "description: ", "expected a string, found null"},
      {R"("description": "a\u0000")", "description: ", "null character"},
      {R"("constraints": "1")", "constraints: ", "expected a list, found '1'"},
      {R"("constraints": ["1", "1 +"])", "1:23: constraints[1]: ", "expected a value"},
      {R"("constraints": ["device.sms"])", "constraints[0]: ", "unknown name 'device.sms'"},
      {R"("constraints": ["kernel.blocks_per_sm"])", "constraints[0]: ", "only in a grid"},
      {R"("kernel": {"source": "k.cu", "entry": "k<{T}>"})", "kernel.entry: ", "unknown name 'T'"},
      {R"("kernel": {"source": "k.cu", "options": ["{X}"]})", "kernel.options[0]: ", "'X'"},
      {R"("timing": {"cache": "Cold"})", "timing.cache: ", "did you mean 'cold'"},
      {R"("metrics": {"flop": 1})", "metrics: ", "did you mean 'flops'"},
      {R"("search": {"trials": 0})", "search.trials: ", "above zero"},
      {R"("search": {"trials": 1.5})", "search.trials: ", "not a whole number"},
      {R"("search": {"seconds": "n"})", "search.seconds: ", "a constant is needed"},
      {R"("search": {"fraction": 2})", "search.fraction: ", "at most 1"},
  });
}

TEST(ReaderErrors, ANameCannotLeaveTheCache) {
  for (const char* name : {"../x", "/tmp/x", "a/b", "..", ".", "", " ", "a\\\\b", "a\\nb"}) {
    EXPECT_ERROR(InputError, space_with(fmt::format(R"("name": "{}")", name)),
                 "1:10: name: ", "cannot name a file");
  }
  EXPECT_ERROR(InputError, parse_space(space_text(""), "...json", {}), "cannot name a file");
  EXPECT_EQ(space_with(R"("name": "flou é v1.2")").name, "flou é v1.2");
}

TEST(ReaderErrors, Problems) {
  expect_refused(
      {
          {R"({"n": []})", "problems[0].n: ", "empty"},
          {R"({"n": [[1]]})", "problems[0].n[0]: ", "found a list"},
          {R"({"a b": 1})", "problems[0].a b: ", "letters, digits"},
          {R"({"width": 1}, {"widht": 2})", "problems[1].widht: ", "did you mean 'width'"},
          {R"({"w": 1, "h": 1}, {"w": 2})", "problems[1]: ", "'h' is missing"},
          {R"({"n": {"expression": "device.arch"}})", "problems[0].n.expression: ", "other values"},
          {R"({"a": {"expression": "b"}, "b": {"expression": "a"}})", "problems[0].a",
           "a -> b -> a"},
          {R"({"n": {"expression": "1 / 0"}})", "problems[0].n.expression: ", "division by zero"},
          {R"({"n": {"expression": "1e308 * 9"}})", "problems[0].n", "cannot be inf"},
          {R"({"n": "a\nb"})", "problems[0].n", "line break"},
          {R"x({"a": {"expression": "range(999)"}, "b": {"expression": "range(999)"}})x",
           "problems[0]: ", "more than 10,000 problems"},
      },
      R"("problems": [)", "]");
}

TEST(ReaderErrors, ParametersAndDefines) {
  std::string many;
  for (int i = 0; i < 257; ++i) many += fmt::format(R"("p{}": [1],)", i);
  expect_refused(
      {
          {R"("A": [])", "parameters.A: ", "empty"},
          {R"("in": [1])", "parameters.in: ", "keyword"},
          {R"("n": [1])", "parameters.n: ", "a problem value already"},
          {R"("A": {"value": [1]})", "parameters.A: ", "did you mean 'values'"},
          {R"("A": {"values": [1], "define": 0})", "parameters.A.define: ", "true or false"},
          {R"("A": {"values": [1], "default": "x"})", "parameters.A.default: ", "a constant"},
          {R"x("A": [1], "B": "range(A)")x", "parameters.B: ", "'A' varies with the parameters"},
          {R"("A": {"values": [1], "when": "Z"})", "parameters.A.when: ", "unknown name 'Z'"},
          {R"("A": {"values": [1], "when": "A"})", "parameters.A.when: ", "A -> A"},
          {R"("A": {"values": [1], "when": "D"}}, "defines": {"D": "A")",
           "defines.D: ", "D -> A -> D"},
          {R"("A": [1]}, "defines": {"A": 1)", "defines.A: ", "a parameter already"},
          {R"(}, "defines": {"X": "Y", "Y": "Z", "Z": "Y")", "defines.Y: ", "cycle Y -> Z -> Y"},
          {R"(}, "defines": {"T": "float")", "defines.T: ", "unknown name 'float'"},
          {many, "parameters: ", "257 entries, and the limit is 256"},
      },
      R"("problems": [{"n": 1}], "parameters": {)", "}");
}

TEST(ReaderErrors, Arguments) {
  expect_refused(
      {
          {R"("name": "in", "type": "int8", "value": 1)", "arguments[4]: ", "name of arguments[0]"},
          {R"("type": "int8", "value": 1)", "arguments[4]: ", "'name' is missing"},
      },
      with_arguments + "{", "}]");
  expect_refused(
      {
          {R"("type": "int8")", "arguments[4]: ", "needs one of 'value', 'shape'"},
          {R"("type": "int8", "shap": [1])", "arguments[4]: ", "did you mean 'shape'"},
          {R"("type": "int8", "value": 1, "role": "out")",
           ".role: ", "a scalar, which has no 'role'"},
          {R"("type": "flaot32", "value": 1)", "arguments[4].type: ", "float32"},
          {R"("type": "int8x4", "value": [1, 2])", ".value: ", "4 lanes, but there are 2"},
          {R"("type": "int8", "shape": ["TWICE"])", ".shape[0]: ", "only a scratch buffer's"},
          {R"("type": "int{B}", "shape": [1])", ".type: ", "only a scratch buffer's"},
          {R"("texture": "inn")", ".texture: ", "did you mean 'in'"},
          {R"("texture": "n")", ".texture: ", "'n' is not one"},
          {R"("texture": "out", "layout": "array")", ".texture: ", "'out' must be 'in' or 'inout'"},
          {R"("texture": "in", "address": "wrap", "normalized": false)", ".normalized: ", "wrap"},
          {R"("fields": [])", ".fields: ", "empty"},
          {R"("fields": ["x"])", ".fields[0]: ", "write it in place"},
          {R"("fields": [3])", ".fields[0]: ", "an argument's name"},
      },
      with_arguments + R"({"name": "x", )", "}]");
}

TEST(ReaderErrors, Buffers) {
  expect_refused(
      {
          {R"("role": "output")", ".role: ", "none of in, out, inout, scratch"},
          {R"("role": "out", "symbol": true)", ".role: ", "can only be 'in'"},
          {R"("compare": "none")", ".compare: ", "'x' is never compared"},
          {R"("role": "out", "compare": {"shape": ["table[0]"]})",
           ".shape[0]: ", "unknown name 'table'"},
          {R"("role": "out", "tolerance": {})", ".tolerance: ", "needs 'abs' or 'rel'"},
          {R"("role": "out", "tolerance": {"abs": -1})", ".tolerance.abs: ", "negative"},
          {R"("role": "out", "tolerance": {"abs": "B"})", ".tolerance.abs: ", "checked alike"},
          {R"("fill": {})", ".fill: ", "exactly one of"},
          {R"("fill": {"constant": 1, "file": "x"})", ".fill: ", "exactly one of"},
          {R"("fill": {"uniform": [1]})", ".fill.uniform: ", "[low, high]"},
          {R"("fill": {"constant": "B"})", ".fill.constant: ", "the same data"},
          {R"("fill": {"constant": "i"})", ".fill.constant: ", "unknown name 'i'"},
          {R"("fill": {"constant": 1, "sample": true})", ".fill.sample: ", "only a file"},
          {R"("fill": {"constant": 1, "seed": -1})", ".fill.seed: ", "negative"},
      },
      with_arguments + R"({"name": "x", "type": "int8", "shape": [1], )", "}]");
}

TEST(ReaderErrors, LaunchesAndReferences) {
  expect_refused(
      {
          {R"("launch": [])", "launch: ", "empty"},
          {R"("launch": {"block": [1]})", "launch: ", "'grid' is missing"},
          {R"("launch": {"block": [1, 1, 1, 1], "grid": 1})", "launch.block: ", "the limit is 3"},
          {R"("launch": {"block": 1, "grid": 1, "source": "x"})",
           "launch.source: ", "kernel.source"},
          {R"("launch": {"block": 1, "grid": 1, "arguments": ["seed"]})",
           "[0]: ", "argument 'seed'"},
          {R"("launch": {"block": 1, "grid": 1, "arguments": ["table"]})", "[0]: ", "not passed"},
          {R"("launch": [{"clear": ["in"]}])", "launch[0].clear[0]: ", "the role 'in'"},
          {R"("launch": [{"clear": ["n"]}])", "launch[0].clear[0]: ", "only buffers"},
          {R"("launch": [{"clear": ["out"], "grid": 1}])", "launch[0].grid: ", "a step of its own"},
          {R"("reference": "plain")", "reference: ", "expected a launch"},
          {R"("reference": {"parameter": {}})", "reference: ", "did you mean 'parameters'"},
          {R"("reference": {"parameters": {"b": 1}})",
           "reference.parameters.b: ", "did you mean 'B'"},
          {R"("reference": {"files": {"in": "x"}})", "reference.files.in: ", "not an 'out'"},
          {R"("reference": {"files": {}})", "reference: ", "nothing is given for 'out'"},
          {R"("reference": {"files": {"out": "x"}, "fills": {"out": {}}})", ".out: ", "a file too"},
          {R"("reference": {"fills": {"out": {"kernel": {}}}})", ".out: ", "reference a launch"},
          {R"("reference": {"source": "a", "steps": [{"source": "b", "block": 1, "grid": 1}]})",
           "reference.steps[0].source: ", "share one source"},
          {R"("tolerance": {"oot": {"abs": 1}})", "tolerance: ", "did you mean 'out'"},
          {R"("tolerance": {"in": {"abs": 1}})", "tolerance.in: ", "never compared"},
      },
      with_arguments + "],");
}

}  // namespace
}  // namespace varitune::test
