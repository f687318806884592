#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "core/variant/variant.hpp"

namespace varitune {

/// How a buffer gets its content, with every expression evaluated.
namespace fill {
struct Constant {
  Value value;
};
struct Uniform {
  Value low, high;  // both included for integers
  std::uint64_t seed;
};
struct Normal {
  double mean, deviation;
  std::uint64_t seed;
};
/// The whole buffer: listed values, an expression's, or a program's own data.
struct Literal {
  std::shared_ptr<const Bytes> bytes;
};
struct File {
  Path path;
};
struct Kernel {
  Variant generator;
};
}  // namespace fill

using Fill = std::variant<fill::Constant, fill::Uniform, fill::Normal, fill::Literal, fill::File,
                          fill::Kernel>;

struct Tolerance {
  double abs = 0, rel = 0;
};

Tolerance default_tolerance(ElementType type);

/// One draw of a problem's random inputs.
struct Draw {
  std::uint64_t seed = 1;
  bool is_signed = false;  // whether floating buffers without a fill get negative values too
};

/// One problem of a space on one device. Its const functions are safe on several threads, and
/// throw InputError where the space's expressions fail.
class Instance {
 public:
  Instance(std::shared_ptr<const Bundle> bundle, Problem problem, DeviceInfo device);

  const Bundle& bundle() const { return *bundle_; }
  const std::shared_ptr<const Bundle>& shared_bundle() const { return bundle_; }
  const Space& space() const { return bundle_->space; }
  const Problem& problem() const { return problem_; }
  const DeviceInfo& device() const { return device_; }

  /// Whether its programs are for nvcc. At first that is so only where the space asks for it.
  bool uses_nvcc() const { return compiler_ == CompilerKind::nvcc; }
  /// Whether nvcc may still take NVRTC's place.
  bool may_turn_to_nvcc() const { return compiler_ == CompilerKind::automatic; }
  /// The same, for one compiler or the other.
  Instance with_nvcc(bool nvcc = true) const;
  /// The same, for the compiler that a stored result names, such as "nvcc 13.0". That choice is
  /// final. Any other name leaves it open.
  Instance compiled_by(std::string_view compiler) const;

  Variant variant(const Configuration& configuration) const;

  // The rest serves tuning alone. Arguments go by their position in the space.

  /// The arguments as far as all variants share them. A buffer other than scratch is present
  /// unless the problem alone rules it out. The rest have just their name, kind and role.
  std::vector<Argument> shared_arguments() const;
  /// What the buffers among those take together.
  std::uint64_t buffer_bytes() const;
  const Configuration& baseline() const;

  /// A buffer's fill. Where the space gives none, it is random.
  Fill fill(std::size_t argument, Draw draw = {}) const;
  /// Whether another seed gives other inputs, and the reference can tell their right outputs.
  bool has_second_inputs() const;
  /// The names of the buffers that a signed Draw would change, where there are second inputs.
  std::vector<std::string> signed_buffers() const;
  /// What computes the right outputs, where the reference is a launch or a configuration.
  std::optional<Variant> reference() const;
  /// An output's right content, where the reference gives it as a file or a formula.
  std::optional<Fill> expected(std::size_t argument) const;
  /// The space's own, or else the default for the type.
  Tolerance tolerance(std::size_t argument) const;
  /// Whether it is a compared floating output with the default tolerance, whose `abs` then comes
  /// from the scale of the right values.
  bool has_scaled_tolerance(std::size_t argument) const;
  /// The leading box of an output that is compared. `outputs` reads one of the reference's.
  Shape compared_shape(std::size_t argument,
                       const std::function<std::vector<Value>(std::size_t)>& outputs) const;

  /// Every program that setting this problem up takes: generators and the reference.
  std::vector<Program> setup_programs() const;
  /// The data files that this problem reads, by the paths that the space gives for them.
  std::vector<std::string> data_files() const;

  /// The hash that, with a configuration, is a trial's key. It covers all else that a measurement
  /// depends on: sources, options, defines, arguments, data files, launch, reference, tolerance,
  /// timing mode, problem, device and `compiler`. It leaves out parameter values, defaults,
  /// constraints and the other problems, so that a space can grow without being measured again.
  std::string trial_context(std::string_view compiler) const;

 private:
  struct Memo;

  Configuration trusted_configuration() const;
  /// A pipeline made concrete. `seed` is given for a generator.
  Variant build(const spec::Pipeline& pipeline, const Configuration& configuration,
                std::optional<std::uint64_t> seed = {}) const;
  void complete_program(Variant& variant, const std::string& source, const Scope& scope) const;
  Fill evaluate(const spec::Fill& fill, std::size_t argument, std::uint64_t seed) const;

  std::shared_ptr<const Bundle> bundle_;
  Problem problem_;
  DeviceInfo device_;
  CompilerKind compiler_;       // `automatic` is NVRTC, until that fails
  std::shared_ptr<Memo> memo_;  // what is worked out on first use
};

}  // namespace varitune
