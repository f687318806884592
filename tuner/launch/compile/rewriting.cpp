#include "launch/compile/rewriting.hpp"

#include <fmt/format.h>

#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/compile/device_options.hpp"
#include "launch/compile/missing_name.hpp"
#include "launch/compile/nvrtc.hpp"

namespace varitune {
namespace {

/// A cached binary does not tell its headers, so its PTX keeps them among its names.
const std::string headers_key = "<headers>";

class PtxCompiler final : public Compiler {
 public:
  explicit PtxCompiler(Compiler& whole) : whole_(whole) {}

  std::string name() const override { return whole_.name(); }
  std::string identity() const override { return whole_.identity() + " to PTX"; }

  Compilation compile(const Program& program, CompileMode mode) override {
    Compilation compilation = whole_.compile(program, mode);
    if (!compilation.binary) return compilation;
    Binary binary = *compilation.binary;
    binary.image = std::move(compilation.ptx);
    for (const Path& header : compilation.headers)
      binary.lowered[headers_key] += header.string() + '\n';
    compilation.binary = std::make_shared<const Binary>(std::move(binary));
    return compilation;
  }

 private:
  Compiler& whole_;
};

Compilation read_ptx_program(const Program& program) {
  Binary binary{program.sources->at(program.main)};
  try {
    const std::vector<std::string> known = ptx::entry_names(binary.image, program.main);
    for (const std::string& entry : program.entries) {
      if (std::ranges::count(known, entry) > 0) continue;
      return {nullptr, missing_name_log(program.main, "kernel '" + entry + "'",
                                        "its kernels are " + join(known, ", "))};
    }
  } catch (const InputError& error) {
    return {nullptr, error.what()};
  }
  for (const auto* names : {&program.entries, &program.symbols}) {
    for (const std::string& name : *names) binary.lowered[name] = name;
  }
  return {std::make_shared<const Binary>(std::move(binary))};
}

void add_fence(Binary& binary, const ptx::Fence& fence) {
  binary.image = ptx::with_fence(binary.image, fence);
  for (const char* name : {ptx::fence_flag, ptx::fence_ranges}) binary.lowered[name] = name;
}

class RewritingCompiler final : public Compiler {
 public:
  RewritingCompiler(std::unique_ptr<Compiler> plain, int arch)
      : plain_(std::move(plain)), arch_(arch) {}

  std::string name() const override { return plain_->name(); }
  std::string identity() const override { return plain_->identity(); }

  Compilation compile(const Program& program, CompileMode mode) override {
    if (program.rewrites.empty() && !program.fence && !program.is_ptx())
      return plain_->compile(program, mode);
    Compilation original = compile_to_ptx(*plain_, program, mode);
    if (!original.binary) return original;
    Binary binary = *original.binary;
    ptx::Target target = rewriting_target(arch_);
    for (const std::string& entry : program.entries)
      target.kept.push_back(binary.lowered.at(entry));
    std::string wrappers;
    for (const Program::Rewrite& asked : program.rewrites) {
      ptx::Rewritten made =
          ptx::rewrite(binary.image, target.kept[asked.entry], asked.block, asked.options, target);
      if (!made) {
        return {nullptr, fmt::format("{}: error: {} cannot be rewritten so: {}", program.main,
                                     program.entries[asked.entry], made.declined)};
      }
      binary.image = std::move(made.ptx);
      wrappers += made.wrapper;
    }
    try {
      if (program.fence) add_fence(binary, *program.fence);
    } catch (const ptx::Declined& reason) {
      return {nullptr,
              fmt::format("{}: error: it cannot be fenced: {}", program.main, reason.what())};
    }

    Compilation compilation = assemble_ptx(binary.image, arch_, program.options);
    if (!compilation.binary) return compilation;
    compilation.wrappers = std::move(wrappers);
    compilation.ptx = std::exchange(binary.image, compilation.binary->image);
    if (const auto listed = binary.lowered.extract(headers_key)) {
      for (const std::string_view header : split(trim(listed.mapped()), '\n'))
        compilation.headers.emplace_back(header);
    }
    compilation.binary = std::make_shared<const Binary>(std::move(binary));
    return compilation;
  }

 private:
  std::unique_ptr<Compiler> plain_;
  int arch_;
};

}  // namespace

std::unique_ptr<Compiler> with_rewriting(std::unique_ptr<Compiler> plain, int arch) {
  return std::make_unique<RewritingCompiler>(std::move(plain), arch);
}

Compilation compile_to_ptx(Compiler& compiler, const Program& program, CompileMode mode) {
  if (program.is_ptx()) return read_ptx_program(program);
  Program original = program;
  original.rewrites.clear();
  original.fence.reset();
  PtxCompiler to_ptx(compiler);
  return BinaryCache().compile(to_ptx, original, mode);
}

ptx::Target rewriting_target(int arch) {
  std::vector<std::string> flags = nvrtc_options({}, arch, toolkit()).flags;
  std::erase_if(flags,
                [](const std::string& flag) { return flag.starts_with("--gpu-architecture"); });
  flags.insert(flags.end(),
               {fmt::format("--gpu-architecture=compute_{}", arch), "--fmad=false", "-w"});
  return {arch, [flags](const std::string& source) {
            nvrtc::Result result = nvrtc::compile({"wrapper.cu", source, {}, flags});
            if (result.ptx.empty())
              throw ptx::Declined("its wrapper does not compile: " + result.log);
            return std::move(result.ptx);
          }};
}

// NVRTC takes PTX only inside a function. So the text ends that one, and starts another at its end.
Compilation assemble_ptx(std::string_view text, int arch, std::span<const std::string> options) {
  constexpr std::string_view last_header = ".address_size";
  const std::size_t header = text.find(last_header);
  if (header == text.npos) return {nullptr, "error: the PTX has no .address_size"};
  const std::string_view items = text.substr(std::min(text.find('\n', header), text.size()));
  std::vector<std::string> flags = nvrtc_options(options, arch, toolkit()).flags;
  std::erase_if(flags, [](const std::string& flag) {
    return !is_among(flag.substr(0, flag.find('=')),
                     "--gpu-architecture --ptxas-options -maxrregcount --maxrregcount --no-cache");
  });
  nvrtc::Result result = nvrtc::compile(
      {"assembled.cu",
       fmt::format("__global__ void varitune_start() {{ asm volatile(R\"varitune(ret;\n}}\n{}\n"
                   ".func varitune_end() {{)varitune\"); }}\n",
                   items),
       {},
       std::move(flags)});
  if (!result.binary) return {nullptr, std::move(result.log)};
  return {std::make_shared<const Binary>(std::move(*result.binary))};
}

}  // namespace varitune
