#include "tools/draft/build_flags.hpp"

#include <wordexp.h>

#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/option_files.hpp"
#include "core/support/encoding.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"
#include "core/variant/options.hpp"

namespace varitune {
namespace {

std::vector<std::string> words_of(const Json& entry, const Path& database) {
  if (entry.contains("arguments")) return entry["arguments"];
  wordexp_t found{};
  if (wordexp(entry.at("command").get<std::string>().c_str(), &found, WRDE_NOCMD) != 0)
    throw InputError(database.string() + ": the command of " + entry.at("file").dump() +
                     " is not a plain one");
  std::vector<std::string> words(found.we_wordv, found.we_wordv + found.we_wordc);
  wordfree(&found);
  return words;
}

std::vector<std::string> flags_for_device(const std::vector<std::string>& words,
                                          const Path& folder) {
  const SortedOptions sorted = sort_options(with_option_files(words, folder));
  std::vector<std::string> flags;
  flags.reserve(words.size());
  for (const std::string& dir : sorted.include_dirs)
    flags.push_back("-I" + proximate(folder / dir).string());
  for (const std::string& file : sorted.pre_includes)
    flags.push_back("-include " + proximate(folder / file).string());
  const std::vector<std::string> options = spell_out_defines(sorted.options);
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (options[at].ends_with("-use_fast_math")) flags.push_back(options[at]);
    for (const std::string flag :
         {"-D", "-U", "-std", "--std", "-fmad", "--fmad", "-ftz", "--ftz", "-prec-div",
          "--prec-div", "-prec-sqrt", "--prec-sqrt", "-maxrregcount", "--maxrregcount"}) {
      const auto value = option_value(options, at, {flag});
      if (!value) continue;
      flags.push_back(flag + (flag.size() == 2 ? "" : "=") + *value);
      break;
    }
  }
  return flags;
}

}  // namespace

std::vector<std::string> build_flags(const Path& source, const Path& near) {
  std::vector<Path> folders{near};
  for (Path above = absolute(source).lexically_normal(); above.has_relative_path();) {
    above = above.parent_path();
    folders.insert(folders.end(), {above, above / "build"});
  }
  for (const Path& folder : folders) {
    const Path database = folder / "compile_commands.json";
    std::error_code ignored;
    if (!is_regular_file(database, ignored)) continue;
    try {
      for (const Json& entry : Json::parse(decode_text(read_file(database), database.string()))) {
        const Path directory = folder / entry.at("directory").get<std::string>();
        if (equivalent(directory / entry.at("file").get<std::string>(), source, ignored))
          return flags_for_device(words_of(entry, database), directory);
      }
    } catch (const Json::exception& error) {
      throw InputError(database.string() + ": " + error.what());
    }
  }
  return {};
}

}  // namespace varitune
