#include "tools/speedup/kernel_ptx.hpp"

#include <fmt/format.h>

#include "launch/compile/elf.hpp"
#include "launch/compile/rewriting.hpp"
#include "tools/injection/fatbin.hpp"

namespace varitune::speedup {
namespace {

struct Part {
  std::string code;
  int arch = -1;  // of none
};

/// The newest of each kind that has the kernel and suits the device, as the driver chooses.
std::pair<Part, Part> cubin_and_ptx(std::string_view image, const std::string& symbol, int arch) {
  Part cubin, ptx;
  for (const injection::Code& code : injection::list_code(image)) {
    Part& best = code.is_ptx ? ptx : cubin;
    const bool suits =
        code.arch <= arch && (code.is_ptx || code.arch == 0 || code.arch / 10 == arch / 10);
    if (!suits || code.arch < best.arch) continue;
    std::string bytes = code.unpack();
    const bool has_kernel = code.is_ptx ? bytes.find(".entry " + symbol + '(') != bytes.npos
                                        : elf::find_section(bytes, ".text." + symbol).has_value();
    // Of two for one architecture, the one for just that model is what runs.
    const bool is_specific = bytes.find(fmt::format("sm_{}a", arch)) != bytes.npos;
    if (has_kernel && (code.arch > best.arch || is_specific)) best = {std::move(bytes), code.arch};
  }
  return {std::move(cubin), std::move(ptx)};
}

bool assembles_to(const std::string& ptx, const std::string& cubin, const std::string& symbol,
                  int arch) {
  const Compilation assembled = assemble_ptx(ptx, arch);
  return assembled.binary && elf::section(assembled.binary->image, ".text." + symbol) ==
                                 elf::section(cubin, ".text." + symbol);
}

bool rounds_alike(const ptx::Isolated& kernel, const std::string& symbol, int arch) {
  if (kernel.pinned == kernel.unpinned) return true;
  const Compilation original = assemble_ptx(kernel.unpinned, arch);
  return original.binary && assembles_to(kernel.pinned, original.binary->image, symbol, arch);
}

std::string module_of(std::string_view image, const std::string& symbol, int arch,
                      const SourcePtx& from_source) {
  const auto [cubin, ptx] = cubin_and_ptx(image, symbol, arch);
  if (ptx.arch >= 0 && (cubin.arch < 0 || cubin.arch == ptx.arch ||
                        assembles_to(ptx.code, cubin.code, symbol, arch)))
    return ptx.code;
  const std::optional<std::string> compiled = cubin.arch < 0 ? std::nullopt : from_source();
  if (compiled && assembles_to(*compiled, cubin.code, symbol, arch)) return *compiled;
  throw Error(
      fmt::format("the program has no PTX of it for this GPU, and {}. nvcc adds PTX with "
                  "-arch=sm_{} and without -rdc, PyTorch with "
                  "TORCH_CUDA_ARCH_LIST={}.{}+PTX, and CuPy with CUPY_COMPILE_WITH_PTX=1",
                  compiled ? "its source compiles to other code" : "no source of it was found",
                  arch, arch / 10, arch % 10));
}

}  // namespace

KernelPtx find_ptx(std::string_view image, const std::string& symbol, int arch,
                   const SourcePtx& from_source) {
  KernelPtx kernel{ptx::isolate(module_of(image, symbol, arch, from_source), symbol)};
  if (!kernel.declined.empty()) throw Error("it cannot be rewritten: " + kernel.declined);
  if (!rounds_alike(kernel, symbol, arch))
    throw Error("it reads constant memory, and outside its module it would round otherwise");
  kernel.facts = ptx::facts(kernel.ptx, symbol);
  if (!kernel.facts.stores()) throw Error(fmt::format("it {}", ptx::stores_nothing));
  if (kernel.facts.textures)
    throw Error("it reads textures, which are recorded only by `tune capture`");
  return kernel;
}

}  // namespace varitune::speedup
