#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/support/files.hpp"
#include "core/variant/bundle.hpp"
#include "core/variant/rewrite_options.hpp"

namespace varitune {

/// One translation unit, with all that a compiler needs to know of it.
struct Program {
  struct Macro {
    std::string name, value;
    bool from_parameter = false;
  };

  struct Rewrite {
    std::size_t entry = 0;
    ptx::Extent block;  // the author's
    ptx::Options options;
    std::vector<ptx::Field> pointers;  // to buffers
  };

  std::shared_ptr<const Sources> sources;
  std::string main;           // its key in `sources`
  std::vector<Macro> macros;  // only those that the sources could read
  std::vector<std::string> options;
  std::vector<std::string> include_dirs;  // as prefixes of the keys in `sources`
  std::vector<std::string> entries;       // kernels, by C++ name
  std::vector<std::string> symbols;       // __constant__ and __device__ variables, by C++ name
  /// Headers that `-include` puts ahead of `main`. `resolve` finds them from the file "".
  std::vector<std::string> pre_includes;
  bool with_nvcc = false;  // and not with NVRTC
  std::vector<Rewrite> rewrites;
  std::optional<ptx::Fence> fence;

  /// Whether `main` is PTX already, in which entries and symbols go by their mangled names.
  bool is_ptx() const { return main.ends_with(".ptx"); }

  /// Equal for programs that compile to the same code.
  std::string hash() const;

  /// The key in `sources` of the file that `#include` finds from the file `from`, if any.
  std::optional<std::string> resolve(const std::string& from, std::string_view name,
                                     bool quoted) const;
};

void to_json(Json& json, const Program& program);
void from_json(const Json& json, Program& program);

}  // namespace varitune
