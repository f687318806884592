#include "launch/compile/toolkit_headers.hpp"

#include <set>
#include <unordered_set>

#include <varitune/error.hpp>

#include "core/source/scan.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// Goes by lines, since tokenizing all of CUB would take as long as compiling a small kernel.
std::vector<Include> includes_on_lines(std::string_view text) {
  std::vector<Include> found;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with('#') || line.find("include") == line.npos) continue;
    const std::vector<Include> named = find_includes(tokenize(line)).named;
    found.insert(found.end(), named.begin(), named.end());
  }
  return found;
}

}  // namespace

std::vector<Path> ToolkitHeaders::reached_by(const std::string& source, const Headers& headers) {
  std::set<std::string> files;
  std::vector<const std::string*> unread_files, unread_texts{&source};
  const auto reach = [&](const std::string& file) {
    if (!file.empty() && files.insert(file).second) unread_files.push_back(&file);
  };
  std::unordered_set<const std::string*> texts;
  while (!unread_texts.empty()) {
    const std::string& text = *unread_texts.back();
    unread_texts.pop_back();
    for (const Include& include : includes_on_lines(text)) {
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
    for (const std::string& next : included_by(file)) reach(next);
  }
  return {files.begin(), files.end()};
}

const std::string& ToolkitHeaders::locate(const std::string& folder, const std::string& name) {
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

const std::vector<std::string>& ToolkitHeaders::included_by(const std::string& file) {
  const auto [entry, is_new] = included_.try_emplace(file);
  if (!is_new) return entry->second;
  std::string text;
  try {
    text = read_file(file);
  } catch (const InputError&) {
    return entry->second;  // the compile succeeded, so it did not read this one
  }
  const std::string folder = Path(file).parent_path();
  for (const Include& include : includes_on_lines(text)) {
    entry->second.push_back(locate(include.quoted() ? folder : "", std::string(include.name())));
  }
  return entry->second;
}

}  // namespace varitune
