#pragma once

#include <memory>

#include "core/lookup/embedded.hpp"
#include "launch/runtime/context.hpp"
#include "launch/runtime/loaded_program.hpp"
#include "launch/runtime/scratch.hpp"

namespace varitune {

class CompileError : public LaunchError {
 public:
  using LaunchError::LaunchError;
};

/// All that one Kernel keeps in one context. It lasts as long as the Kernel or any of its prepared
/// launches. Only `context`, `scratch` and `rehearsing` are for several threads at once.
class ContextState {
 public:
  /// `context` is the current one.
  ContextState(ContextRef context, std::vector<Precompiled> precompiled);
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  const ContextRef& context() const { return context_; }
  const DeviceInfo& device() const { return device_; }
  ScratchPool& scratch() { return *scratch_; }

  /// Compiles and loads a variant's code unless it is here already. The context is the current
  /// one. Throws LaunchError where it does not compile or load.
  LoadedProgram& load(const Variant& variant, const SymbolValues& symbols);

  /// Compiles those that `load` would have to, all at once.
  void compile_ahead(const std::vector<Program>& programs);

  void check_symbol_fits(std::string_view name, std::size_t size) const;
  /// Waits for the device first, so that queued launches still see the old content.
  void set_symbol(std::string_view name, const Bytes& bytes);

  /// A fenced program has one flag and one table of ranges, so rehearsals take turns.
  std::mutex rehearsing;

 private:
  const Precompiled* find_precompiled(const Program& program) const;
  Compilation compile(const Program& program);

  ContextRef context_;
  DeviceInfo device_;
  std::vector<Precompiled> precompiled_;
  std::map<std::string, Compilation> compiled_ahead_;    // by program, until it is loaded
  std::map<bool, std::unique_ptr<Compiler>> compilers_;  // by Program::with_nvcc
  std::map<std::string, LoadedProgram> programs_;
  std::unique_ptr<ScratchPool> scratch_ = std::make_unique<ScratchPool>();
};

}  // namespace varitune
