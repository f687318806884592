#include "measure/host/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>

#include "core/support/files.hpp"

namespace varitune::host {
namespace {

constexpr std::uint64_t reserved_shared_bytes = 1024;

struct CloseLibrary {
  void operator()(void* library) const { dlclose(library); }
};

class HostModule : public Module {
 public:
  explicit HostModule(const Binary& binary)
      : lowered_(binary.lowered), file_(memfd_create("varitune-kernels", MFD_CLOEXEC)) {
    if (!file_ || !write_all(file_.get(), binary.image)) throw_file_error("a kernel", "load");
    const std::string path = fmt::format("/proc/self/fd/{}", file_.get());
    *library_.put() = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library_) throw LaunchError(fmt::format("cannot load the compiled kernel: {}", dlerror()));
  }

  const Function& function(const std::string& entry) override {
    if (const auto known = functions_.find(entry); known != functions_.end()) return known->second;
    HostFunction found;
    found.name = entry;
    found.kernel = *find<varitune_host::Kernel>(lowered(entry));
    found.facts = *find<varitune_host::KernelFacts>(lowered(entry) + "_facts");
    found.find_storage = find<void(varitune_host::Storage*)>("varitune_storage");
    found.schedule = &schedule;
    return functions_[entry] = found;
  }

  Symbol symbol(const std::string& name) override {
    const auto* variable = find<varitune_host::Variable>(lowered(name));
    return {reinterpret_cast<Address>(variable->address), variable->size};
  }

  RunSchedule schedule = RunSchedule::natural;

 private:
  const std::string& lowered(const std::string& name) const {
    const auto found = lowered_.find(name);
    if (found == lowered_.end()) throw LaunchError("the module has no " + name);
    return found->second;
  }

  template <typename T>
  T* find(const std::string& exported) const {
    void* address = dlsym(library_.get(), exported.c_str());
    if (address == nullptr) throw LaunchError("the module has no " + exported);
    return reinterpret_cast<T*>(address);
  }

  std::map<std::string, std::string> lowered_;
  // The loader knows a library by its path, so this number must not be reused while it is loaded.
  Descriptor file_;
  Handle<void*, CloseLibrary> library_;
  std::map<std::string, HostFunction> functions_;
};

}  // namespace

std::vector<std::size_t> HostFunction::parameter_sizes() const {
  return {kernel.parameter_sizes, kernel.parameter_sizes + kernel.parameter_count};
}

Function::Usage HostFunction::usage() const {
  const int most = DeviceInfo().max_threads_per_block, bound = static_cast<int>(facts.launch_bound);
  return {.static_shared_bytes = facts.static_shared_bytes,
          .max_threads = bound == 0 ? most : std::min(bound, most)};
}

int HostFunction::blocks_per_sm(std::uint64_t threads, std::uint64_t dynamic_shared_bytes) const {
  const DeviceInfo limits;
  if (threads == 0 || threads > static_cast<std::uint64_t>(usage().max_threads)) return 0;
  if (dynamic_shared_bytes > limits.max_shared_bytes) return 0;
  const std::uint64_t shared = facts.static_shared_bytes + dynamic_shared_bytes;
  return static_cast<int>(std::min(
      {std::uint64_t{most_blocks_per_sm}, limits.max_threads_per_sm / ((threads + 31) / 32 * 32),
       limits.shared_bytes_per_sm / (shared + reserved_shared_bytes)}));
}

void HostFunction::check(const Launch& launch) const {
  if (const auto cause = exceeded_limit(launch, {})) throw LaunchError(*cause);
  const auto fits = [](const Bytes& argument, std::size_t size) { return argument.size() >= size; };
  if (!std::ranges::equal(launch.arguments, parameter_sizes(), fits)) {
    throw LaunchError("the arguments disagree with the parameters of " + name);
  }
}

std::unique_ptr<Module> load_module(const Binary& binary) {
  return std::make_unique<HostModule>(binary);
}

void reorder(Module& module, RunSchedule schedule) {
  static_cast<HostModule&>(module).schedule = schedule;
}

}  // namespace varitune::host
