#pragma once

#include "tools/cli/command.hpp"
#include "tools/draft/source_file.hpp"

namespace varitune::cli {

/// The flags of the commands that compile a source which has no space yet.
class SourceFlags {
 public:
  Flag include_dir_flag() {
    return {"--include-dir", "DIR", "A folder of your own headers; may be repeated",
            &include_dirs_};
  }
  Flag option_flag() {
    return {"--option", "FLAG", "A compiler option, as --option=-DN=4; may be repeated", &options_};
  }

  bool empty() const { return include_dirs_.empty() && options_.empty(); }
  SourceSettings settings(int arch) const {
    return {{include_dirs_.begin(), include_dirs_.end()}, options_, arch};
  }

 private:
  std::vector<std::string> include_dirs_, options_;
};

}  // namespace varitune::cli
