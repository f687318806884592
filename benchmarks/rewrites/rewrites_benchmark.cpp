// Whether the rewrites of PTX are right. gains.py measures whether they pay.
//
//   rewrites_benchmark random [VARIANTS [SECONDS [SEED]]]
//     compares variants of random kernels with their originals on the GPU
//   rewrites_benchmark source SEED
//     prints one of those kernels
//   rewrites_benchmark read FILE...
//     reads PTX and writes it back, with no GPU
#include <fmt/format.h>

#include <chrono>
#include <span>

#include "core/support/files.hpp"
#include "launch/ptx/syntax/module.hpp"
#include "on_gpu.hpp"
#include "random_kernel.hpp"
#include "toolchain.hpp"

namespace varitune::ptx::rig {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool compare_random(std::span<const std::string> words) {
  const std::size_t wanted = !words.empty() ? std::stoull(words[0]) : 10'000;
  const auto start = std::chrono::steady_clock::now();
  const Comparison found =
      compare_random_kernels(words.size() > 2 ? std::stoull(words[2]) : 0, wanted,
                             words.size() > 1 ? std::stod(words[1]) : 3600);
  for (const auto& [reason, count] : found.declined)
    fmt::print("{:6} declined: {}\n", count, reason);
  for (const std::string& variant : found.different) fmt::print("WRONG {}\n", variant);
  fmt::print("{} variants of {} kernels in {:.0f} s: {} differ\n", found.variants, found.kernels,
             seconds_since(start), found.different.size());
  return found.different.empty() && found.variants == wanted;
}

/// What is written back has to read as the same again, and to assemble, with a fence too.
bool read_back(std::span<const std::string> files) {
  std::size_t bytes = 0, kernels = 0;
  double seconds = 0;
  for (const std::string& file : files) {
    const std::string text = read_file(file);
    const auto start = std::chrono::steady_clock::now();
    const Module module = read_module(text, file);
    const std::string written = write_module(module);
    seconds += seconds_since(start);
    bytes += text.size();
    kernels += entry_names(text).size();
    if (write_module(read_module(written)) != written)
      throw std::runtime_error(file + " changes when it is read again");
    cubin_of(written, std::max(module.target, 90));
    try {
      cubin_of(with_fence(text, {.ranges = 4, .threads = 1024}), std::max(module.target, 90));
    } catch (const Declined& reason) {
      fmt::print("{} cannot be fenced: {}\n", file, reason.what());
    }
  }
  fmt::print("{} kernels in {} files, at {:.0f} MB/s\n", kernels, files.size(),
             static_cast<double>(bytes) / seconds / 1e6);
  return true;
}

bool run(const std::string& command, std::span<const std::string> words) {
  if (command == "random") return compare_random(words);
  if (command == "read" && !words.empty()) return read_back(words);
  if (command != "source" || words.size() != 1)
    throw std::runtime_error(
        "usage: rewrites_benchmark random [VARIANTS [SECONDS [SEED]]] | source SEED | read "
        "FILE...");
  fmt::print("{}", random_kernel(std::stoull(words[0]), false).source);
  return true;
}

}  // namespace
}  // namespace varitune::ptx::rig

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + std::min(argc, 2), argv + argc);
    return varitune::ptx::rig::run(argc > 1 ? argv[1] : "", words) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
