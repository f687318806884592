#include "core/variant/macros.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/source/declarations.hpp"

namespace varitune {
namespace {

std::string macro_text(const Value& value) {
  if (value.is_bool()) return value.as_bool() ? "1" : "0";
  if (std::holds_alternative<std::uint64_t>(value.storage())) return value.text() + "ULL";
  if (value.is_integer() && value.as_int() == std::numeric_limits<std::int64_t>::min()) {
    return "(-9223372036854775807LL - 1)";  // its digits alone do not fit
  }
  std::string text = value.text();
  std::ranges::replace(text, '\n', ' ');
  return text;
}

/// `TYPE_unsigned_int` for the value `unsigned int` of TYPE.
std::string flag_name(const std::string& name, std::string_view value) {
  std::string flag = name + '_';
  for (const char c : value) flag += is_word_character(c) ? c : '_';
  return flag;
}

/// Adds `NAME_value` for each string that the macro may hold. Names that are taken stay as they
/// are.
void add_flags(std::vector<Program::Macro>& macros, const Program::Macro& macro,
               const StringChoices& choices) {
  const auto add = [&](std::string_view value, const char* truth) {
    std::string flag = flag_name(macro.name, value);
    if (std::ranges::count(macros, flag, &Program::Macro::name) > 0) return;
    macros.push_back({std::move(flag), truth, macro.from_parameter});
  };
  if (const auto listed = choices.find(macro.name); listed != choices.end()) {
    for (const std::string& value : listed->second) add(value, value == macro.value ? "1" : "0");
  }
}

}  // namespace

std::vector<Value> parameter_values(const spec::Parameter& parameter, const Scope& scope) {
  const auto* listed = std::get_if<std::vector<Value>>(&parameter.values);
  std::vector<Value> values =
      listed ? *listed : std::get<Expression>(parameter.values).evaluate_list(scope);
  if (parameter.default_value) values.push_back(*parameter.default_value);
  return values;
}

StringChoices string_choices(const Space& space, const Scope& scope) {
  StringChoices choices;
  const auto note = [&](const std::string& name, const Value& value) {
    if (!value.is_string()) return;
    std::vector<std::string>& known = choices[name];
    if (std::ranges::count(known, value.as_string()) == 0) known.push_back(value.as_string());
  };
  for (const spec::Parameter& parameter : space.parameters) {
    for (const Value& value : parameter_values(parameter, scope)) note(parameter.name, value);
  }
  for (const spec::Define& define : space.defines) {
    for (const Problem& problem : space.problems) {
      if (const Value* value = problem.find(define.value.text())) note(define.name, *value);
    }
  }
  return choices;
}

std::vector<Program::Macro> all_macros(const Space& space, const Scope& scope,
                                       const StringChoices& choices) {
  std::vector<Program::Macro> macros;
  std::vector<Program::Macro> own_flags;
  const auto add = [&](const std::string& name, const Value& value, bool from_parameter) {
    macros.push_back({name, macro_text(value), from_parameter});
    if (value.is_string()) {
      own_flags.push_back({flag_name(name, value.as_string()), "1", from_parameter});
    }
  };
  for (const spec::Parameter& parameter : space.parameters) {
    if (parameter.define) add(parameter.name, scope.values.at(parameter.name), true);
  }
  for (const spec::Define& define : space.defines) {
    // Not the scope's value of that name, which may be the problem's.
    add(define.name, define.value.evaluate(scope), false);
  }
  const std::size_t plain = macros.size();
  for (Program::Macro& flag : own_flags) {
    if (std::ranges::count(macros, flag.name, &Program::Macro::name) > 0) continue;
    macros.push_back(std::move(flag));
  }
  for (std::size_t i = 0; i < plain; ++i) add_flags(macros, Program::Macro(macros[i]), choices);
  std::ranges::sort(macros, {}, &Program::Macro::name);
  return macros;
}

void drop_unread_macros(Program& program, const Vocabulary& words) {
  Vocabulary more;
  for (const std::string& name : program.entries) more.add(name);
  for (const std::string& name : program.symbols) more.add(name);
  for (const std::string& option : program.options) more.add(option);

  // A macro's value may name another macro, so repeat until nothing is added.
  std::vector<bool> read(program.macros.size());
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t i = 0; i < read.size(); ++i) {
      const auto& [name, value, from_parameter] = program.macros[i];
      if (read[i]) continue;
      read[i] = words.has(name) || more.has(name) || configures_toolkit(name) ||
                ((words.pastes() || more.pastes()) && words.can_spell(name, more));
      if (read[i] && value.find_first_not_of("0123456789") != std::string::npos) {
        more.add(value);
        grew = true;
      }
    }
  }
  std::size_t at = 0;
  std::vector<Program::Macro> kept;
  for (Program::Macro& macro : program.macros) {
    if (read[at++]) kept.push_back(std::move(macro));
  }
  program.macros = std::move(kept);
}

bool configures_toolkit(std::string_view macro) {
  static constexpr std::array<std::string_view, 10> prefixes{
      "_",   "CCCL_",  "CUB_",       "CUDA_",   "CURAND_",
      "NV_", "NDEBUG", "QUALIFIERS", "THRUST_", "LIBCUDACXX_"};
  return std::ranges::any_of(prefixes, [&](auto prefix) { return macro.starts_with(prefix); });
}

}  // namespace varitune
