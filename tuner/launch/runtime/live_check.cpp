#include "launch/runtime/live_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/lookup/catalog.hpp"
#include "launch/device/device.hpp"
#include "launch/runtime/context.hpp"

namespace varitune {
namespace {

constexpr std::size_t live_margin = 64 << 10;
constexpr std::size_t kept_alignment = 512;  // a texture's, which is the strictest
/// The right outputs are kept in the host's memory, which this bounds.
constexpr std::size_t most_copied_bytes = std::size_t{1} << 31;
constexpr std::size_t piece_bytes = 4 << 20;  // read back at a time
constexpr unsigned char live_poison = 0xFF;

/// Bytes that nothing sets before they are read into.
using HostCopy = std::unique_ptr<std::byte[]>;

bool is_judged(const LiveBuffer& buffer) { return buffer.role != Role::in && buffer.is_compared; }

bool overlaps_another(const LiveBuffer& one, std::span<const LiveBuffer> buffers) {
  return std::ranges::any_of(
      buffers, [&](const LiveBuffer& other) { return &other != &one && one.overlaps(other); });
}

/// Where each buffer lies in one block of copies.
struct CopyLayout {
  explicit CopyLayout(std::span<const LiveBuffer> buffers) : offsets(buffers.size()) {
    std::vector<std::size_t> order(buffers.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return buffers[i].address; });
    CUdeviceptr start = 0, end = 0;  // of the run of overlapping buffers in hand
    std::size_t start_offset = 0;
    for (const std::size_t i : order) {
      const LiveBuffer& buffer = buffers[i];
      if (buffer.address >= end) {
        start = buffer.address;
        start_offset =
            (bytes + kept_alignment - 1) / kept_alignment * kept_alignment + start % kept_alignment;
      }
      end = std::max(end, buffer.address + buffer.bytes);
      offsets[i] = start_offset + (buffer.address - start);
      bytes = start_offset + (end - start) + live_margin;
    }
  }

  std::vector<std::size_t> offsets;
  std::size_t bytes = live_margin;
};

/// One output as it was before a launch, and as the trusted launch left it.
class RightOutput {
 public:
  /// `before` is null where it was all poison.
  RightOutput(const LiveBuffer& buffer, HostCopy before, const std::byte* after)
      : buffer_(buffer), before_(std::move(before)), after_(after) {}

  /// Whether a launch that wrote nothing, or one value throughout, would be told from the right
  /// one.
  bool has_teeth() const {
    std::optional<double> first;
    for (std::size_t at = 0; at < buffer_.bytes; at += width_) {
      if (std::memcmp(before(at), after_ + at, width_) == 0) continue;
      const double value = read(after_ + at);
      if (!std::isfinite(value)) continue;
      if (value != first.value_or(buffer_.bytes == width_ ? 0 : value)) return true;
      first = value;
    }
    return false;
  }

  /// `got` is the part of the output that starts at its byte `from`.
  bool accepts(std::span<const std::byte> got, std::size_t from) {
    constexpr std::size_t run = 64;  // most runs are equal, and need no decoding
    for (std::size_t start = 0; start < got.size(); start += run) {
      const std::size_t end = std::min(start + run, got.size());
      if (std::memcmp(&got[start], after_ + from + start, end - start) == 0) continue;
      for (std::size_t at = start; at < end; at += width_) {
        if (!accepts_value(&got[at], from + at)) return false;
      }
    }
    return true;
  }

 private:
  bool accepts_value(const std::byte* got, std::size_t at) {
    if (std::memcmp(got, after_ + at, width_) == 0) return true;
    const auto [fixed_abs, rel] = buffer_.tolerance;
    if (fixed_abs == 0 && rel == 0) return false;
    const double want = read(after_ + at), value = read(got);
    if (value == want || (std::isnan(value) && std::isnan(want))) return true;
    if (!abs_) abs_ = buffer_.follows_scale ? rel * lower_quartile() : fixed_abs;
    const double allowed =
        *abs_ + rel * size_at(at) + (buffer_.follows_scale ? rounding_at(at) : 0);
    return std::isfinite(want) && std::abs(value - want) <= allowed;
  }

  const std::byte* before(std::size_t at) const {
    static constexpr std::uint64_t poison = 0x0101'0101'0101'0101 * std::uint64_t{live_poison};
    return before_ ? &before_[at] : reinterpret_cast<const std::byte*>(&poison);
  }

  double read(const std::byte* from) const { return buffer_.type.decode(from).as_double(); }

  /// What the relative tolerance applies to. A small update must not hide in a large value.
  double size_at(std::size_t at) const {
    const double value = read(after_ + at);
    if (buffer_.role != Role::inout || !buffer_.follows_scale) return std::abs(value);
    return std::fmin(std::abs(value), std::abs(value - read(before(at))));
  }

  /// Two units in the last place.
  double rounding_at(std::size_t at) const {
    std::array<std::byte, sizeof(double)> next{};
    std::memcpy(next.data(), after_ + at, width_);
    next[0] ^= std::byte{1};
    return 2 * std::abs(read(next.data()) - read(after_ + at));
  }

  double lower_quartile() const {
    constexpr std::size_t most_samples = 4096;
    const std::size_t stride = ((buffer_.bytes / width_ / most_samples) | 1) * width_;
    std::vector<double> sizes;
    for (std::size_t at = 0; at < buffer_.bytes; at += stride) {
      if (const double size = size_at(at); size > 0 && std::isfinite(size)) sizes.push_back(size);
    }
    std::ranges::sort(sizes);
    return sizes.empty() ? 0 : sizes[sizes.size() / 4];
  }

  const LiveBuffer& buffer_;
  const HostCopy before_;
  const std::byte* const after_;
  std::optional<double> abs_;
  const std::size_t width_ = buffer_.type.scalar_bytes;
};

class StreamMemory final : public LiveMemory {
 public:
  explicit StreamMemory(CUstream stream) : stream_(stream) {}

  CUdeviceptr allocate(std::size_t bytes) override {
    return driver_.cuMemAlloc(block_.put(), bytes) == CUDA_SUCCESS ? block_.get() : 0;
  }
  void fill(CUdeviceptr to, unsigned char value, std::size_t bytes) override {
    cuda::check(driver_.cuMemsetD8Async(to, value, bytes, stream_), action);
  }
  void copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) override {
    cuda::check(driver_.cuMemcpyDtoDAsync(to, from, bytes, stream_), action);
  }
  void read(std::span<std::byte> to, CUdeviceptr from) override {
    cuda::check(driver_.cuMemcpyDtoHAsync(to.data(), from, to.size(), stream_), action);
    cuda::check(driver_.cuStreamSynchronize(stream_), action);
  }

 private:
  static constexpr std::string_view action = "checking a variant on the application's data";

  const cuda::Driver& driver_ = cuda::driver();
  CUstream stream_;
  cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> block_;
};

class LiveCheck {
 public:
  LiveCheck(LiveMemory& memory, std::span<const LiveBuffer> buffers)
      : memory_(memory), buffers_(buffers) {}

  /// False where there is no room for the copies.
  bool allocate() {
    const CUdeviceptr block = memory_.allocate(layout_.bytes + kept_alignment);
    start_ = (block + kept_alignment - 1) / kept_alignment * kept_alignment;
    return block != 0;
  }

  /// Returns their addresses. An output starts as poison, since the application's may already hold
  /// the right values.
  std::vector<CUdeviceptr> make_copies() const {
    memory_.fill(start_, live_poison, layout_.bytes);
    std::vector<CUdeviceptr> addresses;
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      addresses.push_back(start_ + layout_.offsets[i]);
      if (buffers_[i].role != Role::out)
        memory_.copy(addresses[i], buffers_[i].address, buffers_[i].bytes);
    }
    return addresses;
  }

  LiveVerdict run(const LiveLaunch& trusted, const LiveLaunch& challenger,
                  const LiveRehearsal& rehearsal) {
    if (std::ranges::none_of(buffers_, is_judged) || layout_.bytes > most_copied_bytes ||
        !allocate())
      return LiveVerdict::unknown;
    if (rehearsal && !rehearsal(make_copies())) return LiveVerdict::strays;
    trusted(make_copies());
    const HostCopy want = read(start_, layout_.bytes);
    std::map<std::size_t, RightOutput> right;
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      const LiveBuffer& buffer = buffers_[i];
      if (!is_judged(buffer)) continue;
      const bool was_poison = buffer.role == Role::out && !overlaps_another(buffer, buffers_);
      HostCopy before = was_poison ? nullptr : read(buffer.address, buffer.bytes);
      const auto made = right.try_emplace(i, buffer, std::move(before), &want[layout_.offsets[i]]);
      if (!made.first->second.has_teeth()) return LiveVerdict::unknown;
    }
    challenger(make_copies());
    for (auto& [i, output] : right) {
      const auto accepts = std::bind_front(&RightOutput::accepts, &output);
      if (!each_piece(layout_.offsets[i], buffers_[i].bytes, accepts)) return LiveVerdict::differs;
    }
    return is_rest_unchanged(want.get()) ? LiveVerdict::agrees : LiveVerdict::differs;
  }

 private:
  using PieceTest = std::function<bool(std::span<const std::byte>, std::size_t from)>;

  HostCopy read(CUdeviceptr from, std::size_t bytes) const {
    auto content = std::make_unique_for_overwrite<std::byte[]>(bytes);
    memory_.read({content.get(), bytes}, from);
    return content;
  }

  /// Whether a test holds throughout a part of the block.
  bool each_piece(std::size_t offset, std::size_t bytes, const PieceTest& test) const {
    Bytes room(std::min(bytes, piece_bytes));
    for (std::size_t from = 0; from < bytes; from += piece_bytes) {
      const auto piece = std::span(room).first(std::min(piece_bytes, bytes - from));
      memory_.read(piece, start_ + offset + from);
      if (!test(piece, from)) return false;
    }
    return true;
  }

  /// The inputs and the margins, which lie between the outputs.
  bool is_rest_unchanged(const std::byte* want) const {
    std::multimap<std::size_t, std::size_t> outputs{{layout_.bytes, 0}};  // their sizes by offset
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i].role != Role::in) outputs.emplace(layout_.offsets[i], buffers_[i].bytes);
    }
    std::size_t gap = 0;
    const auto is_same = [&](std::span<const std::byte> piece, std::size_t from) {
      return std::memcmp(piece.data(), want + gap + from, piece.size()) == 0;
    };
    for (const auto& [offset, bytes] : outputs) {
      if (offset > gap && !each_piece(gap, offset - gap, is_same)) return false;
      gap = std::max(gap, offset + bytes);
    }
    return true;
  }

  LiveMemory& memory_;
  std::span<const LiveBuffer> buffers_;
  const CopyLayout layout_{buffers_};
  CUdeviceptr start_ = 0;
};

}  // namespace

LiveBuffer live_buffer(const Instance& instance, std::size_t argument, const arg::Buffer& buffer,
                       CUdeviceptr address, std::size_t bytes) {
  const spec::Buffer& stated = instance.space().arguments[argument].buffer();
  return {address,
          bytes,
          buffer.type.scalar(),
          buffer.role,
          stated.compared,
          buffer.role == Role::in ? Tolerance{} : instance.tolerance(argument),
          !stated.tolerance && buffer.type.is_floating()};
}

bool can_run_on_copies(const Variant& variant, const LaunchFacts& facts) {
  return std::ranges::none_of(variant.arguments, [&](const Argument& argument) {
    if (!argument.present) return false;
    if (argument.symbol) {
      return argument.as<arg::Buffer>() ? !argument.has_role(Role::in) : !argument.pointers.empty();
    }
    // The caller's own textures and surfaces stay on the original memory.
    const auto* view = argument.as<arg::Texture>();
    if (view == nullptr) return false;
    const Argument& source = variant.arguments[view->source];
    return !source.has_role(Role::scratch) &&
           (!source.has_role(Role::in) || !facts.in_place.empty());
  });
}

LiveVerdict check_live(LiveMemory& memory, std::span<const LiveBuffer> buffers,
                       const LiveLaunch& trusted, const LiveLaunch& challenger,
                       const LiveRehearsal& rehearsal) {
  try {
    return LiveCheck(memory, buffers).run(trusted, challenger, rehearsal);
  } catch (const LaunchError&) {
    return LiveVerdict::unknown;  // such as a buffer that is smaller than the space says
  } catch (const std::bad_alloc&) {
    return LiveVerdict::unknown;
  }
}

LiveVerdict check_live(CUstream stream, std::span<const LiveBuffer> buffers,
                       const LiveLaunch& trusted, const LiveLaunch& challenger,
                       const LiveRehearsal& rehearsal) {
  const AllowDuringCapture allow;  // another thread may be building a graph
  StreamMemory memory(stream);
  return check_live(memory, buffers, trusted, challenger, rehearsal);
}

bool rehearse_on_copies(CUstream stream, std::span<const LiveBuffer> buffers,
                        const LiveRehearsal& rehearsal) {
  StreamMemory memory(stream);
  LiveCheck check(memory, buffers);
  if (!check.allocate()) throw OutOfMemory("the GPU has no room for them");
  return rehearsal(check.make_copies());
}

// A program's first launches are often a warm-up on zeros, which proves nothing, so a later launch
// gets another chance.
void Challenge::hold(const Instance& instance, const Configuration& challenger,
                     const std::function<LiveVerdict()>& check) {
  constexpr std::array chances{0, 8, 64};
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !is_open_ || std::ranges::count(chances, launches_++) == 0) return;
  const LiveVerdict verdict = check();
  is_won_ = verdict == LiveVerdict::agrees;
  is_open_ = verdict == LiveVerdict::unknown && launches_ <= chances.back();
  if (is_won_ || verdict == LiveVerdict::unknown) return;
  warn_application(fmt::format(
      "{}: {} {} at {{{}}}, so the baseline is used", instance.space().name, challenger.text(),
      verdict == LiveVerdict::differs ? "differs from the baseline"
                                      : "leaves its buffers, traps or does not end",
      instance.problem().text()));
}

void Challenge::close() {
  const std::lock_guard lock(mutex_);
  is_open_ = false;
}

}  // namespace varitune
