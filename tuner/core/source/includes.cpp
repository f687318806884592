#include "core/source/includes.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/source/scan.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

bool is_source_name(const Path& name) {
  static constexpr std::array<std::string_view, 13> extensions{
      ".h",   ".hh",  ".hpp", ".hxx", ".cuh", ".inc", ".inl",
      ".ipp", ".tpp", ".def", ".cu",  ".c",   ".cpp"};
  return std::ranges::count(extensions, to_lower(name.extension().string())) > 0;
}

class Walk {
 public:
  Walk(SourceTree& tree, const Root& root) : tree_(tree), root_(root) {}

  std::vector<std::string> run(const std::function<std::string()>& macro_text) {
    if (!visit(root_.main)) return {};
    for (const std::string& name : root_.pre_includes) follow("", name, true);
    std::size_t known = 0;
    do {
      read_new_files();
      known = files_.size();
      if (!computing_.empty()) guess_computed(macro_text());
    } while (known < files_.size());
    return std::move(files_);
  }

 private:
  bool visit(const std::string& key) {
    const std::string* text = tree_.find(key);
    if (text == nullptr) return false;
    if (!seen_.insert(key).second) return true;
    files_.push_back(key);
    if (const auto target = link_target(*text)) follow(key, *target, true);
    return true;
  }

  void follow(const std::string& from, std::string_view name, bool quoted) {
    visit_first(include_candidates(from, name, quoted, root_.include_dirs));
  }

  void visit_first(const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      if (visit(key)) return;
    }
  }

  void read_new_files() {
    while (read_ < files_.size()) {
      const std::string key = files_[read_++];
      const Includes includes = find_includes(tokenize(*tree_.find(key)));
      for (const Include& include : includes.named) follow(key, include.name(), include.quoted());
      for (const Include& include : includes.next) {
        visit_first(next_include_candidates(key, include.name(), root_.include_dirs));
      }
      if (includes.computed) computing_.push_back(key);
    }
  }

  /// Takes every file that a string in the text names, or whose path its words can spell.
  void guess_computed(const std::string& macro_text) {
    Vocabulary words;
    std::vector<std::string_view> strings;
    const auto learn = [&](std::string_view text) {
      const std::vector<Token> tokens = tokenize(text);
      words.add(tokens);
      for (const Token& token : tokens) {
        if (token.kind != Token::Kind::literal || token.text.size() < 3) continue;
        strings.push_back(token.text.substr(1, token.text.size() - 2));
      }
    };
    learn(macro_text);
    for (const std::string& key : files_) learn(*tree_.find(key));
    for (const std::string_view line : split(macro_text, '\n')) strings.push_back(line);

    std::vector<std::string> folders = root_.include_dirs;
    for (const std::string& from : computing_) {
      folders.push_back(source_key(Path(from).parent_path()));
      for (const std::string_view name : strings) {
        if (is_source_name(name)) follow(from, name, true);
      }
    }
    const auto spelt = [&](std::string_view word) { return words.can_spell(word, words); };
    for (const std::string& folder : folders) {
      for (const std::string& name : tree_.list(folder)) {
        if (is_source_name(name) && std::ranges::all_of(words_in(name), spelt)) {
          visit(source_key(Path(folder) / name));
        }
      }
    }
  }

  SourceTree& tree_;
  const Root& root_;
  std::vector<std::string> files_;
  std::set<std::string> seen_;
  std::size_t read_ = 0;
  std::vector<std::string> computing_;  // the files in which a macro names a header
};

}  // namespace

std::string source_key(const Path& path) {
  std::string key = path.string();
  std::ranges::replace(key, '\\', '/');
  key = Path(key).lexically_normal().string();
  if (key.size() > 1 && key.back() == '/') key.pop_back();
  return key == "." ? "" : key;
}

constexpr std::string_view link_mark = "/* a link */ #include \"";

std::string link_to(const std::string& name) { return std::string(link_mark) + name + "\"\n"; }

std::optional<std::string_view> link_target(std::string_view text) {
  if (!text.starts_with(link_mark)) return std::nullopt;
  text.remove_prefix(link_mark.size());
  return text.substr(0, text.find('"'));
}

constexpr std::string_view key_mark = "<source>/";

std::string include_name(const std::string& key) { return std::string(key_mark) + key; }

Path deep_enough(Path folder, const Sources& sources, std::span<const std::string> dirs) {
  std::ptrdiff_t depth = 0;
  const auto allow = [&](const Path& path) {
    depth = std::max(depth, std::count(path.begin(), path.end(), ".."));
  };
  for (const auto& source : sources) allow(source.first);
  std::ranges::for_each(dirs, allow);
  while (depth-- > 0) folder /= "space";
  return folder;
}

std::vector<std::string> include_candidates(const std::string& from, std::string_view name,
                                            bool quoted, std::span<const std::string> dirs) {
  if (name.starts_with(key_mark)) return {std::string(name.substr(key_mark.size()))};
  std::vector<std::string> keys;
  if (quoted || name.starts_with('/')) keys.push_back(source_key(Path(from).parent_path() / name));
  for (const std::string& dir : dirs) keys.push_back(source_key(Path(dir) / name));
  return keys;
}

std::vector<std::string> next_include_candidates(const std::string& from, std::string_view name,
                                                 std::span<const std::string> dirs) {
  std::vector<std::string> keys = include_candidates(from, name, false, dirs);
  auto own = std::ranges::find(keys, from);
  if (own == keys.end()) {  // it names another file than itself
    own = std::ranges::find_if(keys, [&](const std::string& key) {
      return key.size() > name.size() && from.starts_with(key.substr(0, key.size() - name.size()));
    });
  }
  if (own != keys.end()) keys.erase(keys.begin(), own + 1);
  std::erase(keys, from);
  return keys;
}

const std::string* BundledTree::find(const std::string& key) {
  const auto found = sources_.find(key);
  return found == sources_.end() ? nullptr : &found->second;
}

std::vector<std::string> BundledTree::list(const std::string& folder) {
  const std::string prefix = folder.empty() ? "" : folder + '/';
  std::vector<std::string> names;
  for (const auto& [key, text] : sources_) {
    if (!key.starts_with(prefix)) continue;
    std::string name = key.substr(prefix.size());
    if (!name.starts_with("../") && !name.starts_with('/')) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> reachable_files(SourceTree& tree, const Root& root,
                                         const std::function<std::string()>& macro_text) {
  return Walk(tree, root).run(macro_text);
}

}  // namespace varitune
