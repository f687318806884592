#include "launch/compile/toolkit.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <array>

#include <varitune/error.hpp>

#include "core/support/locations.hpp"

namespace varitune {
namespace {

constexpr std::array majors{14, 13, 12};
constexpr int highest_minor = 12;

bool is_there(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string library_name(int major) { return fmt::format("libnvrtc.so.{}", major); }

/// The wheels of CUDA 12 have a folder each, side by side. Conda's packages have only `targets/`.
std::vector<Path> header_folders(const Path& root) {
  std::vector<Path> folders;
  for (const char* target : {"", "targets/x86_64-linux", "targets/sbsa-linux"}) {
    for (const char* name : {"include", "include/cccl", "../cuda_runtime/include",
                             "../cuda_cccl/include", "../cuda_nvcc/include"}) {
      const Path folder = root / target / name;
      const bool is_cuda = is_there(folder / "vector_types.h") || is_there(folder / "cuda/std") ||
                           is_there(folder / "crt");
      if (is_cuda && is_there(folder)) folders.push_back(folder);
    }
    const auto has_runtime = [](const Path& folder) { return is_there(folder / "vector_types.h"); };
    if (std::ranges::any_of(folders, has_runtime)) break;
  }
  return folders;
}

Toolkit describe(const Path& library, int major, const Path& root) {
  Toolkit found{library, {}, major, 0, header_folders(root)};
  for (int minor = highest_minor; minor >= 0 && found.builtins.empty(); --minor) {
    const Path builtins =
        library.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    if (!is_there(builtins)) continue;
    found.builtins = builtins;
    found.minor = minor;
  }
  return found;
}

std::optional<Toolkit> ask_dynamic_linker() {
  for (const int major : majors) {
    void* library = dlopen(library_name(major).c_str(), RTLD_LAZY);
    link_map* map = nullptr;
    if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) continue;
    Toolkit found = describe(map->l_name, major, Path(map->l_name).parent_path().parent_path());
    for (const Path& root : toolkit_roots()) {
      if (found.include_dirs.empty()) found.include_dirs = header_folders(root);
    }
    return found;
  }
  return std::nullopt;
}

Toolkit find_toolkit() {
  for (const Path& root : toolkit_roots()) {
    if (auto found = toolkit_in(root)) return *found;
  }
  if (auto found = ask_dynamic_linker()) return *found;
  throw Error("NVRTC 12 or later (libnvrtc.so) was not found. Set CUDA_HOME to a CUDA toolkit.");
}

}  // namespace

bool Toolkit::has_header(const std::string& name) const {
  return std::ranges::any_of(include_dirs, [&](const Path& dir) { return is_there(dir / name); });
}

std::optional<Path> Toolkit::find_library(const std::string& name) const {
  for (const char* folder : {".", "../../nvjitlink/lib", "../../cuda_runtime/lib",
                             "../targets/x86_64-linux/lib", "../targets/sbsa-linux/lib"}) {
    if (const Path file = nvrtc.parent_path() / folder / name; is_there(file)) return file;
  }
  return std::nullopt;
}

std::optional<Toolkit> toolkit_in(const Path& root) {
  for (const char* folder :
       {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "../cuda_nvrtc/lib"}) {
    for (const int major : majors) {
      const Path library = root / folder / library_name(major);
      if (is_there(library)) return describe(library, major, root);
    }
  }
  return std::nullopt;
}

std::optional<Path> find_cupti() {
  for (const Path& root : toolkit_roots()) {
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64", "lib/x86_64-linux-gnu",
                               "lib/aarch64-linux-gnu", "../cuda_cupti/lib"}) {
      for (const int major : majors) {
        const Path library = root / folder / fmt::format("libcupti.so.{}", major);
        if (is_there(library)) return absolute(library);
      }
    }
  }
  return std::nullopt;
}

const Toolkit& toolkit() {
  static const Toolkit found = find_toolkit();
  return found;
}

}  // namespace varitune
