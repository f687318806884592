// Compiling and calling the tuner's own kernels, whose source is embedded in it.
#pragma once

#include <cstring>

#include "core/support/resources.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/device/device.hpp"

namespace varitune {

/// Compiles the first of `files`, which may include the others. Throws Error where that fails.
inline std::shared_ptr<const Binary> compile_own_kernels(Compiler& compiler, EmbeddedFiles files,
                                                         std::vector<std::string> entries) {
  auto sources = std::make_shared<Sources>();
  for (const EmbeddedFile& file : files) sources->emplace(file.name, file.content);
  Program program;
  program.sources = std::move(sources);
  program.main = files.front().name;
  program.entries = std::move(entries);
  program.options = {"--split-compile=4"};  // with a cold cache, the first trial waits for these
  const Compilation compiled = BinaryCache().compile(compiler, program, CompileMode::alone);
  if (compiled.binary) return compiled.binary;
  throw Error(compiler.name() + " cannot compile the tuner's own kernels:\n" + compiled.log);
}

template <typename T>
Bytes bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  Bytes bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

template <typename... T>
std::vector<Bytes> pack_arguments(const T&... values) {
  return {bytes_of(values)...};
}

}  // namespace varitune
