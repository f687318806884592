#include <fmt/format.h>

#include "core/support/locations.hpp"
#include "launch/compile/compile_folder.hpp"
#include "tools/cli/checker.hpp"

namespace varitune {

std::vector<Path> dump_variant(const Instance& instance, const Configuration& configuration,
                               const Path& folder, const Warn& warn) {
  const Program program = instance.variant(configuration).program;
  const Compilation compiled =
      make_compiler(instance.device(), program.with_nvcc)->compile(program, CompileMode::alone);
  if (!compiled.binary) {
    throw Error(fmt::format("{} does not compile:\n{}", configuration.text(" "), compiled.log));
  }
  std::vector<Path> written;
  const auto write = [&](const char* extension, std::string_view content) {
    const Path file = folder / (instance.space().name + ".variant" + extension);
    for (const auto& [key, text] : *instance.bundle().sources) {
      if (std::error_code ignored; equivalent(file, instance.space().folder / key, ignored)) {
        throw InputError(
            fmt::format("--dump: {} is a file being read; choose another folder", file.string()));
      }
    }
    write_file(written.emplace_back(file), content);
  };
  std::string source;
  for (const auto& macro : program.macros)
    source += fmt::format("#define {} {}\n", macro.name, macro.value);
  if (!program.is_ptx()) write(".cu", source + "#line 1\n" + program.sources->at(program.main));
  if (!compiled.wrappers.empty()) write(".wrapper.cu", compiled.wrappers);
  write(".ptx", compiled.ptx);
  write(".cubin", compiled.binary->image);
  const CompileFolder work;
  const Path disassembler = find_toolkit_program("nvdisasm").value_or("nvdisasm");
  const auto listed = work.run({disassembler, "-c", absolute(written.back())}, work.path());
  if (listed.succeeded) write(".sass", listed.output);
  if (!listed.succeeded)
    warn("there is no SASS, which takes the CUDA toolkit's nvdisasm: " + listed.output);
  return written;
}

}  // namespace varitune
