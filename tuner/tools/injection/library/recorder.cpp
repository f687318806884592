#include "tools/injection/library/recorder.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <optional>
#include <thread>

namespace varitune::injection {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t chunk_bytes = 4 << 20;

// A kernel may be waiting for the very thread that is held here, so the wait has an end.
void wait_for_device(const char* what_failed) {
  using namespace std::chrono_literals;
  static auto* const record_all = driver_function<CUresult(CUcontext, CUevent)>("cuCtxRecordEvent");
  CUcontext context = nullptr;
  CUevent event = nullptr;
  require(VARITUNE_DRIVER(cuCtxGetCurrent)(&context), what_failed);
  require(VARITUNE_DRIVER(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING), what_failed);
  CUresult result = record_all(context, event);
  if (result == CUDA_SUCCESS) {
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    while ((result = VARITUNE_DRIVER(cuEventQuery)(event)) == CUDA_ERROR_NOT_READY &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(100us);
    }
  }
  VARITUNE_DRIVER(cuEventDestroy)(event);
  if (result == CUDA_ERROR_NOT_READY) throw LeftOut("the device was still busy after 20 s");
  require(result, what_failed);
}

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

/// The mapped memory around an address. `cuMemGetAddressRange` alone gives one piece of what
/// `cuMemMap` has put together.
std::optional<std::pair<CUdeviceptr, std::size_t>> mapped_range(CUdeviceptr address) {
  CUdeviceptr base = 0, next = 0;
  std::size_t size = 0, more = 0;
  const auto get_range = VARITUNE_DRIVER(cuMemGetAddressRange);
  if (address >> 32 == 0 || address >> 57 != 0 || get_range(&base, &size, address) != CUDA_SUCCESS)
    return std::nullopt;
  const auto [start, reserved] = allocation_of(address);
  while (base + size < start + reserved && get_range(&next, &more, base + size) == CUDA_SUCCESS)
    size = next + more - base;
  return std::pair(base, size);
}

}  // namespace

Recorder::Recorder(const RecordedCall& call, const Views& views, CUcontext context, fs::path folder,
                   std::uint64_t room)
    : folder_(std::move(folder)), room_(room), shape_(call.shape) {
  try {
    for (const Bytes& argument : call.arguments)
      arguments_.emplace_back(reinterpret_cast<const char*>(argument.data()), argument.size());
    for (const auto& [address, size, name] : call.variables) {
      if (name.empty()) regions_.try_emplace(address, Region{size});
    }
    wait_for_device("an earlier kernel failed");
    require(VARITUNE_DRIVER(cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING),
            "no stream could be made");
    for (const std::string& argument : arguments_) add_pointers(argument, /*splits=*/true);
    views_ = views.in(arguments_, context);
    for (const View& view : views_)
      add_pointers({reinterpret_cast<const char*>(&view.address), sizeof view.address},
                   /*splits=*/true);
    for (const auto& [address, size, name] : call.variables)
      regions_.try_emplace(address, Region{size, name});
    follow_pointers();

    std::uint64_t total = 0;
    for (const Content& content : contents()) total += content.size;
    if (total > room_) {
      throw LeftOut("it reaches " + std::to_string(total >> 20) +
                    " MiB, and --limit and the disk leave room for " + std::to_string(room_ >> 20));
    }
    fs::create_directory(folder_);
    for (const Content& content : contents()) save(content, ".before");
  } catch (...) {
    discard();
    throw;
  }
}

Recorder::~Recorder() { discard(); }

void Recorder::discard() noexcept {
  std::error_code ignored;
  if (!finished_) fs::remove_all(folder_, ignored);
  if (stream_ != nullptr) VARITUNE_DRIVER(cuStreamDestroy)(stream_);
}

/// Returns whether any aligned word of `bytes` points into device memory. A kernel is passed whole
/// buffers, so each argument `splits` its allocation. A pointer kept in memory needs no buffer of
/// its own.
bool Recorder::add_pointers(std::string_view bytes, bool splits) {
  bool found = false;
  for (std::size_t at = 0; at + sizeof(CUdeviceptr) <= bytes.size(); at += sizeof(CUdeviceptr)) {
    CUdeviceptr pointer = 0;
    std::memcpy(&pointer, &bytes[at], sizeof pointer);
    const auto range = mapped_range(pointer);
    if (!range) continue;
    const auto [base, size] = *range;
    found = true;

    const auto next = regions_.upper_bound(pointer);
    CUdeviceptr first_free = base;
    if (next != regions_.begin()) {
      auto& [start, region] = *std::prev(next);
      if (pointer < start + region.size && (!splits || pointer == start)) continue;
      region.size = std::min<std::uint64_t>(region.size, pointer - start);
      first_free = std::max(base, start + region.size);
    }
    const CUdeviceptr end =
        next == regions_.end() ? base + size : std::min(base + size, next->first);
    const CUdeviceptr start = splits ? pointer : first_free;
    regions_[start].size = end - start;
  }
  return found;
}

void Recorder::follow_pointers() {
  constexpr std::uint64_t largest_searched = 1 << 20;
  constexpr std::size_t most_regions = 200;
  std::set<CUdeviceptr> searched;
  while (searched.size() < regions_.size()) {
    for (auto& [address, region] : regions_) {
      if (!searched.insert(address).second || region.size > largest_searched) continue;
      region.holds_pointers =
          add_pointers(download(address, region.size), /*splits=*/!region.symbol.empty());
      if (regions_.size() > most_regions) throw LeftOut("it reaches more than 200 allocations");
    }
  }
}

std::string_view Recorder::download(CUdeviceptr address, std::uint64_t size) {
  chunk_.resize(std::min(size, chunk_bytes));
  const auto to = reinterpret_cast<CUdeviceptr>(chunk_.data());
  require(VARITUNE_DRIVER(cuMemcpyAsync)(to, address, chunk_.size(), stream_),
          "its memory cannot be read");
  require(VARITUNE_DRIVER(cuStreamSynchronize)(stream_), "its memory cannot be read");
  return chunk_;
}

/// Whole rows of one slice.
std::string_view Recorder::download(const View& view, std::uint64_t at) {
  CUDA_MEMCPY3D copy = view.source;
  if (copy.srcArray == nullptr && copy.Height == 1)
    return download(copy.srcDevice + at, view.bytes() - at);
  copy.srcY = at / copy.WidthInBytes % copy.Height;
  copy.srcZ = at / copy.WidthInBytes / copy.Height;
  copy.srcHeight = copy.Height;
  copy.dstHeight = copy.Height =
      std::clamp<std::size_t>(chunk_bytes / copy.WidthInBytes, 1, copy.Height - copy.srcY);
  copy.Depth = 1;
  chunk_.resize(copy.WidthInBytes * copy.Height);
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = chunk_.data();
  copy.dstPitch = copy.WidthInBytes;
  require(VARITUNE_DRIVER(cuMemcpy3DAsync)(&copy, stream_), "a texture cannot be read");
  require(VARITUNE_DRIVER(cuStreamSynchronize)(stream_), "a texture cannot be read");
  return chunk_;
}

std::vector<Recorder::Content> Recorder::contents() {
  std::vector<Content> all;
  const auto stem = [&] { return folder_ / std::to_string(all.size()); };
  for (const auto& [start, region] : regions_) {
    all.push_back({stem(), region.size, [this, address = start, size = region.size](auto at) {
                     return download(address + at, size - at);
                   }});
  }
  for (const View& view : views_)
    all.push_back({stem(), view.bytes(), [this, &view](auto at) { return download(view, at); }});
  return all;
}

void Recorder::save(const Content& content, const char* extension) {
  rlimit largest{};  // a write past it would end the program with a signal
  if (content.size > room_ ||
      (getrlimit(RLIMIT_FSIZE, &largest) == 0 && content.size > largest.rlim_cur)) {
    throw LeftOut("its memory does not fit within --limit, the disk or the limit on a file's size");
  }
  room_ -= content.size;
  std::ofstream stream(content.stem + extension, std::ios::binary);
  for (std::uint64_t at = 0; at < content.size && stream; at += chunk_.size())
    stream << content.read(at);
  if (!stream.flush()) throw LeftOut("its memory could not be written to disk");
}

bool Recorder::save_if_changed(const Content& content) {
  std::ifstream stream(content.stem + ".before", std::ios::binary);
  std::string before;
  for (std::uint64_t at = 0; at < content.size; at += before.size()) {
    const std::string_view now = content.read(at);
    before.resize(now.size());
    stream.read(before.data(), std::ssize(before));
    if (now == before) continue;
    save(content, ".after");
    return true;
  }
  return false;
}

void Recorder::finish(const std::string& kernel, bool after_launch) {
  if (after_launch) wait_for_device("the launch failed");
  std::string text = kernel + '\n' + shape_ + '\n';
  for (const std::string& argument : arguments_) text += "argument " + hexadecimal(argument) + '\n';
  const std::vector<Content> all = contents();
  auto next = all.begin();
  bool changed_any = false;
  const auto change_of_next = [&](bool is_writable) {
    const Content& content = *next++;
    const bool changed = after_launch && is_writable && save_if_changed(content);
    changed_any |= changed;
    return changed ? " 1 " : " 0 ";
  };
  for (const auto& [address, region] : regions_) {
    text += "region " + std::to_string(address) + ' ' + std::to_string(region.size) +
            change_of_next(region.symbol.empty()) + (region.holds_pointers ? "1 " : "0 ") +
            std::to_string(allocation_of(address).first) + ' ' +
            (region.symbol.empty() ? "-" : region.symbol) + '\n';
  }
  for (const View& view : views_) {
    text += "view " + view.kind + ' ' + hexadecimal(view.value) + ' ' +
            std::to_string(view.address) + change_of_next(view.kind == "surface") +
            view.description + '\n';
  }
  if (after_launch && !changed_any) throw ChangedNothing();
  if (!(std::ofstream(folder_ / "draft") << text).flush())
    throw LeftOut("it could not be written to disk");
  fs::rename(folder_ / "draft", folder_ / "launch");
  finished_ = true;
}

}  // namespace varitune::injection
