#pragma once

#include "measure/trial/buffers.hpp"

namespace varitune {

/// A variant on the device, with its own scratch buffers, ready to run on a problem's buffers.
class LoadedVariant {
 public:
  /// Throws LaunchError where it is past the device's limits, and InputError where its arguments
  /// disagree with its kernels.
  LoadedVariant(Buffers& buffers, Variant variant, const Binary& binary);

  const Variant& variant() const { return variant_; }
  const LaunchPlan& plan() const { return plan_; }
  const Resources& resources() const { return plan_.resources; }
  Module& module() const { return *module_; }
  /// Those that `commands` has made, by their content.
  const auto& pointer_lists() const { return pointer_lists_; }
  /// By argument position.
  const std::map<std::size_t, std::unique_ptr<Memory>>& scratch() const { return scratch_; }

  /// Gives its free scalars these values, and those that are not named the space's.
  void set_scalars(const Space& space, const Values& values);
  void set_schedule(RunSchedule schedule) { buffers_.device().set_schedule(*module_, schedule); }
  /// Gives it other memory for a scratch buffer that no texture reads.
  void replace_scratch(std::size_t position, std::unique_ptr<Memory> memory);

  /// Copies the symbols' present values into its module.
  void set_symbols();
  /// Whether a symbol holds a buffer's address, and so ties the variant to the first copy.
  bool is_tied_to_buffers() const;
  /// One execution, on one copy of the buffers.
  std::vector<Command> commands(std::size_t copy = 0);
  /// The surfaces that an execution on the first copy is given.
  std::vector<Texture*> surfaces();

 private:
  const Memory& memory(std::size_t position, std::size_t copy) const;
  std::uint64_t handle(std::size_t position, std::size_t copy);
  Address pointer_list(const arg::PointerList& list, std::size_t copy);
  Bytes pass(std::size_t position, std::size_t copy);

  Buffers& buffers_;
  Variant variant_;
  std::unique_ptr<Module> module_;
  LaunchPlan plan_;
  std::map<std::size_t, Bytes> usual_values_;  // of the arguments that `set_scalars` has changed
  std::map<std::size_t, std::unique_ptr<Memory>> scratch_;
  std::map<std::size_t, std::unique_ptr<Texture>> scratch_textures_;
  std::map<std::vector<Address>, std::unique_ptr<Memory>> pointer_lists_;  // by content
};

}  // namespace varitune
