#include "launch/compile/precompiled.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

namespace varitune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_entries = 3;  // each takes 100 MB or more
constexpr std::uintmax_t least_free_bytes = std::uintmax_t{2} << 30;
constexpr std::string_view folder_prefix = "varitune-pch-";

Descriptor try_lock(const Path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor();
}

/// Removes what processes left that were killed while they made a header.
void sweep(const Path& parent) {
  // A folder is unlocked for a moment after it is made.
  const auto settled = fs::file_time_type::clock::now() - std::chrono::seconds(10);
  std::error_code error;
  for (fs::directory_iterator at(parent, error); !error && at != fs::end(at); at.increment(error)) {
    if (!at->path().filename().string().starts_with(folder_prefix)) continue;
    std::error_code ignored;
    if (at->last_write_time(ignored) < settled && try_lock(at->path())) {
      fs::remove_all(at->path(), ignored);
    }
  }
}

/// NVRTC writes a header only to a path of its own. This holds one until the file has been opened.
class PchFolder {
 public:
  PchFolder() {
    std::error_code error;
    const Path parent = fs::temp_directory_path(error);
    if (error) return;
    sweep(parent);
    if (fs::space(parent, error).available < least_free_bytes || error) return;
    std::string pattern = parent / fmt::format("{}XXXXXX", folder_prefix);
    if (mkdtemp(pattern.data()) == nullptr) return;
    folder_ = pattern;
    lock_ = try_lock(folder_);
  }
  PchFolder(const PchFolder&) = delete;
  PchFolder& operator=(const PchFolder&) = delete;
  ~PchFolder() {
    std::error_code ignored;
    if (usable()) fs::remove_all(folder_, ignored);
  }

  bool usable() const { return !folder_.empty(); }
  Path file() const { return folder_ / "preamble.pch"; }

 private:
  Path folder_;
  Descriptor lock_;
};

/// All that parsing the preamble depends on. Register caps are tuned often, and come later.
std::string key_of(const nvrtc::Request& request, const std::string& preamble) {
  std::string key = preamble;
  for (const std::string& option : request.options) {
    if (option.find("-maxrregcount") == std::string::npos &&
        !option.starts_with("--ptxas-options")) {
      key += '\n' + option;
    }
  }
  return key;
}

/// Whether the compiler gave up, as on a full disk, rather than found fault with the source.
bool broke_down(const nvrtc::Result& result) {
  return !result.binary && (result.log.find("catastrophic error") != std::string::npos ||
                            result.log.find("internal error") != std::string::npos);
}

nvrtc::Result compile_with(const nvrtc::Request& plain, const std::string& option) {
  nvrtc::Request request = plain;
  // 20283 says that nothing after the `#line` that follows the preamble is precompiled.
  request.options.insert(request.options.end(),
                         {option, "--pch-messages=false", "--diag-suppress=20283"});
  nvrtc::Result result = nvrtc::compile(request);
  if (result.binary) result.binary->alone = false;
  return result;
}

}  // namespace

nvrtc::Result PrecompiledHeaders::compile(const nvrtc::Request& request,
                                          const std::string& preamble) {
  if (!nvrtc::enable_precompiled_headers()) return nvrtc::compile(request);
  const std::string key = key_of(request, preamble);
  if (const auto known = std::ranges::find(entries_, key, &Entry::key); known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    if (!known->file) return nvrtc::compile(request);
    nvrtc::Result result =
        compile_with(request, fmt::format("--use-pch=/proc/self/fd/{}", known->file.get()));
    return broke_down(result) ? nvrtc::compile(request) : result;
  }

  if (entries_.size() == most_entries) entries_.pop_back();
  Entry& entry = entries_.emplace_front(Entry{key, {}});
  const PchFolder folder;
  if (!folder.usable()) return nvrtc::compile(request);
  nvrtc::Result result = compile_with(request, "--create-pch=" + folder.file().string());
  if (broke_down(result)) return nvrtc::compile(request);
  entry.file = Descriptor(open(folder.file().c_str(), O_RDONLY | O_CLOEXEC));
  if (!entry.file && !result.binary) entries_.pop_front();  // the next variant may get further
  return result;
}

}  // namespace varitune
