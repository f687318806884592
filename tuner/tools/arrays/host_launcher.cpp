#include <fmt/format.h>

#include <cstring>
#include <list>
#include <mutex>

#include "core/lookup/choose.hpp"
#include "core/support/match.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/runtime/live_check.hpp"
#include "launch/runtime/loaded_program.hpp"
#include "launch/runtime/serving_variants.hpp"
#include "launch/runtime/signature.hpp"
#include "measure/host/host.hpp"
#include "measure/host/memory.hpp"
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

/// One loaded variant.
class HostPlan {
 public:
  HostPlan(const CalledSpace& space, const SymbolValues& symbols, const Instance& instance,
           Choice choice, Variant variant, Module& module)
      : form_(space.form),
        symbols_(symbols),
        instance_(instance),
        choice_(std::move(choice)),
        variant_(std::move(variant)),
        signature_(instance.space(), variant_),
        packing_(instance, form_, space.arguments),
        plan_(variant_, module, instance.device()) {}

  const Instance& instance() const { return instance_; }
  const Variant& variant() const { return variant_; }
  const Choice& choice() const { return choice_; }

  LaunchFacts facts(const Call& call) const {
    Bytes packed;
    const std::vector<KernelArgument> given = packing_.pack(packed, form_, call);
    std::vector<std::size_t> bytes(variant_.arguments.size());
    for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (const Array* array = call.array(slot)) bytes[form_.slots[slot].argument] = array->bytes();
    }
    return signature_.facts(given, {bytes, true});
  }

  /// Throws DeviceFault.
  void launch(const Call& call) const {
    SharedHost& host = SharedHost::get();
    const std::lock_guard lock(host.mutex);
    try {
      run(*host.device, call);
    } catch (const DeviceFault&) {
      host.device = open_host_device();
      throw;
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
  Instance instance_;
  Choice choice_;
  Variant variant_;
  Signature signature_;
  Packing packing_;
  LaunchPlan plan_;
};

/// Copies have this much unmapped memory on either side, so that a stray access faults and harms
/// nothing of the caller's. It is as far as a 32-bit index into the widest elements goes.
constexpr std::size_t reach_of_an_index = std::size_t{1} << 35;

class ProcessMemory final : public LiveMemory {
 public:
  CUdeviceptr allocate(std::size_t bytes) override {
    return reinterpret_cast<CUdeviceptr>(block_.emplace(bytes, reach_of_an_index).begin());
  }
  void fill(CUdeviceptr to, unsigned char value, std::size_t bytes) override {
    std::memset(at(to), value, bytes);
  }
  void copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) override {
    std::memcpy(at(to), at(from), bytes);
  }
  void read(std::span<std::byte> to, CUdeviceptr from) override {
    std::memcpy(to.data(), at(from), to.size());
  }

 private:
  static std::byte* at(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

  std::optional<host::GuardedPages> block_;
};

/// As a Route is on a GPU: the plan for one kind of arguments, and one that may take its place.
class HostRoute {
 public:
  using Plan = std::shared_ptr<const HostPlan>;

  HostRoute(const CalledSpace& space, Plan safe, Plan challenger)
      : space_(space),
        safe_(std::move(safe)),
        challenger_(std::move(challenger)),
        challenge_(challenger_ != nullptr) {}

  const HostPlan& plan() const { return challenge_.is_won() ? *challenger_ : *safe_; }

  void require_arrays(const Call& call) const {
    space_.require_arrays(call, [&](std::size_t argument) {
      return safe_->variant().arguments[argument].present ||
             (challenger_ && challenger_->variant().arguments[argument].present);
    });
  }

  void launch(const Call& call) {
    require_arrays(call);
    const HostPlan& now = plan();
    if (challenge_.is_open())
      challenge_.hold(now.instance(), challenger_->choice().parameters,
                      [&] { return compare(call); });
    now.launch(call);
  }

 private:
  LiveVerdict compare(const Call& call) const {
    const std::vector<Argument> arguments = safe_->instance().shared_arguments();
    std::vector<std::size_t> slots;
    std::vector<LiveBuffer> buffers;
    for (std::size_t slot = 0; slot < call.given.size(); ++slot) {
      const std::size_t index = space_.form.slots[slot].argument;
      const Array* array = call.array(slot);
      if (array == nullptr || !arguments[index].present || arguments[index].buffer().bytes() == 0)
        continue;
      slots.push_back(slot);
      buffers.push_back(live_buffer(safe_->instance(), index, arguments[index].buffer(),
                                    array->address, arguments[index].buffer().bytes()));
    }
    const auto launch_of = [&](const HostPlan& plan) {
      return [&](std::span<const CUdeviceptr> copies) {
        Call moved = call;
        for (std::size_t i = 0; i < slots.size(); ++i)
          std::get<Array>(moved.given[slots[i]]).address = copies[i];
        plan.launch(moved);
      };
    };
    ProcessMemory memory;
    try {
      return check_live(memory, buffers, launch_of(*safe_), launch_of(*challenger_));
    } catch (const DeviceFault&) {
      return LiveVerdict::strays;
    }
  }

  const CalledSpace& space_;
  const Plan safe_, challenger_;
  Challenge challenge_;
};

class HostLauncher final : public Launcher {
 public:
  explicit HostLauncher(std::shared_ptr<const CalledSpace> space) : space_(std::move(space)) {}

  std::shared_ptr<const BoundLaunch> bind(const Instance& asked, const Problem& problem,
                                          const Call& call, int /*device*/) override {
    auto bound = std::make_shared<Bound>(
        *this, Question{.device = asked.device(), .problem = problem, .checks_live = true});
    bound->start({.aligned = space_->alignment_of(call) >= wide_alignment}).require_arrays(call);
    return bound;
  }

  void load_all(const Instance& instance, int /*device*/) override {
    std::vector<ServingVariant> all = serving_variants(space_->catalog, instance.device());
    if (!misfits(instance, instance.baseline())) all.push_back({instance, instance.baseline()});
    const std::lock_guard lock(routing_);
    for (const ServingVariant& each : all) {
      try {
        load(each.instance.variant(each.parameters).program);
      } catch (const LaunchError& error) {
        warn_application(fmt::format("{}: {} is passed over: {}", space_->form.title,
                                     each.parameters.text(), error.what()));
      }
    }
  }

  void set_symbol(const std::string& name, const Bytes& bytes) override {
    const std::scoped_lock lock(routing_, SharedHost::get().mutex);
    symbols_[name] = bytes;
    for (const auto& [scalar, value] : fixed_scalars_in(space_->catalog, name, bytes))
      symbol_scalars_.set(scalar, value);
  }

 private:
  class Bound final : public BoundLaunch {
   public:
    Bound(HostLauncher& owner, Question question) : owner_(owner), question_(std::move(question)) {}

    const HostRoute& start(const LaunchFacts& facts) { return *(usual_ = &route(facts)); }
    const Choice& choice() const override { return usual_->plan().choice(); }
    std::size_t workspace_bytes() const override { return 0; }

    void launch(const Call& call, Stream /*stream*/,
                const Workspace* /*workspace*/) const override {
      try {
        route(usual_->plan().facts(call)).launch(call);
      } catch (const DeviceFault& fault) {
        throw Error(fmt::format("{}: {}", owner_.space_->form.title, fault.what()));
      }
    }

    bool keeps_to_its_arrays(const Call& call, Stream /*stream*/) const override {
      Call moved = call;
      std::list<host::GuardedPages> copies;
      for (Given& each : moved.given) {
        auto* array = std::get_if<Array>(&each);
        if (array == nullptr || array->address == 0) continue;
        const std::size_t bytes = array->bytes();
        const auto end = reinterpret_cast<Address>(
            copies.emplace_back(bytes + wide_alignment, reach_of_an_index).end());
        const Address start = end - bytes - (end - bytes - array->address) % wide_alignment;
        std::memcpy(reinterpret_cast<void*>(start), reinterpret_cast<void*>(array->address), bytes);
        array->address = start;
      }
      try {
        usual_->plan().launch(moved);
        return true;
      } catch (const DeviceFault&) {
        return false;
      }
    }

   private:
    HostRoute& route(LaunchFacts facts) const {
      const std::lock_guard lock(owner_.routing_);
      const ResultIndex& index = owner_.space_->catalog.index();
      for (const auto& [name, value] : owner_.symbol_scalars_) facts.scalars.set(name, value);
      if (index.fixed_scalars.empty()) facts.scalars = {};
      std::unique_ptr<HostRoute>& known = routes_[index.key_of(facts)];
      if (!known) known = owner_.make_route(question_, facts);
      return *known;
    }

    HostLauncher& owner_;
    const Question question_;
    const HostRoute* usual_ = nullptr;
    mutable std::map<std::string, std::unique_ptr<HostRoute>> routes_;
  };

  std::unique_ptr<HostRoute> make_route(Question question, const LaunchFacts& facts) {
    HostRoute::Plan made;
    question.launch = facts;
    question.attempt = [&](const Instance& instance,
                           const Choice& choice) -> std::optional<std::string> {
      try {
        Variant variant = instance.variant(choice.parameters);
        require_launch_values(instance.space(), variant, question.problem);
        Module& module = load(variant.program);
        made = std::make_shared<HostPlan>(*space_, symbols_, instance, choice, std::move(variant),
                                          module);
        return std::nullopt;
      } catch (const LaunchError& error) {
        return error.what();
      }
    };
    const Answer chosen = answer(space_->catalog, question);
    const HostRoute::Plan safe = made;
    const bool has_challenger = space_->checks_live && chosen.is_baseline &&
                                can_run_on_copies(safe->variant(), facts) &&
                                find_challenger(space_->catalog, question) &&
                                made->choice().parameters != chosen.choice.parameters &&
                                can_run_on_copies(made->variant(), facts);
    return std::make_unique<HostRoute>(*space_, safe, has_challenger ? made : nullptr);
  }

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
  std::mutex routing_;  // guards the rest, and the routes of each launch
  std::map<std::string, std::unique_ptr<Module>> modules_;
  Values symbol_scalars_;
  SymbolValues symbols_;
};

}  // namespace

std::unique_ptr<Launcher> make_host_launcher(std::shared_ptr<const CalledSpace> space) {
  return std::make_unique<HostLauncher>(std::move(space));
}

}  // namespace varitune
