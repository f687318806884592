#include <alloca.h>

#include <cstring>
#include <mutex>

#include "launch/device/cuda/texture.hpp"
#include "launch/runtime/context.hpp"
#include "tools/arrays/launcher.hpp"

namespace varitune {
namespace {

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
    std::shared_ptr<Texture> texture;
    bool in_graph = false;  // then it may be read at any later time
  };

  std::mutex mutex_;
  std::map<Key, Entry> textures_;
  std::size_t kept_ = 0;
};

class GpuLaunch final : public BoundLaunch {
 public:
  GpuLaunch(const CallForm& form, Packing packing, Prepared prepared, ContextRef context,
            TextureCache& textures)
      : form_(form),
        packing_(std::move(packing)),
        prepared_(std::move(prepared)),
        context_(context),
        textures_(textures) {}

  const Choice& choice() const override { return prepared_.choice(); }
  std::size_t workspace_bytes() const override { return prepared_.workspace_bytes(); }

  void launch(const Call& call, Stream stream, const Workspace* workspace) const override {
    auto* bytes = static_cast<std::byte*>(alloca(packing_.size + 1));
    packing_.fill(bytes, form_, call);
    std::vector<std::shared_ptr<Texture>> written;
    for (const Packing::View& view : packing_.views) {
      const UseContext use(context_);
      const std::shared_ptr<Texture> texture =
          textures_.find(view, call.array(view.slot)->address, stream);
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

 private:
  const CallForm& form_;
  Packing packing_;
  Prepared prepared_;
  ContextRef context_;
  TextureCache& textures_;
};

class GpuLauncher final : public Launcher {
 public:
  explicit GpuLauncher(std::shared_ptr<const CalledSpace> space)
      : space_(std::move(space)), kernel_(space_->catalog) {}

  std::shared_ptr<const BoundLaunch> bind(const Instance& instance, const Problem& problem,
                                          const Call& call, int device) override {
    const ContextRef context = ContextRef::primary(device);
    const UseContext use(context);
    Prepared prepared =
        kernel_.prepare(problem, ScratchMemory::workspace, space_->alignment_of(call));
    const auto uses = [&](std::size_t argument) {
      return prepared.uses(instance.space().arguments[argument].name);
    };
    space_->require_arrays(call, uses);
    Packing packing(instance, space_->form, space_->arguments);
    std::erase_if(packing.views, [&](const Packing::View& view) { return !uses(view.argument); });
    return std::make_shared<GpuLaunch>(space_->form, std::move(packing), std::move(prepared),
                                       context, textures_[device]);
  }

  void set_symbol(const std::string& name, const Bytes& bytes) override {
    kernel_.set_symbol(name, bytes.data(), bytes.size());
  }

 private:
  std::shared_ptr<const CalledSpace> space_;
  std::map<int, TextureCache> textures_;  // by GPU; freed once `kernel_` has waited for it
  Kernel kernel_;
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
