#include "launch/runtime/context_state.hpp"

#include <algorithm>

#include "launch/compile/binary_cache.hpp"
#include "launch/runtime/serving_variants.hpp"

namespace varitune {
namespace {

DeviceInfo describe_current_device() {
  CUdevice device = 0;
  cuda::check(cuda::driver().cuCtxGetDevice(&device), "finding the current device");
  return cuda::describe(device);
}

}  // namespace

ContextState::ContextState(ContextRef context, std::vector<Precompiled> precompiled)
    : context_(context), device_(describe_current_device()), precompiled_(std::move(precompiled)) {}

ContextState::~ContextState() {
  try {
    const UseContext use(context_);
    const AllowDuringCapture allow;
    cuda::driver().cuCtxSynchronize();  // queued launches still need their code and scratch
    programs_.clear();
    scratch_.reset();
  } catch (const Error&) {
    // The context has gone, and freeing our handles again could free someone else's.
    for (auto& [key, program] : programs_) program.module().abandon();
    scratch_->abandon();
  }
}

const Precompiled* ContextState::find_precompiled(const Program& program) const {
  const std::string hash = precompiled_.empty() ? "" : program.hash();
  const auto found = std::ranges::find_if(precompiled_, [&](const Precompiled& each) {
    return each.arch == device_.arch && each.program == hash;
  });
  return found == precompiled_.end() ? nullptr : &*found;
}

Compilation ContextState::compile(const Program& program) {
  if (const Precompiled* ready = find_precompiled(program)) {
    return {std::make_shared<const Binary>(Binary{std::string(ready->image), ready->lowered})};
  }
  if (auto ahead = compiled_ahead_.extract(program.hash())) return std::move(ahead.mapped());
  std::unique_ptr<Compiler>& compiler = compilers_[program.with_nvcc];
  try {
    if (!compiler) compiler = make_gpu_compiler(device_.arch, program.with_nvcc);
    return BinaryCache().compile(*compiler, program, CompileMode::alone);
  } catch (const Error& error) {
    if (precompiled_.empty()) throw;
    return {.log = std::string("It is not among the precompiled variants, and ") + error.what()};
  }
}

void ContextState::compile_ahead(const std::vector<Program>& programs) {
  if (!precompiled_.empty()) return;  // there may be no compiler
  const std::vector<Compilation> compiled = compile_all(programs, device_.arch);
  for (std::size_t i = 0; i < programs.size(); ++i)
    compiled_ahead_[programs[i].hash()] = compiled[i];
}

LoadedProgram& ContextState::load(const Variant& variant, const SymbolValues& symbols) {
  const std::string key = LoadedProgram::key(variant);
  if (const auto known = programs_.find(key); known != programs_.end()) return known->second;
  const Compilation compiled = compile(variant.program);
  if (!compiled.binary) throw CompileError("it does not compile:\n" + compiled.log);
  return programs_.try_emplace(key, *compiled.binary, variant, symbols).first->second;
}

void ContextState::check_symbol_fits(std::string_view name, std::size_t size) const {
  for (const auto& [key, program] : programs_) program.check_fits(name, size);
}

void ContextState::set_symbol(std::string_view name, const Bytes& bytes) {
  const UseContext use(context_);
  cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
  for (auto& [key, program] : programs_) program.set(name, bytes);
}

}  // namespace varitune
