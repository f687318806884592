#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <set>

#include "core/support/files.hpp"
#include "core/support/text.hpp"
#include "measure/host/grid_runner.hpp"
#include "measure/host/host.hpp"
#include "measure/host/module.hpp"
#include "measure/host/write_watch.hpp"

namespace varitune {
namespace host {
namespace {

template <typename T = void>
T* pointer(Address address) {
  return reinterpret_cast<T*>(address);
}

/// Ends as near to its upper guard as its alignment allows. It is in `all` while it lives.
struct Buffer : Memory {
  using Set = std::set<const Buffer*>;
  static constexpr std::size_t guard_bytes = 16 << 20;  // many rows of a large image

  Buffer(std::size_t bytes, std::shared_ptr<Set> set)
      : pages(bytes, guard_bytes), all(std::move(set)) {
    madvise(pages.begin(), bytes, MADV_HUGEPAGE);  // spares a large one most of its page faults
    size = bytes;
    after = -bytes % 16;
    before = pages.end() - pages.begin() - size - after;
    address = reinterpret_cast<Address>(pages.begin()) + before;
    all->insert(this);
  }
  ~Buffer() override { all->erase(this); }

  GuardedPages pages;
  std::shared_ptr<Set> all;
  mutable std::optional<WriteWatch> watch;
};

void check(const Command& command) {
  if (const auto* launch = std::get_if<Launch>(&command)) {
    static_cast<const HostFunction&>(*launch->function).check(*launch);
  }
}

class HostRecording : public RecordedCommands {
 public:
  HostRecording(Device& device, std::span<const Command> commands)
      : device_(device), commands_(commands.begin(), commands.end()) {
    std::ranges::for_each(commands_, check);
  }

  double time() override {
    const auto start = std::chrono::steady_clock::now();
    for (const Command& command : commands_) device_.enqueue(command);
    const auto end = std::chrono::steady_clock::now();
    device_.finish();
    return std::chrono::duration<double, std::micro>(end - start).count();
  }

 private:
  Device& device_;
  std::vector<Command> commands_;
};

/// A command runs as it is queued. A fault is kept for the next call that waits, as on a GPU.
class HostDevice : public Device {
 public:
  const DeviceInfo& info() const override { return info_; }

  /// Half of the machine's memory is left to everything else.
  std::uint64_t free_bytes() const override {
    std::uint64_t left = total_memory() / 2;
    for (const Buffer* buffer : *buffers_) left -= std::min<std::uint64_t>(left, buffer->size);
    return std::min(left, available_memory());
  }

  std::unique_ptr<Memory> allocate(std::size_t size) override {
    if (const std::uint64_t left = free_bytes(); size > left) {
      throw OutOfMemory(
          fmt::format("out of memory: {} wanted, {} free", format_bytes(size), format_bytes(left)));
    }
    return std::make_unique<Buffer>(size, buffers_);
  }

  std::unique_ptr<Memory> allocate_fenced(std::size_t size) override {
    return allocate((size + page_size() - 1) / page_size() * page_size());
  }

  std::optional<std::uint64_t> stamp(const Memory& memory) override {
    constexpr std::size_t worth_watching = 1 << 20;
    const auto* buffer = dynamic_cast<const Buffer*>(&memory);
    if (buffer == nullptr || memory.size < worth_watching) return std::nullopt;
    if (!buffer->watch)
      buffer->watch.emplace(std::span(pointer<char>(memory.address), memory.size));
    return buffer->watch->stamp();
  }

  std::unique_ptr<Texture> make_texture(Address buffer, ElementType type, const Shape& shape,
                                        const TextureStyle& style) override {
    return make_host_texture(buffer, type, shape, style);
  }

  std::unique_ptr<Module> load(const Binary& binary) override { return load_module(binary); }

  void enqueue(const Command& command) override {
    check(command);
    if (fault_.empty()) std::visit([this](const auto& each) { run(each); }, command);
  }

  std::unique_ptr<RecordedCommands> record(std::span<const Command> commands) override {
    return std::make_unique<HostRecording>(*this, commands);
  }

  void dirty_shared_memory(std::uint32_t word) override { dirty_word_ = word; }

  void set_schedule(Module& module, RunSchedule schedule) override { reorder(module, schedule); }

  void upload(Address to, std::span<const std::byte> from) override {
    finish();
    std::copy_n(from.data(), from.size(), pointer<std::byte>(to));
  }

  void download(std::span<std::byte> to, Address from) override {
    finish();
    std::copy_n(pointer<std::byte>(from), to.size(), to.begin());
  }

  void finish() override {
    std::fflush(stdout);  // what kernels printed
    if (!fault_.empty()) throw DeviceFault(fault_);
  }

 private:
  void run(const SetBytes& set) {
    if (set.size != 0) std::memset(pointer(set.address), set.value, set.size);
  }
  void run(const CopyBytes& copy) {
    if (copy.size != 0) std::memmove(pointer(copy.to), pointer(copy.from), copy.size);
  }
  void run(const Launch& launch) {
    if (const auto fault = runner_.run(launch, dirty_word_)) {
      fault_ = fault->what + whereabouts(fault->address);
    }
  }

  std::string whereabouts(const char* bad) const {
    if (bad == nullptr) return "";
    const auto address = reinterpret_cast<Address>(bad);
    for (const Buffer* buffer : *buffers_) {
      if (!buffer->pages.guards(bad)) continue;
      return fmt::format(" at offset {} of a buffer of {}",
                         static_cast<std::int64_t>(address - buffer->address),
                         plural(buffer->size, "byte"));
    }
    return fmt::format(" at {:#x}, far from any buffer", address);
  }

  DeviceInfo info_ = describe_host();
  std::shared_ptr<Buffer::Set> buffers_ = std::make_shared<Buffer::Set>();
  GridRunner runner_;
  std::uint32_t dirty_word_ = 0xFFFFFFFF;
  std::string fault_;
};

std::string processor_name() {
  const std::string text = access("/proc/cpuinfo", R_OK) == 0 ? read_file("/proc/cpuinfo") : "";
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

}  // namespace
}  // namespace host

DeviceInfo describe_host() {
  return {.description = host::processor_name(), .memory_bytes = host::total_memory()};
}

std::unique_ptr<Device> open_host_device() { return std::make_unique<host::HostDevice>(); }

}  // namespace varitune
