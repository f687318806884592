// compile/ turns a Program into a Binary, by NVRTC or by nvcc. `unit` and `source_layout` put the
// sources in the form that each takes, `compile_log` words their errors in the user's terms,
// `binary_cache` keeps the results, and `cubin` reads them without a GPU.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/variant/program.hpp"

namespace varitune {

/// Compiled code: a cubin, or a shared object for `host`.
struct Binary {
  std::string image;
  std::map<std::string, std::string> lowered;  // each entry's and symbol's name in the image
  /// Whether it was compiled as an application compiles it, with nothing reused.
  bool alone = true;
  std::string warnings;  // the compiler's, on the user's own files
};

/// A failed compile is a value.
struct Compilation {
  std::shared_ptr<const Binary> binary;  // null where it failed
  std::string log;                       // in terms of the user's own files and lines
  bool retry = false;  // the compiler was killed from outside, so it may succeed another time
  std::string ptx;     // where it was compiled for a GPU just now, and not found in a cache
  std::vector<Path> headers;  // those that it read from disk, and that `identity` does not cover
  std::string wrappers;       // the CUDA C++ that rewritten kernels went through
};

enum class CompileMode {
  alone,  // exactly as an application compiles it
  quick,  // free to reuse earlier work, such as precompiled headers
};

/// Compiles in the calling process. Throws Error only where the compiler itself is missing.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// "NVRTC 13.0", "g++ 12.2.0".
  virtual std::string name() const = 0;
  /// All about this compiler that its output depends on: version, target, built-in headers.
  virtual std::string identity() const = 0;
  virtual Compilation compile(const Program& program, CompileMode mode) = 0;
};

/// Makes cubins for an architecture such as 90. The tuner and applications both get theirs here.
/// Throws Error where nvcc is asked for and missing.
std::unique_ptr<Compiler> make_gpu_compiler(int arch, bool with_nvcc = false);
bool has_nvcc();
inline constexpr std::string_view how_to_get_nvcc =
    "Install the CUDA toolkit and set CUDA_HOME to it, or run scripts/run in Varitune's checkout, "
    "which fetches nvcc";
/// For a process that does little but compile: tells the C library to keep freed memory. Each
/// compile would otherwise return its heap to the system and fault it in again.
void keep_freed_memory();

void to_json(Json& json, const Binary& binary);  // the image is a JSON binary value
void from_json(const Json& json, Binary& binary);

}  // namespace varitune
