#pragma once

#include <atomic>

#include "core/variant/instance.hpp"
#include "launch/runtime/context_state.hpp"
#include "launch/runtime/frame.hpp"

namespace varitune {

/// One variant, loaded in one context, with all worked out that
/// does not change from launch to launch.
class Plan {
 public:
  /// The state's context is the current one. Throws LaunchError where this configuration
  /// cannot run there, and InputError where none could.
  Plan(std::shared_ptr<ContextState> state, Instance instance, Choice choice, Variant variant,
       const SymbolValues& symbols);

  void launch(CUstream stream, std::span<const KernelArgument> given,
              const Workspace* workspace) const;
  /// For another size, on arguments that the caller has held to the variant's needs.
  void launch(CUstream stream, std::span<const KernelArgument> given, const Workspace* workspace,
              const Sizing& sizing) const;

  /// Has the next launch that is not part of a graph save its arguments under `folder`.
  void capture_next_launch(Path folder);

  const ContextRef& context() const { return state_->context(); }
  const Instance& instance() const { return instance_; }
  const Choice& choice() const { return choice_; }
  const Variant& variant() const { return variant_; }
  const Signature& signature() const { return signature_; }
  LoadedProgram& program() const { return program_; }
  ContextState& state() const { return *state_; }
  std::size_t scratch_bytes() const { return frame_.scratch_bytes(sizing_); }
  const Frame& frame() const { return frame_; }
  const Sizing& sizing() const { return sizing_; }
  /// Those of the sizing's calls, without their arguments.
  const std::vector<Launch>& launches() const { return launches_; }
  /// Whether it has every step of its variant, which one with an empty grid or buffer has not.
  bool has_all_steps() const;
  /// The sizes of the arrays of pointers that such a launch gets, by their addresses.
  std::map<Address, std::size_t> pointer_lists(CUstream stream,
                                               std::span<const KernelArgument> given,
                                               Address scratch) const;

 private:
  struct Clear {
    std::size_t buffer;
  };
  struct Call {
    cuda::ReadyLaunch launch;
    std::vector<std::size_t> offsets;  // of its arguments, in the frame
    std::string action;                // for messages
  };
  /// A pointer in a symbol that the library provides, and so writes ahead of each launch.
  struct SymbolField {
    Address address;
    std::size_t offset;  // of its value, in the frame
  };
  struct NeededSymbol {
    const Argument* argument;
    const LoadedProgram::Symbol* symbol;
    std::size_t size;
  };

  void add_symbol(const LaunchPlan::Symbol& symbol);
  void write_symbol_fields(CUstream stream, const std::byte* frame) const;
  void check_symbols_are_set() const;
  Address checked_address(const Workspace& workspace, std::size_t needed) const;
  void capture(CUstream stream, std::span<const KernelArgument> given) const;
  void enqueue(CUstream stream, std::span<const KernelArgument> given, Address scratch,
               const Sizing& sizing) const;

  std::shared_ptr<ContextState> state_;
  Instance instance_;
  Choice choice_;
  Variant variant_;
  Signature signature_;
  LoadedProgram& program_;  // owned by the context's state
  Frame frame_;
  Sizing sizing_;
  std::vector<Launch> launches_;
  std::vector<std::variant<Clear, Call>> steps_;
  std::size_t most_arguments_ = 0;
  std::vector<NeededSymbol> needed_symbols_;
  std::vector<SymbolField> symbol_fields_;
  Path capture_folder_;
  mutable std::atomic<bool> capture_pending_ = false;
};

/// For VARITUNE_CAPTURE: waits for the stream, and writes the arguments and a space that reads them
/// into a new folder under `root`. A failure is a warning, since the application has work to do.
void capture_launch(const Plan& plan, CUstream stream, std::span<const KernelArgument> given,
                    const Path& root);

}  // namespace varitune
