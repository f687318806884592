#include <fmt/format.h>

#include <cstring>
#include <mutex>

#include "core/lookup/choose.hpp"
#include "core/support/match.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/runtime/loaded_program.hpp"
#include "launch/runtime/signature.hpp"
#include "measure/host/host.hpp"
#include "tools/arrays/launcher.hpp"

namespace varitune {
namespace {

/// The CPU, which all kernels of a process share, one launch at a time.
struct SharedHost {
  std::mutex mutex;
  std::unique_ptr<Device> device = open_host_device();

  static SharedHost& get() {
    static auto& host = *new SharedHost;  // its threads may outlast the interpreter
    return host;
  }
};

/// One launch's scratch buffers and textures, and the bytes of its arguments.
class HostRun {
 public:
  HostRun(Device& device, const Variant& variant, const CallForm& form, const Call& call)
      : device_(device), variant_(variant), form_(form), call_(call) {}

  Address handle(std::size_t index) {
    const Argument& argument = variant_.arguments[index];
    if (!argument.present) return 0;
    if (const auto slot = form_.find(index)) return call_.array(*slot)->address;
    if (const auto* texture = argument.as<arg::Texture>()) {
      const arg::Buffer& source = variant_.arguments[texture->source].buffer();
      std::unique_ptr<Texture>& made = textures_[index];
      if (!made) {
        made = device_.make_texture(handle(texture->source), source.type, source.shape,
                                    texture->style);
      } else if (texture->style.layout == TextureStyle::Layout::pitched) {
        made->refresh();  // an earlier step may have written its buffer
      }
      return made->handle();
    }
    std::unique_ptr<Memory>& memory = scratch_[index];
    if (const auto* list = argument.as<arg::PointerList>(); list && !memory) {
      std::vector<Address> addresses;
      addresses.reserve(list->buffers.size());
      for (const std::size_t buffer : list->buffers) addresses.push_back(handle(buffer));
      memory = device_.allocate(addresses.size() * sizeof(Address));
      device_.upload(memory->address, std::as_bytes(std::span(addresses)));
    }
    if (!memory) memory = device_.allocate(argument.buffer().bytes());
    return memory->address;
  }

  Bytes with_pointers(std::size_t index, Bytes value) {
    for (const auto [offset, target] : variant_.arguments[index].pointers) {
      const Address address = handle(target);
      std::memcpy(&value[offset], &address, sizeof address);
    }
    return value;
  }

  void write_back_surfaces() {
    for (const auto& [index, texture] : textures_) {
      if (!variant_.arguments[variant_.arguments[index].sources().front()].has_role(Role::in))
        texture->write_back();
    }
  }

 private:
  Device& device_;
  const Variant& variant_;
  const CallForm& form_;
  const Call& call_;
  std::map<std::size_t, std::unique_ptr<Memory>> scratch_;
  std::map<std::size_t, std::unique_ptr<Texture>> textures_;
};

class HostLaunch final : public BoundLaunch {
 public:
  HostLaunch(const CalledSpace& space, const SymbolValues& symbols, const Instance& instance,
             Choice choice, Variant variant, Module& module)
      : form_(space.form),
        symbols_(symbols),
        choice_(std::move(choice)),
        variant_(std::move(variant)),
        packing_(instance, form_, space.arguments),
        plan_(variant_, module, instance.device()) {}

  const Variant& variant() const { return variant_; }
  const Choice& choice() const override { return choice_; }
  std::size_t workspace_bytes() const override { return 0; }

  void launch(const Call& call, Stream /*stream*/, const Workspace* /*workspace*/) const override {
    SharedHost& host = SharedHost::get();
    const std::lock_guard lock(host.mutex);
    try {
      run(*host.device, call);
    } catch (const DeviceFault& fault) {
      host.device = open_host_device();
      throw Error(fmt::format("{}: {}", form_.title, fault.what()));
    }
  }

 private:
  void run(Device& device, const Call& call) const {
    const std::vector<Bytes> values = argument_values(call);
    HostRun state(device, variant_, form_, call);
    for (const auto [index, address, size] : plan_.symbols) {
      device.upload(address, symbol_content(state, index, size));
    }
    const auto clear = [&](const LaunchPlan::Clear& step) {
      device.enqueue(
          SetBytes{state.handle(step.buffer), variant_.arguments[step.buffer].buffer().bytes()});
    };
    const auto start = [&](const LaunchPlan::Call& step) {
      Launch launch = step.launch;
      for (const std::size_t index : step.arguments) {
        launch.arguments.push_back(state.with_pointers(index, values[index]));
      }
      device.enqueue(launch);
    };
    for (const auto& step : plan_.steps) match(step, clear, start);
    device.finish();
    state.write_back_surfaces();
  }

  std::vector<Bytes> argument_values(const Call& call) const {
    Bytes packed(packing_.size + 1);
    packing_.fill(packed.data(), form_, call);
    std::vector<Bytes> values;
    values.reserve(variant_.arguments.size());
    for (const Argument& argument : variant_.arguments) values.push_back(argument.value);
    for (const auto [index, offset, size] : packing_.parts) {
      if (variant_.arguments[index].present)
        values[index].assign(&packed[offset], &packed[offset + size]);
    }
    return values;
  }

  Bytes symbol_content(HostRun& state, std::size_t index, std::size_t size) const {
    const Argument& symbol = variant_.arguments[index];
    const auto given = symbols_.find(symbol.name);
    if (given == symbols_.end() && !symbol.as<arg::Buffer>()) {
      return state.with_pointers(index, symbol.value);
    }
    const std::size_t size_given = given == symbols_.end() ? 0 : given->second.size();
    if (size_given == size) return given->second;
    throw InputError(fmt::format("{}: the symbol {} takes {} bytes, and set_symbol has given it {}",
                                 form_.title, symbol.name, size, size_given));
  }

  const CallForm& form_;
  const SymbolValues& symbols_;
  Choice choice_;
  Variant variant_;
  Packing packing_;
  LaunchPlan plan_;
};

class HostLauncher final : public Launcher {
 public:
  explicit HostLauncher(std::shared_ptr<const CalledSpace> space) : space_(std::move(space)) {}

  std::shared_ptr<const BoundLaunch> bind(const Instance& asked, const Problem& problem,
                                          const Call& call, int /*device*/) override {
    std::shared_ptr<HostLaunch> bound;
    const auto attempt = [&](const Instance& instance,
                             const Choice& choice) -> std::optional<std::string> {
      try {
        Variant variant = instance.variant(choice.parameters);
        require_launch_values(instance.space(), variant, problem);
        Module& module = load(variant.program);
        bound = std::make_shared<HostLaunch>(*space_, symbols_, instance, choice,
                                             std::move(variant), module);
        return std::nullopt;
      } catch (const LaunchError& error) {
        return error.what();
      }
    };
    choose(space_->catalog, {asked.device(),
                             problem,
                             {.aligned = space_->alignment_of(call) >= wide_alignment},
                             attempt});
    space_->require_arrays(
        call, [&](std::size_t argument) { return bound->variant().arguments[argument].present; });
    return bound;
  }

  void set_symbol(const std::string& name, const Bytes& bytes) override {
    const std::lock_guard lock(SharedHost::get().mutex);
    symbols_[name] = bytes;
  }

 private:
  Module& load(const Program& program) {
    std::unique_ptr<Module>& module = modules_[program.hash()];
    if (module) return *module;
    const Compilation compiled = BinaryCache().compile(*compiler_, program, CompileMode::alone);
    if (!compiled.binary) throw LaunchError("it does not compile:\n" + compiled.log);
    const std::lock_guard lock(SharedHost::get().mutex);
    module = SharedHost::get().device->load(*compiled.binary);
    return *module;
  }

  std::shared_ptr<const CalledSpace> space_;
  std::unique_ptr<Compiler> compiler_ = make_host_compiler();
  std::map<std::string, std::unique_ptr<Module>> modules_;
  SymbolValues symbols_;
};

}  // namespace

std::unique_ptr<Launcher> make_host_launcher(std::shared_ptr<const CalledSpace> space) {
  return std::make_unique<HostLauncher>(std::move(space));
}

}  // namespace varitune
