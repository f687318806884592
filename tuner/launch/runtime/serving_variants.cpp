#include "launch/runtime/serving_variants.hpp"

#include <atomic>
#include <future>

#include "core/lookup/choose.hpp"
#include "core/lookup/offers.hpp"
#include "launch/compile/binary_cache.hpp"

namespace varitune {

std::vector<ServingVariant> serving_variants(const Catalog& catalog, const DeviceInfo& device) {
  const Space& space = catalog.space();
  std::vector<ServingVariant> all;
  for (const ResultIndex::Source* source : DeviceView(catalog.index(), device).nearest_sources()) {
    std::optional<Instance> instance;
    for (const Finalist& finalist : source->result->ranking) {
      Problem problem = space.problems.front();
      for (const auto& [name, value] : source->rule ? finalist.timed_at : source->result->problem) {
        if (problem.find(name)) problem.set(name, value);
      }
      if (!instance || instance->problem() != problem) {
        instance =
            Instance(catalog.bundle(), problem, device).compiled_by(source->result->compiler);
      }
      if (!misfits(*instance, finalist.parameters)) all.push_back({*instance, finalist.parameters});
    }
  }
  const bool with_nvcc =
      space.compiler == CompilerKind::nvcc || (!all.empty() && all.front().instance.uses_nvcc());
  for (const Problem& problem : space.problems) {
    const Instance instance = Instance(catalog.bundle(), problem, device).with_nvcc(with_nvcc);
    if (!misfits(instance, instance.baseline()))
      all.push_back({instance, instance.baseline(), true});
  }
  return all;
}

std::vector<Compilation> compile_all(const std::vector<Program>& programs, int arch) {
  std::vector<Compilation> compiled(programs.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    std::map<bool, std::unique_ptr<Compiler>> compilers;
    for (std::size_t i = 0; (i = next++) < programs.size();) {
      std::unique_ptr<Compiler>& compiler = compilers[programs[i].with_nvcc];
      if (!compiler) compiler = make_gpu_compiler(arch, programs[i].with_nvcc);
      compiled[i] = BinaryCache().compile(*compiler, programs[i], CompileMode::alone);
    }
  };
  std::vector<std::future<void>> threads(
      std::min<std::size_t>(programs.size(), std::max(std::thread::hardware_concurrency(), 1U)));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, work);
  for (std::future<void>& thread : threads) thread.get();
  return compiled;
}

}  // namespace varitune
