// varitune::runtime: compiles the winner for the current GPU and launches it.
//
//   varitune::Kernel blur{"blur.json"};
//   blur.launch({{"width", w}, {"height", h}}, stream, in, out, w, h);
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <varitune/lookup.hpp>
#include <varitune/span.hpp>

struct CUstream_st;

namespace varitune {

/// The same type as cudaStream_t and CUstream.
using Stream = CUstream_st*;

/// One argument of a launch, by reference. Only a list that is built at run time has to name it.
struct KernelArgument {
  enum class Kind : unsigned char { other, integer, floating, pointer };

  const void* data = nullptr;
  std::size_t size = 0;
  Kind kind = Kind::other;  // `other` is checked by size alone

  template <typename T>
  static KernelArgument of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                  "a kernel takes device pointers, texture objects, scalars and plain structs");
    return {&value, sizeof(T),  // NOLINT(bugprone-sizeof-expression)
            std::is_pointer_v<T>          ? Kind::pointer
            : std::is_floating_point_v<T> ? Kind::floating
            : std::is_integral_v<T>       ? Kind::integer
                                          : Kind::other};
  }
  static KernelArgument of(std::nullptr_t) {
    static constexpr const void* null = nullptr;
    return of(null);
  }
};

/// Device memory that the caller lends for a launch's scratch buffers, aligned as by cudaMalloc.
struct Workspace {
  void* address = nullptr;
  std::size_t size = 0;
};

/// Who provides scratch memory.
enum class ScratchMemory { owned, workspace };

class Kernel;
class Planner;
class Route;

/// The launch of one problem in one context, with the lookup and the compile behind it. It is cheap
/// to copy, may outlive its Kernel, and may be used on several threads at once.
class Prepared {
 public:
  /// Queues the launch. The arguments are the space's, in order, without symbols, scratch buffers
  /// and scalars that depend on a parameter. Throws InputError where their count, sizes or kinds
  /// are wrong, and Error where the driver refuses. Arguments that the variant was not checked for,
  /// such as an output that overlaps an input, are served by one that was, or by the baseline.
  template <typename... Arguments>
  void launch(Stream stream, const Arguments&... arguments) const {
    launch_list(stream, list(arguments...));
  }
  /// The same, with the scratch buffers in the caller's memory.
  template <typename... Arguments>
  void launch(Workspace workspace, Stream stream, const Arguments&... arguments) const {
    launch_list(stream, list(arguments...), &workspace);
  }
  void launch_list(Stream stream, Span<const KernelArgument> arguments,
                   const Workspace* workspace = nullptr) const {
    queue(stream, arguments.data(), arguments.size(), workspace);
  }

  /// The configuration that runs, and how well it matches. Where it is the baseline for want of a
  /// check, a launch may check a faster variant on copies of its data, which then takes over.
  const Choice& choice() const;
  /// Whether this configuration uses an argument. Where not, nullptr will do for a buffer or a
  /// texture.
  bool uses(std::string_view argument) const;
  /// The size of the workspace that a launch needs.
  std::size_t workspace_bytes() const;
  /// A symbol's device address, to read it or to change it in stream order. Null where unused.
  /// Throws InputError where the variant was checked with only one value of it.
  void* symbol_address(std::string_view name) const;

 private:
  friend class Kernel;
  friend std::optional<Prepared> prepare_by_resizing(const Kernel& kernel, const Problem& problem,
                                                     std::size_t alignment);
  friend bool keeps_to_its_buffers(const Prepared& prepared, Stream stream,
                                   Span<const KernelArgument> arguments);
  Prepared(std::shared_ptr<Planner> planner, std::shared_ptr<const Route> route)
      : planner_(std::move(planner)), route_(std::move(route)) {}

  void queue(Stream stream, const KernelArgument* first, std::size_t count,
             const Workspace* workspace) const;

  template <typename... Arguments>
  static std::array<KernelArgument, sizeof...(Arguments)> list(const Arguments&... arguments) {
    return {KernelArgument::of(arguments)...};
  }

  std::shared_ptr<Planner> planner_;
  std::shared_ptr<const Route> route_;
};

/// A tuned kernel or pipeline. It works in whichever context is current, so one object serves
/// every thread and every GPU. Copies share their compiled code, symbols and scratch memory.
class Kernel {
 public:
  /// Reads the space, its sources and its winners, as Lookup does. It does not touch CUDA.
  explicit Kernel(std::string_view space, const std::filesystem::path& cache_dir = {});
  explicit Kernel(Embedded space, const std::filesystem::path& cache_dir = {});
  /// For the library's own bindings.
  explicit Kernel(const Catalog& catalog);

  /// As Prepared::launch, with the best variant that was checked for the problem and the arguments.
  /// The first launch of each variant compiles it. After that, a new size costs no more than a
  /// known one.
  template <typename... Arguments>
  void launch(const Problem& problem, Stream stream, const Arguments&... arguments) const {
    launch_list(problem, stream, Prepared::list(arguments...));
  }
  void launch_list(const Problem& problem, Stream stream,
                   Span<const KernelArgument> arguments) const {
    queue(problem, stream, arguments.data(), arguments.size());
  }

  /// Looks up, compiles and loads the best configuration that was checked there, and allocates its
  /// scratch memory unless that is to come from a workspace. `alignment` is what all the pointers
  /// of its launches will have.
  Prepared prepare(const Problem& problem, ScratchMemory scratch = ScratchMemory::owned,
                   std::size_t alignment = allocation_alignment) const;

  /// Compiles and loads every variant that the current device may be served, so that no later
  /// launch has to. It also allocates one stream's scratch memory.
  void warm_up() const;
  /// Lets `launch` use a valid variant that is loaded, while a thread compiles a better one. It
  /// then never waits for a live check either.
  void compile_in_background(bool enabled = true);

  /// Sets a symbol from host memory in every variant, whether it is loaded now or later. It first
  /// waits for the devices where any is loaded.
  void set_symbol(std::string_view name, const void* data, std::size_t size);
  template <typename T>
  void set_symbol(std::string_view name, const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "pass an array or a plain value, or else a pointer and a size");
    set_symbol(name, &value, sizeof(T));
  }

 private:
  void queue(const Problem& problem, Stream stream, const KernelArgument* first,
             std::size_t count) const;

  friend std::optional<Prepared> prepare_by_resizing(const Kernel& kernel, const Problem& problem,
                                                     std::size_t alignment);
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace varitune
