#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/data/element_type.hpp"
#include "tools/injection/library/views.hpp"

namespace varitune::injection {

/// What a recording starts from.
struct RecordedCall {
  std::string shape;
  std::vector<Bytes> arguments;
  struct Variable {
    CUdeviceptr address;
    std::size_t size;
    std::string name;  // empty where its address is among the arguments
  };
  std::vector<Variable> variables;
};

/// A launch that leaves all memory as it was gives nothing to check variants against.
struct ChangedNothing : LeftOut {
  ChangedNothing()
      : LeftOut(
            "it changed no buffer. If it stores nothing, the compiler has dropped its work, and "
            "its "
            "times mean nothing") {}
};

/// Saves the memory that one launch can reach, before it and after it. Throws LeftOut.
class Recorder {
 public:
  /// Waits for the device, and saves what is there. It uses at most `room` bytes of disk.
  Recorder(const RecordedCall& call, const Views& views, CUcontext context,
           std::filesystem::path folder, std::uint64_t room);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// Removes the folder unless `finish` has returned.
  ~Recorder();

  /// With `after_launch`, it waits for the launch, and saves what that changed.
  void finish(const std::string& kernel, bool after_launch);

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

}  // namespace varitune::injection
