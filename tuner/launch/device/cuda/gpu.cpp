#include "launch/device/cuda/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "launch/compile/elf.hpp"
#include "launch/device/cuda/module.hpp"
#include "launch/device/cuda/monitor.hpp"
#include "launch/device/cuda/tensor_map.hpp"
#include "launch/device/cuda/texture.hpp"
#include "launch/device/own_kernels.hpp"

namespace varitune {

EmbeddedFiles gpu_kernel_files();

namespace cuda {
namespace {

using Event = Owned<CUevent, &Driver::cuEventDestroy>;
using CapturedGraph = Owned<CUgraph, &Driver::cuGraphDestroy>;

CUdevice device_at(int index) {
  CUdevice device = 0;
  if (driver().cuDeviceGet(&device, index) != CUDA_SUCCESS) {
    throw NoDeviceError(fmt::format("there is no GPU {}", index));
  }
  return device;
}

std::string uuid_of(CUdevice device) {
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid(&uuid, device), "reading the device's UUID");
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    const bool group_starts = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text +=
        fmt::format("{}{:02x}", group_starts ? "-" : "", static_cast<std::uint8_t>(uuid.bytes[i]));
  }
  return text;
}

/// The driver finds room for a kernel's own frame and for the compiler's helpers. It cannot know
/// how deep other calls go.
bool calls_functions(const Binary& cubin) {
  constexpr unsigned char entry_flag = 0x10;
  return std::ranges::any_of(elf::symbols(cubin.image), [](const elf::Symbol& each) {
    return ELF64_ST_TYPE(each.st_info) == STT_FUNC && (each.st_other & entry_flag) == 0 &&
           each.name.find("$__internal") == each.name.npos;
  });
}

struct GpuMemory final : Memory {
  Owned<CUdeviceptr, &Driver::cuMemFree> allocation;
};

/// Pages that are mapped in the middle of a larger range of addresses.
class FencedMemory final : public Memory {
 public:
  FencedMemory(CUdevice device, std::size_t at_least) {
    constexpr std::size_t gap = 256 << 20;
    constexpr std::string_view action = "mapping memory between gaps";
    const Driver& api = driver();
    const CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, device};
    const CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    std::size_t page = 1;
    check(api.cuMemGetAllocationGranularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
          action);
    size = std::max<std::size_t>((at_least + page - 1) / page, 1) * page;
    check(api.cuMemCreate(pages_.put(), size, &kind, 0), action);
    check(api.cuMemAddressReserve(&range_.start, size + 2 * gap, 0, 0, 0), action);
    range_.size = size + 2 * gap;
    address = range_.start + gap;
    check(api.cuMemMap(address, size, 0, pages_.get(), 0), action);
    mapping_.start = address;
    mapping_.size = size;
    const CUmemAccessDesc access{location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check(api.cuMemSetAccess(address, size, &access, 1), action);
  }
  // Unlike cuMemFree, unmapping does not wait for the commands that use the memory.
  ~FencedMemory() override { driver().cuCtxSynchronize(); }

 private:
  template <auto Driver::*Free>
  struct Addresses {
    CUdeviceptr start = 0;
    std::size_t size = 0;

    ~Addresses() {
      if (size != 0) (driver().*Free)(start, size);
    }
  };

  Owned<CUmemGenericAllocationHandle, &Driver::cuMemRelease> pages_;
  Addresses<&Driver::cuMemAddressFree> range_;
  Addresses<&Driver::cuMemUnmap> mapping_;
};

class Gpu final : public Device {
 public:
  Gpu(CUdevice device, std::size_t margin, unsigned companions)
      : device_(device), info_(describe(device)), margin_(margin), companions_(companions) {
    // All three take a good part of a second.
    monitor_ = std::async(std::launch::async, [uuid = uuid_of(device)] { return Monitor(uuid); });
    auto kernels = std::async(std::launch::async, [this] {
      return compile_own_kernels(*make_gpu_compiler(info_.arch), gpu_kernel_files(),
                                 {"varitune_gate", "varitune_dirty"});
    });
    CUcontext context = nullptr;
    check(api_.cuDevicePrimaryCtxRetain(&context, device), "opening the GPU");
    check(api_.cuCtxSetCurrent(context), "opening the GPU");
    // The threads' stacks are half of a context's memory, which a companion may be short of.
    lacks_stack_ = companions > 0 && api_.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 0) == CUDA_SUCCESS;

    check(api_.cuStreamCreate(stream_.put(), CU_STREAM_NON_BLOCKING), "making a stream");
    check(api_.cuEventCreate(start_.put(), CU_EVENT_DEFAULT), "making an event");
    check(api_.cuEventCreate(stop_.put(), CU_EVENT_DEFAULT), "making an event");
    check(api_.cuMemHostAlloc(gate_.put(), sizeof(unsigned), CU_MEMHOSTALLOC_DEVICEMAP),
          "allocating pinned memory");
    open_gate();
    kernels_ = std::make_unique<CudaModule>(*kernels.get());
  }

  const DeviceInfo& info() const override { return info_; }

  std::uint64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(api_.cuMemGetInfo(&free, &total), "asking for the free memory");
    return free;
  }

  std::unique_ptr<Memory> allocate(std::size_t size) override {
    auto memory = std::make_unique<GpuMemory>();
    check(api_.cuMemAlloc(memory->allocation.put(), std::max<std::size_t>(size + 2 * margin_, 1)),
          fmt::format("allocating {} bytes", size));
    memory->address = memory->allocation.get() + margin_;
    memory->size = size;
    memory->before = memory->after = margin_;
    return memory;
  }

  std::unique_ptr<Memory> allocate_fenced(std::size_t size) override {
    return std::make_unique<FencedMemory>(device_, size);
  }

  std::unique_ptr<Texture> make_texture(Address buffer, ElementType type, const Shape& shape,
                                        const TextureStyle& style) override {
    return cuda::make_texture(stream_.get(), buffer, type, shape, style);
  }

  EncodedTensorMap encode(const TensorMapRequest& request) override {
    return encode_tensor_map(request);
  }

  std::unique_ptr<Module> load(const Binary& binary) override {
    if (lacks_stack_ && calls_functions(binary)) provide_stack();
    return std::make_unique<CudaModule>(binary);
  }

  void provide_stack() override {
    constexpr std::size_t usual_bytes = 1024;
    if (lacks_stack_)
      check(api_.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, usual_bytes), "allocating the threads' stacks");
    lacks_stack_ = false;
  }

  void enqueue(const Command& command) override {
    std::visit([this](const auto& held) { submit(held); }, command);
  }

  std::unique_ptr<RecordedCommands> record(std::span<const Command> commands) override {
    return instantiate(capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, [&] {
      for (const Command& command : commands) enqueue(command);
    }));
  }

  std::unique_ptr<RecordedCommands> record_calls(const ForeignCall& call, int times) override {
    const auto queue = [this, call, times] {
      for (int i = 0; i < times; ++i) call(stream_.get());
    };
    // The first calls compile and allocate, which those in a graph then need not.
    for (int i = 0; i < 2; ++i) call(stream_.get());
    finish();
    try {
      const CapturedGraph graph = capture(CU_STREAM_CAPTURE_MODE_RELAXED, queue);
      std::size_t nodes = 0;
      check(api_.cuGraphGetNodes(graph.get(), nullptr, &nodes), "reading a graph");
      return nodes == 0 ? nullptr : instantiate(graph);
    } catch (const std::exception&) {  // some libraries refuse to be captured
      return std::make_unique<Recording>(*this, queue);
    }
  }

  void dirty_shared_memory(std::uint32_t word) override {
    const auto words = static_cast<unsigned>(info_.max_shared_bytes / sizeof word);
    submit(Launch{.function = &kernels_->function("varitune_dirty"),
                  .grid = {2ULL * info_.sm_count, 1, 1},
                  .block = {256, 1, 1},
                  .shared_bytes = info_.max_shared_bytes,
                  .arguments = pack_arguments(word, words)});
  }

  void set_schedule(Module& module, RunSchedule schedule) override {
    upload(module.symbol(schedule_symbol).address, bytes_of(schedule));
  }

  void upload(Address to, std::span<const std::byte> from) override {
    if (!from.empty()) {
      check(api_.cuMemcpyHtoDAsync(to, from.data(), from.size(), stream_.get()), "uploading");
    }
    finish();
  }

  void download(std::span<std::byte> to, Address from) override {
    if (!to.empty()) {
      check(api_.cuMemcpyDtoHAsync(to.data(), from, to.size(), stream_.get()), "downloading");
    }
    finish();
  }

  // Whatever its code, an error here is a kernel's, and newer GPUs have new ways to crash.
  void finish() override {
    try {
      check(api_.cuStreamSynchronize(stream_.get()), "running a kernel");
    } catch (const LaunchError& error) {
      throw DeviceFault(error.what());
    }
  }

  std::vector<std::string> disturbances(bool expect_power_limit) override {
    return monitor_.get().disturbances(expect_power_limit, companions_);
  }

 private:
  struct Recording final : RecordedCommands {
    Recording(Gpu& owner, std::function<void()> work) : gpu(owner), queue(std::move(work)) {}
    double time() override { return gpu.time(queue); }

    Gpu& gpu;
    std::function<void()> queue;
  };

  CapturedGraph capture(CUstreamCaptureMode mode, const std::function<void()>& queue) {
    CapturedGraph graph;
    check(api_.cuStreamBeginCapture(stream_.get(), mode), "capturing a graph");
    try {
      queue();
    } catch (...) {
      api_.cuStreamEndCapture(stream_.get(), graph.put());
      throw;
    }
    check(api_.cuStreamEndCapture(stream_.get(), graph.put()), "capturing a graph");
    return graph;
  }

  std::unique_ptr<RecordedCommands> instantiate(const CapturedGraph& graph) {
    const auto executable = std::make_shared<Owned<CUgraphExec, &Driver::cuGraphExecDestroy>>();
    check(api_.cuGraphInstantiateWithFlags(executable->put(), graph.get(), 0),
          "instantiating a graph");
    check(api_.cuGraphUpload(executable->get(), stream_.get()), "uploading a graph");
    return std::make_unique<Recording>(*this, [this, executable] {
      check(api_.cuGraphLaunch(executable->get(), stream_.get()), "launching a graph");
    });
  }

  /// Behind the gate, the events and the work between them are all queued before any runs, so
  /// the host's speed is not in the time.
  double time(const std::function<void()>& queue) {
    submit(Launch{.function = &kernels_->function("varitune_gate"),
                  .arguments = pack_arguments(gate_.get(), ++ticket_)});
    check(api_.cuEventRecord(start_.get(), stream_.get()), "recording an event");
    queue();
    check(api_.cuEventRecord(stop_.get(), stream_.get()), "recording an event");
    open_gate();
    finish();
    float milliseconds = 0;
    check(api_.cuEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the time");
    return 1e3 * milliseconds;
  }

  void open_gate() { std::atomic_ref(*static_cast<unsigned*>(gate_.get())).store(ticket_); }

  void submit(const Launch& launch) {
    std::vector<void*> arguments(launch.arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = const_cast<std::byte*>(launch.arguments[i].data());
    }
    check(ReadyLaunch(launch)(stream_.get(), arguments.data()), "the launch");
  }

  void submit(const SetBytes& set) {
    if (set.size == 0) return;
    check(api_.cuMemsetD8Async(set.address, set.value, set.size, stream_.get()), "setting memory");
  }

  void submit(const CopyBytes& copy) {
    if (copy.size == 0) return;
    check(api_.cuMemcpyDtoDAsync(copy.to, copy.from, copy.size, stream_.get()), "copying memory");
  }

  const Driver& api_ = driver();
  CUdevice device_;
  DeviceInfo info_;
  std::size_t margin_;
  unsigned companions_;
  bool lacks_stack_ = false;
  std::shared_future<Monitor> monitor_;
  Owned<CUstream, &Driver::cuStreamDestroy> stream_;
  Event start_, stop_;
  Owned<void*, &Driver::cuMemFreeHost> gate_;
  unsigned ticket_ = 0;
  std::unique_ptr<CudaModule> kernels_;
};

}  // namespace
}  // namespace cuda

std::vector<GpuListing> list_gpus() {
  int count = 0;
  cuda::check(cuda::driver().cuDeviceGetCount(&count), "counting the GPUs");
  if (count == 0) throw NoDeviceError("the NVIDIA driver found no GPU");
  std::vector<GpuListing> gpus(count);
  for (int index = 0; index < count; ++index) {
    const CUdevice device = cuda::device_at(index);
    gpus[index] = {cuda::describe(device), cuda::uuid_of(device)};
  }
  return gpus;
}

std::unique_ptr<Device> open_gpu(int index, std::size_t margin, unsigned companions) {
  return std::make_unique<cuda::Gpu>(cuda::device_at(index), margin, companions);
}

bool holds_gpu(int index) {
  unsigned flags = 0;
  int active = 0;
  cuda::driver().cuDevicePrimaryCtxGetState(cuda::device_at(index), &flags, &active);
  return active != 0;
}

}  // namespace varitune
