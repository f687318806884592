// A journal as a file: its lock and its lines.
#pragma once

#include <functional>
#include <string_view>

#include "core/store/journal.hpp"

namespace varitune {

/// The right to change a journal and the winners file beside it. Makes the journal if need be.
class JournalLock {
 public:
  /// Waits for the lock. Throws Error.
  explicit JournalLock(Path path);

  /// Adds `line` on a line of its own, or throws Error and leaves the file as it was.
  void append(std::string_view line);

 private:
  Path path_;
  Descriptor file_;
};

/// As scan_journal, with each trial's text too.
void scan_lines(const Path& path, const Warn& warn,
                const std::function<void(std::string_view line, Trial&&)>& take);

}  // namespace varitune
