#include "compile/compile_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "variant/tokens.hpp"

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

std::string macro_hint(const Message& error, const Program& program) {
  const bool own = program.sources->contains(error.file);
  for (const Program::Macro& macro : program.macros) {
    const bool breaks = own ? declares(error.source_line, macro.name)
                            : std::ranges::count(words_in(error.source_line), macro.name) > 0;
    if (!breaks || error.file == name_map) continue;
    return fmt::format(
        "\nhint: the {} {} is a macro, and {} uses that name for something else. Rename it{}.",
        macro.from_parameter ? "parameter" : "define", macro.name, error.file,
        macro.from_parameter
            ? fmt::format(", or give it \"define\": false and pass it in the entry as {{{}}}",
                          macro.name)
            : "");
  }
  return "";
}

std::string hint(const std::vector<Message>& errors, const Program& program) {
  for (const Message& error : errors) {
    if (std::string found = macro_hint(error, program); !found.empty()) return found;
  }
  for (const Message& error : errors) {
    if (has(error.text, "__host__ function") || has(error.source_line, "<<<") ||
        has(error.source_line, "cudaMemcpy") || has(error.source_line, "std::cout")) {
      return "\nhint: NVRTC compiles device code only. Put host code under #ifndef __CUDACC_RTC__.";
    }
  }
  return "";
}

/// Rewords an error in an entry's or symbol's name, which NVRTC reports in a file of its own.
void reword_name_error(Message& error, const Program& program) {
  const std::string line = error.text.substr(0, error.text.find('\n'));
  const std::size_t cause = line.find("error: ");
  const std::size_t quote = error.source_line.find('"');
  if (cause == std::string::npos || quote == std::string::npos) return;
  const std::string name =
      error.source_line.substr(quote + 1, error.source_line.rfind('"') - quote - 1);
  const bool is_symbol = std::ranges::count(program.symbols, name) > 0;
  error.text = fmt::format("{}: error: cannot find the {} '{}': {}", program.main,
                           is_symbol ? "symbol" : "kernel", name, line.substr(cause + 7));
}

}  // namespace

std::string tidy_log(std::string_view log, const Program& program, bool failed) {
  std::vector<Message> messages = parse(log);
  if (failed && std::ranges::any_of(messages, &Message::is_error)) {
    std::erase_if(messages, [](const Message& message) { return !message.is_error; });
  } else if (!failed) {
    std::erase_if(messages, [&](const Message& message) {
      return has(message.text, "PCH") ||
             (!message.file.empty() && !program.sources->contains(message.file));
    });
  }
  std::vector<std::string> shown;
  for (Message& message : messages) {
    if (message.file == name_map) reword_name_error(message, program);
    if (shown.size() < most_messages) shown.push_back(message.text);
  }
  if (messages.size() > shown.size()) {
    shown.push_back(fmt::format("and {} more", messages.size() - shown.size()));
  }
  return join(shown, "\n") + (failed ? hint(messages, program) : "");
}

}  // namespace varitune
