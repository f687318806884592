#include "tools/injection/library/replacer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "launch/runtime/context.hpp"
#include "launch/runtime/live_check.hpp"
#include "tools/injection/library/driver_test.hpp"
#include "tools/injection/library/duel.hpp"

namespace varitune::injection {

/// A kernel's replacements in one context.
struct LoadedReplacements {
  struct Variant {
    CUfunction function = nullptr;  // null until it is first wanted
    unsigned shared_bytes = 0;      // the most that it has been allowed
    std::uint64_t launches = 0, unchecked_launches = 0;
    Duel duel;
  };

  KernelReplacements stored;
  std::vector<std::pair<CUdeviceptr, std::size_t>> variables;
  std::vector<Variant> variants;
  CUcontext context = nullptr;
  std::mutex mutex;
  bool is_given_up = false;

  /// Each variable counts as an allocation of its own.
  std::pair<CUdeviceptr, std::size_t> memory_at(CUdeviceptr address) const {
    for (const auto& [start, bytes] : variables) {
      if (address - start < bytes) return {start, bytes};
    }
    return allocation_of(address);
  }
};

namespace {

/// Of the launch that this thread is making. The kernel's replacements own it.
thread_local LaunchTimer* running_timer = nullptr;

/// The allocations that a launch's pointers lead into, each once.
std::vector<LiveBuffer> buffers_of(const LoadedReplacements& loaded, const LaunchValues& values) {
  std::vector<LiveBuffer> buffers;
  for (const KernelReplacements::Buffer& each : loaded.stored.buffers) {
    const auto [start, bytes] = loaded.memory_at(values.read(each.field));
    if (start == 0 && values.read(each.field) >> 32 != 0) return {};  // it cannot be copied
    if (start == 0) continue;
    const Role role = !each.is_written ? Role::in : each.is_read ? Role::inout : Role::out;
    auto buffer = std::ranges::find(buffers, start, &LiveBuffer::address);
    if (buffer == buffers.end())
      buffer = buffers.insert(buffer, {start, bytes, ElementType::parse("uint8"), role});
    if (buffer->role != role) buffer->role = Role::inout;
    if (each.rounded_type.empty() || bytes % ElementType::parse(each.rounded_type).size() != 0)
      continue;
    buffer->type = ElementType::parse(each.rounded_type);
    buffer->tolerance = default_tolerance(buffer->type);
    buffer->follows_scale = true;
  }
  return buffers;
}

struct Comparison {
  LiveVerdict verdict = LiveVerdict::unknown;
  bool is_faster = false;
};

Comparison compare(const LoadedReplacements& loaded, const LaunchValues& values,
                   const LaunchCall& original, const LaunchCall& replaced,
                   std::size_t argument_count) {
  const KernelReplacements& kernel = loaded.stored;
  if (!kernel.can_be_compared || original.cooperative || original.is_in_graph()) return {};
  const std::vector<LiveBuffer> buffers = buffers_of(loaded, values);
  const auto on_copies = [&](const LaunchCall& call, LaunchTimer& timer) {
    return [&](std::span<const CUdeviceptr> copies) {
      std::vector<void*> arguments(replaced.arguments, replaced.arguments + argument_count);
      std::vector<Bytes> own(kernel.parameter_bytes.size() + kernel.variables.size());
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto* first = static_cast<const std::byte*>(arguments[i]);
        own[i].assign(first, first + (i < kernel.parameter_bytes.size() ? kernel.parameter_bytes[i]
                                                                        : sizeof(CUdeviceptr)));
        arguments[i] = own[i].data();
      }
      for (const KernelReplacements::Buffer& each : kernel.buffers) {
        const CUdeviceptr address = values.read(each.field);
        const auto buffer =
            std::ranges::find(buffers, loaded.memory_at(address).first, &LiveBuffer::address);
        if (buffer == buffers.end()) continue;
        const CUdeviceptr moved = copies[buffer - buffers.begin()] + (address - buffer->address);
        std::memcpy(&own.at(each.field.parameter)[each.field.offset], &moved, sizeof moved);
      }
      const auto [grid, block] = call.launch;
      timer.start(call.stream);
      cuda::check(cuda::driver().cuLaunchKernel(call.function, grid.x, grid.y, grid.z, block.x,
                                                block.y, block.z, call.shared_bytes, call.stream,
                                                arguments.data(), nullptr),
                  "comparing a launch");
      timer.stop();
    };
  };
  LaunchTimer before, after;
  const LiveVerdict verdict =
      check_live(original.stream, buffers, on_copies(original, before), on_copies(replaced, after));
  return {verdict, verdict == LiveVerdict::agrees && after.milliseconds() < before.milliseconds()};
}

bool all_blocks_are_resident(const LaunchCall& call) {
  const auto [grid, block] = call.launch;
  int each = 0;
  cuda::driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &each, call.function, static_cast<int>(block.x * block.y * block.z), call.shared_bytes);
  return 1.0 * grid.x * grid.y * grid.z <=
         each * cuda::current_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

/// The first, the 16th, the 256th and so on.
bool is_sampled(std::uint64_t count) {
  return std::has_single_bit(count) && std::countr_zero(count) % 4 == 0;
}

}  // namespace

Replacer::Replacer(Path folder, bool compares, Tracer& tracer)
    : folder_(std::move(folder)), compares_(compares), tracer_(tracer) {
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::string name = file.path().filename();
    prefixes_.insert(name.substr(0, name.find('-')));
  }
}

void Replacer::look_up(LoadedKernel& kernel) {
  if (!kernel.image || !prefixes_.contains(replacements_prefix(kernel.name))) return;
  const int arch = 10 * cuda::current_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   cuda::current_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const Path file = replacements_path(folder_, kernel.name, kernel.image_hash(), arch);
  if (!exists(file)) return;
  auto loaded = std::make_shared<LoadedReplacements>();
  loaded->stored = read_replacements(file);
  if (loaded->stored.name != kernel.name || loaded->stored.image != kernel.image_hash() ||
      loaded->stored.parameter_bytes != kernel.layout.sizes())
    throw LeftOut(file.string() + " is of another kernel");
  for (const std::string& name : loaded->stored.variables) {
    if (loaded->variables.emplace_back(kernel.variable(name)).first == 0)
      throw LeftOut("its variable " + name + " was not found");
  }
  loaded->variants.resize(loaded->stored.variants.size());
  cuda::driver().cuCtxGetCurrent(&loaded->context);
  kernel.replacements = std::move(loaded);
}

std::optional<LaunchCall> Replacer::replace(LoadedKernel& kernel, const LaunchCall& call) {
  std::exception_ptr failure;  // one that left `call_once` would have it run again
  std::call_once(kernel.looked_up, [&] {
    try {
      look_up(kernel);
    } catch (...) {
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  if (!kernel.replacements || !call.can_be_replaced()) return std::nullopt;
  LoadedReplacements& loaded = *kernel.replacements;
  CUcontext streams = loaded.context;
  if (call.stream != nullptr) cuda::driver().cuStreamGetCtx(call.stream, &streams);
  const std::lock_guard lock(loaded.mutex);
  if (streams != loaded.context || std::exchange(loaded.is_given_up, true)) return std::nullopt;
  std::optional<LaunchCall> chosen = choose(kernel, call);
  loaded.is_given_up = false;
  return chosen;
}

void Replacer::after_launch() {
  if (LaunchTimer* timer = std::exchange(running_timer, nullptr)) timer->stop();
}

std::optional<LaunchCall> Replacer::choose(LoadedKernel& kernel, const LaunchCall& call) {
  LoadedReplacements& loaded = *kernel.replacements;
  thread_local std::vector<void*> arguments;
  thread_local std::vector<std::pair<std::uint64_t, std::uint64_t>> allocations;
  kernel.layout.find(call, arguments);
  for (auto& variable : loaded.variables) arguments.push_back(&variable.first);
  arguments.reserve(arguments.size() + 2);  // for the grid, so that `values` stays valid
  allocations.clear();
  const LaunchValues values{
      call.launch, arguments, [&loaded](std::uint64_t address) {
        for (const auto& [known, start] : allocations) {
          if (known == address) return start;
        }
        return allocations.emplace_back(address, loaded.memory_at(address).first).second;
      }};

  std::optional<std::size_t> index;
  bool is_checked = false;
  for (std::size_t i = 0; i < loaded.variants.size() && !is_checked; ++i) {
    const Fit fit = fit_of(loaded.stored.variants[i], values);
    is_checked = fit == Fit::checked;
    if (is_checked || (fit == Fit::unchecked && !index)) index = i;
  }
  if (!index) return std::nullopt;
  LoadedReplacements::Variant& variant = loaded.variants[*index];
  const bool is_compared = is_checked ? compares_ && is_sampled(++variant.launches)
                                      : is_sampled(++variant.unchecked_launches) &&
                                            can_afford_comparison(loaded, *index, values);
  if (!is_checked && !is_compared) return std::nullopt;
  std::optional<LaunchCall> replaced = prepare(kernel, *index, call, arguments);
  if (!replaced) return replaced;
  if (!is_compared) {
    const auto [is_originals, timer] = variant.duel.next(call);
    if (timer != nullptr) timer->start(call.stream);
    running_timer = timer;
    return is_originals ? std::nullopt : replaced;
  }

  const auto [verdict, is_faster] = compare(loaded, values, call, *replaced, arguments.size());
  KernelTally& tally = tracer_.tally_of(kernel);
  if (verdict == LiveVerdict::differs) {
    ++tally.differed;
    throw LeftOut("its variant gave other results than the original, on copies of a launch's data");
  }
  if (verdict == LiveVerdict::unknown) return is_checked ? replaced : std::nullopt;
  ++tally.agreed;
  if (!is_checked && !is_faster) return std::nullopt;
  std::vector<CheckedLaunches>& checked = loaded.stored.variants[*index].checked;
  if (!is_checked) checked.push_back(checked_on(values, checked.front()));
  variant.unchecked_launches = 0;
  return replaced;
}

std::optional<LaunchCall> Replacer::prepare(LoadedKernel& kernel, std::size_t index,
                                            const LaunchCall& call, std::vector<void*>& arguments) {
  const Replacement& stored = kernel.replacements->stored.variants[index];
  LoadedReplacements::Variant& variant = kernel.replacements->variants[index];
  const cuda::Driver& driver = cuda::driver();
  if (variant.function == nullptr) {
    const AllowDuringCapture allow;
    CUmodule module = nullptr;  // it stays, since a graph may hold its kernel
    cuda::check(driver.cuModuleLoadData(&module, stored.cubin.data()), "loading a variant");
    cuda::check(driver.cuModuleGetFunction(&variant.function, module, kernel.name.c_str()),
                "loading a variant");
    const std::lock_guard lock(mutex_);
    originals_[variant.function] = {
        kernel.function,
        call.function == kernel.function ? call.kernel : reinterpret_cast<CUkernel>(call.function),
        stored.assumed.block,
        stored.geometry.takes_grid() ? std::optional(arguments.size()) : std::nullopt};
  }
  if (call.shared_bytes > variant.shared_bytes) {
    if (driver.cuFuncSetAttribute(variant.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  static_cast<int>(call.shared_bytes)) != CUDA_SUCCESS)
      return std::nullopt;
    variant.shared_bytes = call.shared_bytes;
  }

  thread_local ptx::Extent grid;
  grid = call.launch.grid;
  if (stored.geometry.takes_grid()) arguments.insert(arguments.end(), {&grid.x, &grid.y});
  LaunchCall replaced = call;
  replaced.function = variant.function;
  replaced.launch = *ptx::rewritten_launch(call.launch, stored.geometry);
  replaced.arguments = arguments.data();
  if (call.cooperative && !all_blocks_are_resident(replaced)) return std::nullopt;
  require_obedient_driver(call, replaced, arguments.size());
  return replaced;
}

// A comparison stalls the program, so all of them together get a fiftieth of its time so far.
bool Replacer::can_afford_comparison(const LoadedReplacements& loaded, std::size_t index,
                                     const LaunchValues& values) {
  constexpr double seconds_per_byte = 2.5e-9, share = 0.02;
  const Replacement& variant = loaded.stored.variants[index];
  const auto blocks = [](ptx::Extent grid) { return 1.0 * grid.x * grid.y * grid.z; };
  double seconds = 1e-3 + 2e-6 * variant.original_us * blocks(values.launch.grid) /
                              blocks(variant.checked.front().most);
  for (const LiveBuffer& buffer : buffers_of(loaded, values))
    seconds += seconds_per_byte * static_cast<double>(buffer.bytes);
  const std::chrono::duration<double> so_far = std::chrono::steady_clock::now() - started_;
  const std::lock_guard lock(mutex_);
  if (compared_s_ + seconds > share * so_far.count()) return false;
  compared_s_ += seconds;
  return true;
}

void Replacer::require_obedient_driver(const LaunchCall& original, const LaunchCall& replaced,
                                       std::size_t arguments) {
  const std::lock_guard lock(testing_);
  const auto [known, is_new] = obeys_.try_emplace(original.api);
  if (is_new) known->second = driver_obeys(original, replaced, arguments);
  if (!known->second) throw LeftOut("this driver does not let a launch be replaced");
}

void Replacer::disguise(CUDA_KERNEL_NODE_PARAMS& node) {
  const std::lock_guard lock(mutex_);
  const auto found = originals_.find(node.func);
  if (found == originals_.end()) return;
  const auto [function, kernel, block, grid_argument] = found->second;
  node.func = function;
  node.kern = kernel;
  node.blockDimX = block.x, node.blockDimY = block.y, node.blockDimZ = block.z;
  if (!grid_argument) return;
  std::memcpy(&node.gridDimX, node.kernelParams[*grid_argument], sizeof node.gridDimX);
  std::memcpy(&node.gridDimY, node.kernelParams[*grid_argument + 1], sizeof node.gridDimY);
}

}  // namespace varitune::injection
