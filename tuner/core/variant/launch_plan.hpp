// The launches of a compiled variant, and the limits on them. The tuner, `tune check` and Kernel
// all take them from here, and differ only in where the memory comes from.
#pragma once

#include <varitune/error.hpp>
#include <varitune/outcome.hpp>

#include "core/variant/variant.hpp"

namespace varitune {

/// The device refused a module, a launch or a texture. It is still usable.
class LaunchError : public Error {
 public:
  using Error::Error;
};

using Address = std::uint64_t;

class Function {
 public:
  struct Usage {
    int registers = 0;
    std::uint64_t static_shared_bytes = 0;
    std::uint64_t local_bytes = 0;
    int max_threads = 0;  // per block, given its registers and __launch_bounds__
  };

  virtual ~Function() = default;
  virtual std::vector<std::size_t> parameter_sizes() const = 0;
  virtual Usage usage() const = 0;
  /// 0 where it is not known, as without a device.
  virtual int blocks_per_sm(std::uint64_t threads, std::uint64_t dynamic_shared_bytes) const = 0;
};

class Module {
 public:
  struct Symbol {
    Address address;
    std::size_t size;
  };

  virtual ~Module() = default;
  /// Both take the C++ name that the program listed.
  virtual const Function& function(const std::string& entry) = 0;
  virtual Symbol symbol(const std::string& name) = 0;
};

struct Launch {
  const Function* function = nullptr;
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  Dim3 cluster{1, 1, 1};
  std::uint64_t shared_bytes = 0;
  bool cooperative = false;
  bool overlap = false;
  std::vector<Bytes> arguments;
};

/// Which of the device's limits a launch is past. Its function is null where it is not compiled.
std::optional<std::string> exceeded_limit(const Launch& launch, const DeviceInfo& device);
/// The same for a whole variant, as far as that shows without compiling it.
std::optional<std::string> exceeded_limit(const Variant& variant, const DeviceInfo& device);

struct LaunchPlan {
  struct Clear {
    std::size_t buffer;
  };
  struct Call {
    std::string entry;
    Launch launch;  // without its arguments
    std::vector<std::size_t> arguments;
  };
  struct Symbol {
    std::size_t argument;
    Address address;
    std::size_t size;  // of the argument
  };

  /// Throws LaunchError where the variant is past a limit, and InputError where its arguments
  /// disagree with its kernels' parameters or its symbols.
  LaunchPlan(const Variant& variant, Module& module, const DeviceInfo& device);

  std::vector<std::variant<Clear, Call>> steps;  // less those that have nothing to do
  std::vector<Symbol> symbols;
  Resources resources;
};

}  // namespace varitune
