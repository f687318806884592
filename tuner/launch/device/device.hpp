// What runs kernels: a GPU through the driver API, or the CPU. A device lives in a worker process,
// which is ended after a fault or at a deadline, so nothing here recovers or times out.
#pragma once

#include <memory>
#include <span>
#include <variant>

#include "core/variant/launch_plan.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

class OutOfMemory : public LaunchError {
 public:
  using LaunchError::LaunchError;
};

/// A kernel crashed. The device, and with it the process, is of no further use.
class DeviceFault : public Error {
 public:
  using Error::Error;
};

/// The driver ended a kernel that had run for too long on a card which also drives a display.
class WatchdogTimeout : public DeviceFault {
 public:
  using DeviceFault::DeviceFault;
};

/// A driver is installed but does not work, which is not the same as a machine without a GPU.
class UnusableDriver : public NoDeviceError {
 public:
  using NoDeviceError::NoDeviceError;
};

/// The card itself failed, which says nothing of the kernel that was running.
class HardwareFault : public DeviceFault {
 public:
  using DeviceFault::DeviceFault;
};

/// An allocation, aligned to at least 16 bytes. The margins around it are accessible too, so that
/// stray writes can be found there.
struct Memory {
  Address address = 0;
  std::size_t size = 0;
  std::size_t before = 0, after = 0;

  virtual ~Memory() = default;
};

class Texture {
 public:
  virtual ~Texture() = default;
  /// What a kernel takes as a cudaTextureObject_t.
  virtual std::uint64_t handle() const = 0;
  /// Copies the buffer again, where the texture reads a copy of it.
  virtual void refresh() = 0;
  /// Copies what kernels have written to a surface into its buffer.
  virtual void write_back() = 0;
};

/// The depth, the height and the width of a texture that is not linear.
inline Dim3 texture_extents(const Shape& shape, const TextureStyle& style) {
  if (style.is_volume(shape)) return {shape[0], shape[1], shape[2]};
  const std::uint64_t height = shape.size() > 1 ? shape.front() : 1;
  return {1, height, height == 0 ? 0 : element_count(shape) / height};
}

struct SetBytes {
  Address address;
  std::size_t size;
  std::uint8_t value = 0;
};

struct CopyBytes {
  Address to, from;
  std::size_t size;
};

using Command = std::variant<Launch, SetBytes, CopyBytes>;

using ForeignCall = std::function<void(void* stream)>;

/// Commands made ready to be run and timed many times.
class RecordedCommands {
 public:
  virtual ~RecordedCommands() = default;
  /// Runs them after all that is queued, waits, and returns the microseconds that they took.
  virtual double time() = 0;
};

/// The order in which threads run between barriers, and blocks within a grid. A right kernel gives
/// the same result in each.
enum class RunSchedule : std::uint32_t { natural, threads_reversed, blocks_reversed };
inline constexpr const char* schedule_symbol = "varitune_schedule";
/// Among the lowered names of a binary that runs on other schedules, where it adds reals
/// atomically. Any `atomicCAS` counts, since a loop or a lock makes such a sum of it.
inline constexpr const char* atomic_sum_mark = "varitune adds reals atomically";

/// Commands run in order. Any call may throw DeviceFault for an earlier launch.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual std::uint64_t free_bytes() const = 0;

  virtual std::unique_ptr<Memory> allocate(std::size_t size) = 0;
  /// Whole pages of at least `size` bytes, with no margins: an access on either side of them
  /// faults.
  virtual std::unique_ptr<Memory> allocate_fenced(std::size_t size) = 0;
  /// A number that no other memory has, and that this has only until its content changes. Nothing
  /// where the device cannot tell, so that the content has to be read.
  virtual std::optional<std::uint64_t> stamp(const Memory& /*memory*/) { return std::nullopt; }
  /// A texture or a surface over a buffer, whose shape has the slowest extent first.
  virtual std::unique_ptr<Texture> make_texture(Address buffer, ElementType type,
                                                const Shape& shape, const TextureStyle& style) = 0;
  virtual EncodedTensorMap encode(const TensorMapRequest& /*request*/) {
    throw LaunchError("tensor maps need a GPU");
  }
  virtual std::unique_ptr<Module> load(const Binary& binary) = 0;
  /// Gives threads the usual stack, where the device was opened without one. `load` does so itself
  /// for code that calls functions.
  virtual void provide_stack() {}

  virtual void enqueue(const Command& command) = 0;
  virtual std::unique_ptr<RecordedCommands> record(std::span<const Command> commands) = 0;
  /// The same for `times` calls of foreign code that queues its work on the stream that it is
  /// given. Null where it queues none.
  virtual std::unique_ptr<RecordedCommands> record_calls(const ForeignCall& /*call*/,
                                                         int /*times*/) {
    return nullptr;
  }
  /// Sets the word that the next launch finds in shared memory that it has not written.
  virtual void dirty_shared_memory(std::uint32_t word) = 0;
  /// Sets the schedule of a module's launches. A GPU can do so only where the module was compiled
  /// with a `schedule_symbol`.
  virtual void set_schedule(Module& module, RunSchedule schedule) = 0;

  /// These three wait for all that is queued.
  virtual void upload(Address to, std::span<const std::byte> from) = 0;
  virtual void download(std::span<std::byte> to, Address from) = 0;
  virtual void finish() = 0;

  /// What may be distorting times right now, in sentences: throttling, other processes.
  virtual std::vector<std::string> disturbances(bool /*expect_power_limit*/) { return {}; }
};

}  // namespace varitune
