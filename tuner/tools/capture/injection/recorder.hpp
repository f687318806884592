#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "tools/capture/injection/views.hpp"

namespace varitune::capture {

/// A launch as the program asks the driver for it.
struct LaunchCall {
  CUfunction function;  // or a CUkernel
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void** arguments;
  void** extra = nullptr;
  std::array<unsigned, 3> cluster{1, 1, 1};
  bool cooperative = false;

  /// As the second line of a `launch` file.
  std::string shape() const;
};

/// Saves the memory that one launch can reach, before it and after it. Throws LeftOut.
class Recorder {
 public:
  /// Waits for the device, and saves what is there. It uses at most `room` bytes of disk.
  Recorder(const LaunchCall& call, const std::set<std::string>& symbols, const Views& views,
           CUcontext context, std::filesystem::path folder, std::uint64_t room);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// Removes the folder unless `finish` has returned.
  ~Recorder();

  /// Waits for the launch, and saves what it changed.
  void finish(const std::string& kernel);

 private:
  /// An allocation, or its part from one of the kernel's pointers to the next.
  struct Region {
    std::uint64_t size = 0;
    std::string symbol;
    bool holds_pointers = false;
  };

  /// What is saved of a region or a view.
  struct Content {
    std::string stem;  // of its files
    std::uint64_t size;
    std::function<std::string_view(std::uint64_t at)> read;  // as much as fits a chunk
  };

  void read_arguments(const LaunchCall& call, CUfunction function);
  void add_symbols(CUfunction function, const std::set<std::string>& symbols);
  bool add_pointers(std::string_view bytes, bool splits);
  void follow_pointers();
  std::string_view download(CUdeviceptr address, std::uint64_t size);
  std::string_view download(const View& view, std::uint64_t at);
  std::vector<Content> contents();
  void save(const Content& content, const char* extension);
  bool save_if_changed(const Content& content);
  void discard() noexcept;

  std::filesystem::path folder_;
  std::uint64_t room_;
  std::string shape_, chunk_;
  std::vector<std::string> arguments_;
  std::map<CUdeviceptr, Region> regions_;
  std::vector<View> views_;
  CUstream stream_ = nullptr;
  bool finished_ = false;
};

/// The mangled name of what is launched.
std::string symbol_of(const LaunchCall& call);

}  // namespace varitune::capture
