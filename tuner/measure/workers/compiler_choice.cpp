#include "measure/workers/compiler_choice.hpp"

#include <fmt/format.h>

#include "launch/compile/compile_log.hpp"

namespace varitune {
namespace {

/// The baseline's comes first.
std::vector<Compilation> compile_essentials(CompilePool& pool, const Instance& instance,
                                            CompileMode mode) {
  std::vector<Program> programs = instance.setup_programs();
  programs.insert(programs.begin(), instance.variant(instance.baseline()).program);
  std::vector<Compilation> compiled;
  for (std::future<Compilation>& each : pool.rush(programs, mode)) compiled.push_back(each.get());
  return compiled;
}

}  // namespace

CompilerChoice choose_compiler(CompilePool& pool, const Instance& instance, CompileMode mode) {
  CompilerChoice choice;
  const std::vector<Compilation> first = compile_essentials(pool, instance, mode);
  if (const auto& binary = first.front().binary; binary && !binary->warnings.empty()) {
    choice.warnings.push_back("the compiler says of the baseline:\n" + binary->warnings);
  }

  const auto fails = [](const Compilation& each) { return !each.binary && !each.retry; };
  const auto failed = std::ranges::find_if(first, fails);
  if (failed == first.end() || !instance.may_turn_to_nvcc()) return choice;
  const std::string error = first_error(failed->log);
  if (error.find("ptxas") != error.npos) return choice;  // both compilers end with ptxas
  if (!has_nvcc()) {
    choice.warnings.push_back(
        fmt::format("nvcc may compile what NVRTC cannot, but was not found. {}", how_to_get_nvcc));
    return choice;
  }

  const std::vector<Compilation> second = compile_essentials(pool, instance.with_nvcc(), mode);
  const auto also_failed = std::ranges::find(second, nullptr, &Compilation::binary);
  if (also_failed == second.end()) {
    choice.turns_to_nvcc = "compiling with nvcc, which is slower, because NVRTC says: " + error;
  } else if (const std::string other = first_error(also_failed->log); other != error) {
    choice.warnings.push_back("nvcc cannot compile it either: " + other);
  }
  return choice;
}

}  // namespace varitune
