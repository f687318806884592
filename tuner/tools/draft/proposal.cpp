#include "tools/draft/proposal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune {

Proposal::Parameter* Proposal::find(std::string_view name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

std::optional<Value> Proposal::evaluate(const std::string& expression) const {
  try {
    return Expression(frozen(expression), "").evaluate({.values = sizes});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool Proposal::varies(std::string_view expression) const {
  return frozen(expression) != expression;
}

std::string Proposal::frozen(std::string_view expression) const {
  std::string text;
  const char* copied = expression.data();
  for (const std::string_view word : words_in(expression)) {
    const auto found = std::ranges::find(parameters, word, &Parameter::name);
    if (found == parameters.end()) continue;
    text.append(copied, word.data()).append(found->values.front().text());
    copied = word.data() + word.size();
  }
  return text.append(copied, expression.data() + expression.size());
}

std::string block_of(const std::vector<Line>& lines) {
  std::string text = "\n";
  for (const Line& line : lines) {
    text += fmt::format("    {}{}{}{}\n", line.text, &line == &lines.back() ? "" : ",",
                        line.comment.empty() ? "" : "  // ", line.comment);
  }
  return lines.empty() ? "" : text + "  ";
}

std::string in_quotes(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    json += c >= 0 && c < ' ' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return json + '"';
}

std::string as_json(const std::string& expression) {
  const Value value = Value::parse(expression);
  return value.is_string() ? in_quotes(expression) : value.text();
}

std::string as_json(const std::vector<std::string>& expressions) {
  std::string text;
  for (const std::string& each : expressions) text += (text.empty() ? "" : ", ") + as_json(each);
  return '[' + text + ']';
}

std::string kernel_keys(const SourceFile& file, const std::string& entry, const Path& folder) {
  const auto from_space = [&](const Path& path) {
    return proximate(absolute(path), folder).string();
  };
  std::string keys = "\"source\": " + in_quotes(from_space(file.path()));
  if (!entry.empty()) keys += ", \"entry\": " + in_quotes(entry);
  std::vector<std::string> dirs, options;
  for (const Path& dir : file.settings().include_dirs) dirs.push_back(in_quotes(from_space(dir)));
  for (const std::string& option : file.settings().options) {
    constexpr std::string_view include = "-include ";
    const bool names_file =
        option.starts_with(include) && exists(Path(option.substr(include.size())));
    options.push_back(in_quotes(
        names_file ? std::string(include) + from_space(option.substr(include.size())) : option));
  }
  if (!dirs.empty()) keys += fmt::format(", \"include_dirs\": [{}]", join(dirs, ", "));
  if (!options.empty()) keys += fmt::format(", \"options\": [{}]", join(options, ", "));
  return fmt::format("  \"kernel\": {{{}}},\n", keys);
}

std::string parameter_keys(const Proposal& proposal, const std::vector<std::string>& constraints) {
  std::vector<Line> parameters, defines;
  for (const Proposal::Parameter& parameter : proposal.parameters) {
    std::vector<std::string> values;
    values.reserve(parameter.values.size());
    for (const Value& value : parameter.values) values.push_back(value.text());
    std::string more = parameter.define ? "" : R"(, "define": false)";
    if (!parameter.when.empty()) more += ", \"when\": " + in_quotes(parameter.when);
    parameters.push_back(
        {in_quotes(parameter.name) + ": " +
         (more.empty() ? as_json(values)
                       : fmt::format(R"({{"values": {}{}}})", as_json(values), more))});
  }
  for (const auto& [name, value] : proposal.defines) {
    defines.push_back({in_quotes(name) + ": " + as_json(value)});
  }
  std::string text = fmt::format("  \"parameters\": {{{}}},\n", block_of(parameters));
  if (!defines.empty()) text += fmt::format("  \"defines\": {{{}}},\n", block_of(defines));
  if (!constraints.empty()) text += fmt::format("  \"constraints\": {},\n", as_json(constraints));
  return text;
}

std::string launch_keys(const ProposedLaunch& launch) {
  return fmt::format(
      R"("block": {}, "grid": {}{})", as_json(launch.block), as_json(launch.grid),
      launch.shared_bytes.empty() ? "" : ", \"shared_bytes\": " + as_json(launch.shared_bytes));
}

std::string block_constraint(const ProposedLaunch& launch) {
  std::vector<std::string> factors = launch.block;
  std::ranges::transform(factors, factors.begin(), as_factor);
  return fmt::format("1 <= {} <= device.max_threads_per_block", join(factors, " * "));
}

std::string as_factor(const std::string& expression) {
  return std::ranges::all_of(expression, is_word_character) ? expression : '(' + expression + ')';
}

}  // namespace varitune
