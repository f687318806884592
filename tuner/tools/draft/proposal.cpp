#include "tools/draft/proposal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/space/writer.hpp"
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

Json start_space(const SourceFile& file, const std::string& entry, const Path& folder,
                 const Proposal& proposal) {
  const auto from_space = [&](const Path& path) {
    return proximate(absolute(path), folder).string();
  };
  Json kernel{{"source", from_space(file.path())}};
  if (!entry.empty()) kernel["entry"] = entry;
  for (const Path& dir : file.settings().include_dirs)
    kernel["include_dirs"].push_back(from_space(dir));
  for (const std::string& option : file.settings().options) {
    constexpr std::string_view include = "-include ";
    const bool names_file =
        option.starts_with(include) && exists(Path(option.substr(include.size())));
    kernel["options"].push_back(
        names_file ? std::string(include) + from_space(option.substr(include.size())) : option);
  }
  Json space{{"kernel", kernel}, {"parameters", Json::object()}, {"automatic", true}};
  if (!proposal.sizes.empty()) space["problems"] = Json::array({proposal.sizes});
  for (const Proposal::Parameter& parameter : proposal.parameters) {
    Json keys{{"values", parameter.values}};
    if (!parameter.define) keys["define"] = false;
    if (!parameter.when.empty()) keys["when"] = parameter.when;
    space["parameters"][parameter.name] = keys.size() == 1 ? keys["values"] : keys;
  }
  for (const auto& [name, value] : proposal.defines)
    space["defines"][name] = expression_json(value);
  return space;
}

Json launch_json(const ProposedLaunch& launch) {
  Json step{{"block", expression_json(launch.block)}, {"grid", expression_json(launch.grid)}};
  if (!launch.shared_bytes.empty()) step["shared_bytes"] = expression_json(launch.shared_bytes);
  return step;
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
