#include "launch/compile/stand_ins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "core/support/resources.hpp"
#include "core/support/text.hpp"

namespace varitune {

EmbeddedFiles stand_in_files();

namespace {

/// Each other name of a file in stand_ins/.
constexpr std::array<std::pair<const char*, const char*>, 11> aliases{{{"float.h", "cfloat"},
                                                                       {"limits.h", "climits"},
                                                                       {"math.h", "cmath"},
                                                                       {"stddef.h", "cstddef"},
                                                                       {"stdint.h", "cstdint"},
                                                                       {"inttypes.h", "cstdint"},
                                                                       {"cinttypes", "cstdint"},
                                                                       {"stdio.h", "cstdio"},
                                                                       {"stdlib.h", "cstdlib"},
                                                                       {"string.h", "cstring"},
                                                                       {"memory.h", "cstring"}}};

constexpr std::string_view forwarded =
    "array bit bitset complex concepts functional iterator limits numbers numeric optional ratio "
    "span tuple type_traits utility variant";

/// NVRTC has their device part built in, or they have none. Including one does no harm.
constexpr std::string_view empty =
    "any assert.h atomic cassert cctype cerrno cfenv charconv chrono clocale condition_variable "
    "csignal cstdarg ctime ctype.h cublas_v2.h cuda_profiler_api.h cusparse.h cwchar deque "
    "dirent.h dlfcn.h emmintrin.h errno.h exception execution fcntl.h filesystem format "
    "forward_list fstream future getopt.h immintrin.h initializer_list iomanip ios iosfwd "
    "iostream istream libgen.h list locale locale.h malloc.h map memory mpi.h mutex new "
    "nvToolsExt.h nvml.h nvtx3/nvToolsExt.h omp.h ostream pthread.h queue random ranges regex "
    "sched.h semaphore.h set shared_mutex signal.h source_location sstream stack stdarg.h "
    "stdbool.h stdexcept streambuf string string_view strings.h sys/mman.h sys/resource.h "
    "sys/stat.h sys/time.h sys/times.h sys/wait.h system_error thread thrust/device_vector.h "
    "thrust/host_vector.h time.h typeindex typeinfo unistd.h unordered_map unordered_set valarray "
    "vector x86intrin.h xmmintrin.h";

constexpr std::array<std::pair<const char*, std::string_view>, 6> implied{{
    {"cfloat", "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON"},
    {"climits",
     "CHAR_BIT UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN INT_MAX UINT_MAX LONG_MIN "
     "LONG_MAX ULONG_MAX LLONG_MIN LLONG_MAX ULLONG_MAX"},
    {"cmath",
     "std INFINITY NAN HUGE_VAL HUGE_VALF M_E M_LN2 M_LN10 M_LOG2E M_PI M_PI_2 M_PI_4 "
     "M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2 pow sqrt exp log log2 ceil floor"},
    {"cstddef", "std offsetof"},
    {"cstdint", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t uintptr_t"},
    {"sys/types.h", "ushort uint ulong ssize_t"},
}};

/// Those of the names above that a source may also use for a variable of its own.
constexpr std::string_view shadowable = "std pow sqrt exp log log2 ceil floor";

/// Whether the type or constant at `i` is being declared, as in `typedef unsigned uint;`.
bool is_declared(std::span<const Token> tokens, std::size_t i) {
  if (i == 0 || i + 1 == tokens.size()) return false;
  const Token& before = tokens[i - 1];
  if (is_among(tokens[i].text, shadowable)) return false;
  const bool is_compared = i + 2 < tokens.size() && tokens[i + 2].is("=");
  return before.kind == Token::Kind::word && !before.is("return") &&
         (tokens[i + 1].is(";") || (tokens[i + 1].is("=") && !is_compared));
}

}  // namespace

const Headers& stand_ins() {
  static const Headers headers = [] {
    Headers all;
    for (const EmbeddedFile& file : stand_in_files()) all.emplace(file.name, file.content);
    for (const auto& [name, file] : aliases)
      all.emplace(name, fmt::format("#include <{}>\n", file));
    for (const std::string_view name : split(empty, ' ')) all.emplace(name, "\n");
    for (const std::string_view name : split(forwarded, ' ')) {
      all.emplace(name, fmt::format("#pragma once\n#include <cuda/std/{}>\n"
                                    "namespace std {{ using namespace ::cuda::std; }}\n",
                                    name));
    }
    return all;
  }();
  return headers;
}

bool forwards_to_toolkit(const std::string& name) {
  return is_among(name, forwarded) || name == "cub/cub.cuh";
}

std::vector<std::string> implied_headers(std::span<const Token> tokens) {
  std::unordered_multimap<std::string_view, const char*> headers_of;
  for (const auto& [header, names] : implied) {
    for (const std::string_view name : split(names, ' ')) headers_of.emplace(name, header);
  }
  std::set<std::string> used;
  std::set<std::string> declared;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    for (auto [at, end] = headers_of.equal_range(tokens[i].text); at != end; ++at) {
      (is_declared(tokens, i) ? declared : used).insert(at->second);
    }
  }
  std::vector<std::string> headers;
  std::ranges::set_difference(used, declared, std::back_inserter(headers));
  return headers;
}

}  // namespace varitune
