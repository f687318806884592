// What compiling a space's variants costs on all cores, each alone and with reuse. No cache is
// read.
//
//   compile_benchmark SPACE [VARIANTS] [HEADER...]
//
// Each HEADER is included ahead of the kernel's source.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <set>
#include <thread>

#include "core/space/domain.hpp"
#include "core/variant/instance.hpp"
#include "launch/compile/compiler.hpp"
#include "tools/formats/load_space.hpp"

namespace {

using namespace varitune;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Instance load(const char* word, std::span<char*> headers) {
  Bundle bundle = make_bundle(load_space(word));
  std::string includes;
  for (const char* header : headers) includes += fmt::format("#include <{}>\n", header);
  Sources sources = *bundle.sources;
  for (auto& [key, text] : sources) text.insert(0, includes);
  bundle.sources = std::make_shared<const Sources>(std::move(sources));
  return {std::make_shared<const Bundle>(bundle), bundle.space.problems.front(), {}};
}

/// Different programs, drawn at random.
std::vector<Program> draw(const Instance& instance, std::size_t count) {
  const auto domain = make_domain(instance.space(), instance.problem(), {});
  Random random(1);
  std::vector<Configuration> configurations;
  while (configurations.size() < 20 * count) {
    configurations.push_back(domain->configuration(domain->sample(random).value()));
  }
  const auto start = Clock::now();
  for (const Configuration& configuration : configurations) instance.variant(configuration);
  fmt::print("making a variant: {:.1f} µs\n", 1e6 * seconds_since(start) / configurations.size());

  std::set<std::string> seen;
  std::vector<Program> programs;
  for (const Configuration& configuration : configurations) {
    Program program = instance.variant(configuration).program;
    if (programs.size() < count && seen.insert(program.hash()).second) programs.push_back(program);
  }
  return programs;
}

/// Takes programs by number from the pipe until it is empty. Returns whether all compiled.
bool work(std::span<const Program> programs, CompileMode mode, int queue) {
  keep_freed_memory();
  const auto compiler = make_gpu_compiler(DeviceInfo().arch);
  bool compiled = true;
  for (std::size_t i = 0; read(queue, &i, sizeof i) == sizeof i;) {
    const Compilation compilation = compiler->compile(programs[i], mode);
    if (!compilation.binary) fmt::print(stderr, "{}\n", compilation.log);
    compiled &= compilation.binary != nullptr;
  }
  return compiled;
}

bool measure(const char* label, std::span<const Program> programs, CompileMode mode) {
  const unsigned jobs = std::thread::hardware_concurrency();
  std::array<int, 2> queue{};
  if (pipe(queue.data()) != 0) return false;
  const auto start = Clock::now();
  for (unsigned job = 0; job < jobs; ++job) {
    if (fork() != 0) continue;
    close(queue[1]);
    _exit(work(programs, mode, queue[0]) ? 0 : 1);
  }
  for (std::size_t i = 0; i < programs.size(); ++i) {
    write_all(queue[1], {reinterpret_cast<const char*>(&i), sizeof i});
  }
  for (const int end : queue) close(end);

  bool compiled = true;
  double cpu_ms = 0;
  rusage usage{};
  for (int status = 0; wait4(-1, &status, 0, &usage) > 0; compiled &= status == 0) {
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
      cpu_ms += time.tv_sec * 1e3 + time.tv_usec / 1e3;
  }
  fmt::print("{}: {} programs on {} cores in {:.2f} s, {:.0f} ms of CPU each\n", label,
             programs.size(), jobs, seconds_since(start), cpu_ms / programs.size());
  std::fflush(stdout);
  return compiled;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 2)
    throw std::invalid_argument("usage: compile_benchmark SPACE [VARIANTS] [HEADER...]");
  const Instance instance = load(words[1], std::span(words, count).subspan(std::min(count, 3)));
  const std::vector<Program> programs = draw(instance, count > 2 ? std::stoul(words[2]) : 144);
  const bool quick = measure("quick", programs, CompileMode::quick);
  return measure("alone", programs, CompileMode::alone) && quick ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
