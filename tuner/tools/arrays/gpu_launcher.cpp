#include <alloca.h>
#include <fmt/format.h>

#include <atomic>
#include <cstring>
#include <mutex>

#include "launch/device/cuda/texture.hpp"
#include "launch/runtime/context.hpp"
#include "tools/arrays/launcher.hpp"

namespace varitune {
namespace {

/// What the address of a texture that reads memory in place has to be a multiple of.
constexpr Address texture_start = 512;

bool needs_aligned_copy(const Packing::View& view, Address address) {
  using enum TextureStyle::Layout;
  return address % texture_start != 0 &&
         (view.style.layout == linear || view.style.layout == pitched);
}

/// Textures over the caller's arrays. An allocator hands out the same addresses again and again, so
/// each is kept, and where it reads a copy, that is brought up to date for each launch.
class TextureCache {
 public:
  std::shared_ptr<Texture> find(const Packing::View& view, Address address, CUstream stream) {
    constexpr std::size_t most = 64;
    const std::lock_guard lock(mutex_);
    const bool in_graph = is_capturing(stream);
    const Key key{view.argument, address, view.buffer.type.name(), view.buffer.shape, stream};
    if (!in_graph && !textures_.contains(key) && textures_.size() >= most + kept_) {
      cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
      std::erase_if(textures_, [](const auto& entry) { return !entry.second.in_graph; });
      kept_ = textures_.size();
    }
    Entry& entry = textures_[key];
    entry.in_graph |= in_graph;
    if (needs_aligned_copy(view, address)) address = entry.copy(view.buffer, address, stream);
    if (entry.texture) {
      entry.texture->refresh();
    } else {
      const AllowDuringCapture allow;
      entry.texture =
          cuda::make_texture(stream, address, view.buffer.type, view.buffer.shape, view.style);
    }
    return entry.texture;
  }

 private:
  using Key = std::tuple<std::size_t, Address, std::string, Shape, CUstream>;
  struct Entry {
    cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> aligned;
    std::shared_ptr<Texture> texture;
    bool in_graph = false;  // then it may be read at any later time

    Address copy(const arg::Buffer& buffer, Address from, CUstream stream) {
      constexpr std::string_view action = "copying an array to where a texture can start";
      if (!aligned) {
        const AllowDuringCapture allow;
        cuda::check(cuda::driver().cuMemAlloc(aligned.put(), buffer.bytes() + texture_start),
                    action);
      }
      const Address to = (aligned.get() + texture_start - 1) / texture_start * texture_start;
      cuda::check(cuda::driver().cuMemcpyDtoDAsync(to, from, buffer.bytes(), stream), action);
      return to;
    }
  };

  std::mutex mutex_;
  std::map<Key, Entry> textures_;
  std::size_t kept_ = 0;
};

/// All that a launcher has on the GPUs.
struct Loaded {
  explicit Loaded(const Catalog& catalog) : kernel(catalog) {}

  std::atomic<bool> in_graph = false;
  std::map<int, TextureCache> textures;  // by GPU; freed once `kernel` has waited for it
  Kernel kernel;
};

/// What launchers leave behind. A garbage collector chooses when they go, which may be during a
/// graph's capture, where unloading would break it. What a graph has captured stays for good, since
/// nothing says when that is last replayed.
class LeftBehind {
 public:
  static LeftBehind& get() {
    static auto& left = *new LeftBehind;  // the driver may be gone when statics are destroyed
    return left;
  }

  void add(std::unique_ptr<Loaded> loaded) {
    const std::lock_guard lock(mutex_);
    (loaded->in_graph ? in_graphs_ : unused_).push_back(std::move(loaded));
  }

  /// For a caller who is not capturing a graph.
  void unload_if_many() {
    constexpr std::size_t most = 32;
    const std::lock_guard lock(mutex_);
    if (unused_.size() >= most) unused_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Loaded>> in_graphs_, unused_;
};

class GpuLaunch final : public BoundLaunch {
 public:
  /// `prepare_fully` is given where `prepared` was only resized, and so can only launch.
  GpuLaunch(const CallForm& form, Packing packing, Prepared prepared,
            std::function<Prepared()> prepare_fully, ContextRef context, TextureCache& textures,
            std::atomic<bool>& in_graph)
      : form_(form),
        packing_(std::move(packing)),
        prepared_(std::move(prepared)),
        prepare_fully_(std::move(prepare_fully)),
        context_(context),
        textures_(textures),
        in_graph_(in_graph) {}

  const Choice& choice() const override { return fully_prepared().choice(); }
  std::size_t workspace_bytes() const override { return prepared_.workspace_bytes(); }

  void launch(const Call& call, Stream stream, const Workspace* workspace) const override {
    if (stream != nullptr && !in_graph_.load(std::memory_order_relaxed) && is_capturing(stream))
      in_graph_ = true;
    auto* bytes = static_cast<std::byte*>(alloca(packing_.size + 1));
    packing_.fill(bytes, form_, call);
    std::vector<std::shared_ptr<Texture>> written;
    for (const Packing::View& view : packing_.views) {
      const UseContext use(context_);
      const Address address = call.array(view.slot)->address;
      if (view.buffer.role != Role::in && needs_aligned_copy(view, address)) {
        form_.refuse(view.slot, fmt::format("is written and read through a texture, so it has to "
                                            "start at a multiple of {} bytes",
                                            texture_start));
      }
      const std::shared_ptr<Texture> texture = textures_.find(view, address, stream);
      if (view.style.is_surface() && view.buffer.role != Role::in) written.push_back(texture);
      const std::uint64_t handle = texture->handle();
      std::memcpy(bytes + view.offset, &handle, sizeof handle);
    }
    const std::size_t count = packing_.parts.size();
    auto* list = static_cast<KernelArgument*>(alloca((count + 1) * sizeof(KernelArgument)));
    for (std::size_t i = 0; i < count; ++i) {
      new (list + i) KernelArgument{bytes + packing_.parts[i].offset, packing_.parts[i].size};
    }
    prepared_.launch_list(stream, {list, count}, workspace);
    for (const std::shared_ptr<Texture>& surface : written) {
      const UseContext use(context_);
      surface->write_back();
    }
  }

  bool keeps_to_its_arrays(const Call& call, Stream stream) const override {
    Bytes packed;
    const std::vector<KernelArgument> given = packing_.pack(packed, form_, call);
    return keeps_to_its_buffers(fully_prepared(), stream, {given.data(), given.size()});
  }

 private:
  const Prepared& fully_prepared() const {
    if (!prepare_fully_) return prepared_;
    const std::lock_guard lock(preparing_);
    if (!in_full_) in_full_ = prepare_fully_();
    return *in_full_;
  }

  const CallForm& form_;
  Packing packing_;
  Prepared prepared_;
  std::function<Prepared()> prepare_fully_;
  mutable std::mutex preparing_;
  mutable std::optional<Prepared> in_full_;
  ContextRef context_;
  TextureCache& textures_;
  std::atomic<bool>& in_graph_;
};

class GpuLauncher final : public Launcher {
 public:
  explicit GpuLauncher(std::shared_ptr<const CalledSpace> space)
      : space_(std::move(space)), loaded_(std::make_unique<Loaded>(space_->catalog)) {
    loaded_->kernel.compile_in_background(!space_->checks_live);
  }
  ~GpuLauncher() override { LeftBehind::get().add(std::move(loaded_)); }

  std::shared_ptr<const BoundLaunch> bind(const Instance& instance, const Problem& problem,
                                          const Call& call, int device) override {
    // Unloading waits for the device, which no call after a warm-up may do.
    if (!call.in_graph && !is_warm_) LeftBehind::get().unload_if_many();
    const ContextRef context = ContextRef::primary(device);
    const UseContext use(context);
    const std::size_t alignment = space_->alignment_of(call);
    const auto prepare_fully = [&kernel = loaded_->kernel, context, problem, alignment] {
      const UseContext use_again(context);
      return kernel.prepare(problem, ScratchMemory::workspace, alignment);
    };
    // After a warm-up, a new size must not wait for a plan of its own.
    const std::optional<Prepared> resized =
        is_warm_ ? prepare_by_resizing(loaded_->kernel, problem, alignment) : std::nullopt;
    Prepared prepared = resized ? *resized : prepare_fully();
    const auto uses = [&](std::size_t argument) {
      return prepared.uses(instance.space().arguments[argument].name);
    };
    space_->require_arrays(call, uses);
    Packing packing(instance, space_->form, space_->arguments);
    std::erase_if(packing.views, [&](const Packing::View& view) { return !uses(view.argument); });
    return std::make_shared<GpuLaunch>(space_->form, std::move(packing), std::move(prepared),
                                       resized ? std::function(prepare_fully) : nullptr, context,
                                       loaded_->textures[device], loaded_->in_graph);
  }

  void load_all(const Instance& instance, int device) override {
    const UseContext use(ContextRef::primary(device));
    loaded_->kernel.warm_up();
    loaded_->kernel.prepare(instance.problem(), ScratchMemory::workspace);
    is_warm_ = true;
    // The first run of this code takes several times as long as the next.
    prepare_by_resizing(loaded_->kernel, instance.problem(), wide_alignment);
  }

  void set_symbol(const std::string& name, const Bytes& bytes) override {
    loaded_->kernel.set_symbol(name, bytes.data(), bytes.size());
  }

 private:
  std::shared_ptr<const CalledSpace> space_;
  std::unique_ptr<Loaded> loaded_;
  bool is_warm_ = false;
};

}  // namespace

std::size_t CalledSpace::alignment_of(const Call& call) const {
  for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
    const Array* array = call.array(slot);
    if (array && array->address % wide_alignment != 0 &&
        may_need_alignment(catalog.space().arguments[form.slots[slot].argument])) {
      return array->type.alignment() % wide_alignment;
    }
  }
  return wide_alignment;
}

void CalledSpace::require_arrays(const Call& call,
                                 const std::function<bool(std::size_t)>& uses) const {
  for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
    if (form.slots[slot].is_array && !call.array(slot) && uses(form.slots[slot].argument)) {
      form.refuse(slot, "is None, and the variant that runs needs an array there");
    }
  }
}

std::unique_ptr<Launcher> make_gpu_launcher(std::shared_ptr<const CalledSpace> space) {
  return std::make_unique<GpuLauncher>(std::move(space));
}

}  // namespace varitune
