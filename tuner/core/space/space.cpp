#include "core/space/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <varitune/error.hpp>

#include "core/space/language/tokens.hpp"
#include "core/space/limits.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names;
  for (const auto& entry : values) names.push_back(entry.first);
  return names;
}

Value spelt_as_listed(const std::vector<Problem>& problems, const std::string& name,
                      const Value& given) {
  bool all_real = true, all_whole = true;
  for (const Problem& problem : problems) {
    const Value& listed = problem.at(name);
    if (listed == given) return listed;
    all_real &= listed.is_real();
    all_whole &= listed.is_integer();
  }
  if (all_real && given.is_integer()) return given.as_double();
  const bool is_whole = given.is_real() && std::abs(given.as_double()) < 0x1p63 &&
                        std::trunc(given.as_double()) == given.as_double();
  return all_whole && is_whole ? Value(given.as_int()) : given;
}

bool is_dotted_name(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  return std::all_of(parts.begin(), parts.end(), language::is_identifier);
}

/// `text` with each `{X}` replaced. Braces round anything but a name stay as they are.
std::string replace_placeholders(std::string_view text,
                                 const std::function<std::string(std::string_view)>& replacement) {
  std::string result;
  for (std::size_t close; (close = text.find('}')) != std::string_view::npos;) {
    const std::size_t open = text.rfind('{', close);
    const std::string_view name = text.substr(open + 1, close - open - 1);
    if (open != std::string_view::npos && is_dotted_name(name)) {
      result.append(text.substr(0, open)).append(replacement(name));
    } else {
      result.append(text.substr(0, close + 1));
    }
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

}  // namespace

std::vector<Value> spec::Parameter::list(const Scope& scope) const {
  const auto* expression = std::get_if<Expression>(&values);
  std::vector<Value> all =
      expression ? expression->evaluate_list(scope) : std::get<std::vector<Value>>(values);
  if (all.empty()) throw InputError(place + ": the list of values is empty");
  for (const Value& value : all) check_value(value, place);
  const auto out_of_order = [](const Value& a, const Value& b) { return !(a < b); };
  if (std::adjacent_find(all.begin(), all.end(), out_of_order) != all.end()) {
    std::set<Value> seen;
    std::erase_if(all, [&](const Value& value) { return !seen.insert(value).second; });
  }
  return all;
}

Value spec::Parameter::default_in(const Scope& scope) const {
  return default_value ? *default_value : list(scope).front();
}

std::optional<std::size_t> Space::find_argument(std::string_view argument) const {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].name == argument) return i;
  }
  return std::nullopt;
}

bool Space::is_problem_value(std::string_view word) const {
  return !problems.empty() && problems.front().find(word) != nullptr;
}

bool Space::depends_on_parameters(const Expression& expression) const {
  std::set<std::string_view> read(expression.names().begin(), expression.names().end());
  for (auto define = defines.rbegin(); define != defines.rend(); ++define) {
    if (!read.contains(define->name) || is_problem_value(define->name)) continue;
    read.insert(define->value.names().begin(), define->value.names().end());
  }
  return std::any_of(parameters.begin(), parameters.end(),
                     [&](const spec::Parameter& each) { return read.contains(each.name); });
}

std::vector<std::string> Space::problem_values_read(const Expression& expression) const {
  std::set<std::string> read(expression.names().begin(), expression.names().end());
  for (auto define = defines.rbegin(); define != defines.rend(); ++define) {
    if (!read.contains(define->name) || is_problem_value(define->name)) continue;
    read.insert(define->value.names().begin(), define->value.names().end());
  }
  std::erase_if(read, [&](const std::string& word) { return !is_problem_value(word); });
  return {read.begin(), read.end()};
}

Scope Space::scope(const Problem& problem, const DeviceInfo& device,
                   const Configuration& configuration) const {
  Scope result{.values = device_values(device), .folder = folder};
  for (const Values* given : {&problem, &configuration}) {
    for (const auto& [key, value] : *given) result.values.set(key, value);
  }
  const auto is_bound = [&](const std::string& key) { return result.values.find(key) != nullptr; };
  std::size_t text_bytes = 0;
  for (const spec::Define& define : defines) {
    const std::vector<std::string>& read = define.value.names();
    if (is_problem_value(define.name) || !std::all_of(read.begin(), read.end(), is_bound)) continue;
    Value value = define.value.evaluate(result);
    if (value.is_string()) text_bytes += value.as_string().size();
    if (text_bytes > limits::define_bytes) {
      throw InputError(fmt::format("{}: with '{}', the defines pass the limit of {} of text", file,
                                   define.name, format_bytes(limits::define_bytes)));
    }
    result.values.set(define.name, std::move(value));
  }
  return result;
}

Problem Space::complete(const Problem& given) const {
  Problem problem = problems.empty() ? Problem{} : problems.front();
  for (const auto& [key, value] : given) {
    if (!problem.find(key)) {
      throw InputError(fmt::format("{}: its problems have no value named '{}'{}", file, key,
                                   suggestion(key, names_of(problem))));
    }
    problem.set(key, spelt_as_listed(problems, key, value));
  }
  return problem;
}

std::set<std::string> sizes_in_shapes(const Space& space) {
  std::set<std::string> names;
  for (const spec::Argument& argument : space.arguments) {
    if (!argument.as<spec::Buffer>()) continue;
    for (const Expression& extent : argument.buffer().shape) {
      for (const std::string& name : space.problem_values_read(extent)) names.insert(name);
    }
  }
  return names;
}

bool may_need_alignment(const spec::Argument& argument) {
  const auto* buffer = argument.as<spec::Buffer>();
  if (buffer == nullptr || argument.symbol || buffer->role == Role::scratch) return false;
  const auto is_one = [](const Expression& extent) { return extent.text() == "1"; };
  return !std::ranges::all_of(buffer->shape, is_one);
}

void check_value(const Value& value, std::string_view place) {
  // The values that are refused here would not survive a stored file or a #define.
  if (value.is_real() && !std::isfinite(value.as_double())) {
    throw InputError(fmt::format("{}: a value cannot be {}", place, value.text()));
  }
  if (!value.is_string()) return;
  if (value.as_string().size() > limits::string_bytes) {
    throw InputError(
        fmt::format("{}: a value is longer than {}", place, plural(limits::string_bytes, "byte")));
  }
  if (value.as_string().find_first_of("\r\n") != std::string::npos) {
    throw InputError(fmt::format("{}: a value cannot hold a line break", place));
  }
}

Problem string_values(const Problem& problem) {
  Problem strings;
  for (const auto& [name, value] : problem) {
    if (value.is_string()) strings.set(name, value);
  }
  return strings;
}

Values device_values(const DeviceInfo& device) {
  return {{"device.arch", device.arch},
          {"device.sm_count", device.sm_count},
          {"device.max_threads_per_block", device.max_threads_per_block},
          {"device.max_shared_bytes", device.max_shared_bytes},
          {"device.l2_bytes", device.l2_bytes},
          {"device.is_host", device.is_host()}};
}

std::string substitute(std::string_view text, const Scope& scope, std::string_view place) {
  return replace_placeholders(text, [&](std::string_view name) {
    if (const Value* value = scope.values.find(name)) return value->text();
    throw InputError(fmt::format("{}: in \"{}\": '{}' has no value", place, text, name));
  });
}

std::vector<std::string> placeholders(std::string_view text) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  replace_placeholders(text, [&](std::string_view name) {
    if (seen.insert(name).second) names.emplace_back(name);
    return std::string();
  });
  return names;
}

}  // namespace varitune
