#include "launch/compile/header_files.hpp"

#include <algorithm>
#include <unordered_set>

#include <varitune/error.hpp>

#include "core/source/scan.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

struct Directives {
  std::vector<Include> includes;
  std::vector<std::string> macros;
};

/// Goes by lines, since tokenizing all of CUB would take as long as compiling a small kernel.
Directives directives_on_lines(std::string_view text) {
  Directives found;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with('#')) continue;
    if (const std::string_view rest = trim(trim(line).substr(1)); rest.starts_with("define")) {
      const std::string_view macro = trim(rest.substr(std::string_view("define").size()));
      found.macros.emplace_back(macro.begin(), std::ranges::find_if_not(macro, is_word_character));
    } else if (line.find("include") != line.npos) {
      const Includes includes = find_includes(tokenize(line));
      for (const auto* some : {&includes.named, &includes.next})
        found.includes.insert(found.includes.end(), some->begin(), some->end());
    }
  }
  return found;
}

}  // namespace

std::vector<Path> HeaderFiles::reached_by(const std::string& source, const Headers& headers) {
  std::set<std::string> files;
  std::vector<const std::string*> unread_files, unread_texts{&source};
  const auto reach = [&](const std::string& file) {
    if (!file.empty() && files.insert(file).second) unread_files.push_back(&file);
  };
  std::unordered_set<const std::string*> texts;
  while (!unread_texts.empty()) {
    const std::string& text = *unread_texts.back();
    unread_texts.pop_back();
    for (const Include& include : directives_on_lines(text).includes) {
      const std::string name(include.name());
      if (const auto given = headers.find(name); given == headers.end()) {
        reach(locate("", name));
      } else if (texts.insert(&given->second).second) {
        unread_texts.push_back(&given->second);
      }
    }
  }
  while (!unread_files.empty()) {
    const std::string& file = *unread_files.back();
    unread_files.pop_back();
    for (const std::string& next : read(file).included) reach(next);
  }
  return {files.begin(), files.end()};
}

std::set<std::string_view> HeaderFiles::defined_by(const std::string& source,
                                                   const std::set<std::string_view>& names) {
  std::set<std::string_view> defined;
  for (const Path& path : reached_by(source, {})) {
    for (const std::string& macro : read(path).macros) {
      if (const auto found = names.find(macro); found != names.end()) defined.insert(*found);
    }
  }
  return defined;
}

const std::string& HeaderFiles::locate(const std::string& folder, const std::string& name) {
  const auto [entry, is_new] = located_.try_emplace(folder + '\n' + name);
  if (!is_new) return entry->second;
  std::vector<Path> folders = dirs_;
  if (!folder.empty()) folders.insert(folders.begin(), folder);
  for (const Path& each : folders) {
    std::error_code ignored;
    if (!is_regular_file(each / name, ignored)) continue;
    return entry->second = (std::filesystem::canonical(each, ignored) / name).lexically_normal();
  }
  return entry->second;
}

const HeaderFiles::File& HeaderFiles::read(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  std::string text;
  try {
    text = read_file(path);
  } catch (const InputError&) {
    return file;  // no compiler could read it either
  }
  const std::string folder = Path(path).parent_path();
  Directives directives = directives_on_lines(text);
  for (const Include& include : directives.includes)
    file.included.push_back(locate(include.quoted() ? folder : "", std::string(include.name())));
  file.macros = std::move(directives.macros);
  return file;
}

}  // namespace varitune
