#include "launch/compile/compile_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/source/tokens.hpp"
#include "core/support/text.hpp"
#include "launch/compile/missing_name.hpp"

namespace varitune {
namespace {

constexpr std::size_t most_messages = 8;
constexpr std::string_view name_map = "__nv_name_map";  // where NVRTC parses entries and symbols

/// A message with the lines that belong to it: the source line, a caret, the instantiations.
struct Message {
  std::string file;
  std::string text;
  std::string source_line;
  bool is_error = false;
};

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// Reads "k.cu(12): error: ..." or "ptxas error : ...".
Message open_message(std::string_view line) {
  Message message{"", std::string(line), "", false};
  const std::size_t close = line.find("): ");
  const std::size_t open = line.rfind('(', close);
  if (close != line.npos && open != line.npos &&
      line.find_first_not_of("0123456789", open + 1) == close) {
    message.file = line.substr(0, open);
    message.text = fmt::format("{}:{}{}", message.file, line.substr(open + 1, close - open - 1),
                               line.substr(close + 1));
    line.remove_prefix(close + 3);
  }
  const std::string severity =
      to_lower(line.substr(0, line.find(':', line.starts_with("nvrtc:") ? 6 : 0)));
  message.is_error = has(severity, "error") || has(severity, "fatal");
  return message;
}

bool is_chatter(std::string_view line) {
  return trim(line).empty() || line.starts_with("Remark: The warnings can be") ||
         has(line, "detected in the compilation of") || line == "Compilation terminated.";
}

std::vector<Message> parse(std::string_view log) {
  std::vector<Message> messages;
  for (const std::string_view line : split(log, '\n')) {
    if (is_chatter(line)) continue;
    // A note names a further place of the message before it.
    if (messages.empty() || (!line.starts_with(' ') && !has(line, "): note"))) {
      messages.push_back(open_message(line));
      continue;
    }
    Message& last = messages.back();
    if (trim(line) == "^" && last.source_line.empty()) {
      last.source_line = last.text.substr(last.text.rfind('\n') + 1);
    }
    last.text.append("\n").append(line);
  }
  return messages;
}

/// Whether a line declares `name`, as `template <typename T>` and `int N = 4;` do.
bool declares(std::string_view line, std::string_view name) {
  static constexpr std::array<std::string_view, 14> openers{
      "auto", "bool",  "char",   "class",  "double",   "float",    "int",
      "long", "short", "size_t", "struct", "typename", "unsigned", "using"};
  const std::vector<Token> tokens = tokenize(line);
  const auto declaration = [&](const Token& before, const Token& token) {
    return token.is(name) && std::ranges::count(openers, before.text) > 0;
  };
  return std::ranges::adjacent_find(tokens, declaration) != tokens.end();
}

std::string hint(const std::vector<Message>& errors, const Program& program) {
  for (const Message& error : errors) {
    if (error.file == name_map) continue;
    if (std::string found = macro_hint(error.file, error.source_line, program); !found.empty())
      return found;
  }
  for (const Message& error : errors) {
    if (program.with_nvcc) break;
    if (has(error.text, "__host__ function") || has(error.source_line, "<<<") ||
        has(error.source_line, "cudaMemcpy") || has(error.source_line, "std::cout")) {
      return "\nhint: NVRTC compiles device code only. Use nvcc, or put host code under #ifndef "
             "__CUDACC_RTC__.";
    }
  }
  return "";
}

/// NVRTC reports errors in the names of entries and symbols in a file of its own, and also when
/// they only follow from errors in the source.
void reword_name_errors(std::vector<Message>& errors, const Program& program) {
  const auto in_name = [](const Message& error) { return error.file == name_map; };
  if (!std::ranges::all_of(errors, in_name)) {
    std::erase_if(errors, in_name);
    return;
  }
  const auto in_entry = [](const Message& error) {
    return !has(error.source_line, "varitune_types");
  };
  std::ranges::stable_partition(errors, in_entry);
  errors.resize(1);
  std::string& text = errors[0].text;
  std::string_view name = errors[0].source_line;
  constexpr std::string_view pragma = "nv_mangled_name ";
  if (!has(name, pragma)) return;
  name = trim(name.substr(name.find(pragma) + pragma.size()));
  const bool is_symbol = name.starts_with('&');
  const std::size_t cause = text.find(' ', text.find("error")) + 1;
  text = missing_name_log(
      program.main,
      fmt::format("{} '{}'", is_symbol ? "symbol" : "kernel", name.substr(is_symbol ? 1 : 0)),
      text.substr(cause, text.find('\n') - cause));
}

}  // namespace

std::string macro_hint(const std::string& file, std::string_view line, const Program& program) {
  const bool own = program.sources->contains(file);
  for (const Program::Macro& macro : program.macros) {
    const bool breaks =
        own ? declares(line, macro.name) : std::ranges::count(words_in(line), macro.name) > 0;
    if (!breaks) continue;
    return fmt::format(
        "\nhint: the {} {} is a macro, and {} uses that name for something else. Rename it{}.",
        macro.from_parameter ? "parameter" : "define", macro.name, file,
        macro.from_parameter
            ? fmt::format(", or give it \"define\": false and pass it in the entry as {{{}}}",
                          macro.name)
            : "");
  }
  return "";
}

std::string first_error(std::string_view log) {
  const std::vector<std::string_view> lines = split(log, '\n');
  const auto error = std::ranges::find_if(lines, [](auto line) { return has(line, "error"); });
  return std::string(error == lines.end() ? log.substr(0, log.find('\n')) : *error);
}

std::string tidy_log(std::string_view log, const Program& program, bool failed) {
  std::vector<Message> messages = parse(log);
  if (failed && std::ranges::any_of(messages, &Message::is_error)) {
    std::erase_if(messages, [](const Message& message) { return !message.is_error; });
    reword_name_errors(messages, program);
  } else if (!failed) {
    std::erase_if(messages, [&](const Message& message) {
      // Names that nothing uses (177, 550) are mostly those of the code that was left out.
      return has(message.text, "PCH") || has(message.text, "#177-D") ||
             has(message.text, "#550-D") || has(message.text, "ptxas info") ||
             (!message.file.empty() && !program.sources->contains(message.file));
    });
  }
  std::vector<std::string> shown;
  for (const Message& message : messages) {
    if (shown.size() < most_messages) shown.push_back(message.text);
  }
  if (messages.size() > shown.size()) {
    shown.push_back(fmt::format("and {} more", messages.size() - shown.size()));
  }
  return join(shown, "\n") + (failed ? hint(messages, program) : "");
}

}  // namespace varitune
