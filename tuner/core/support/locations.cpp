#include "core/support/locations.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "core/support/text.hpp"

namespace varitune {

namespace fs = std::filesystem;

namespace {

constinit std::atomic<const char*> distant_data_dir = VARITUNE_SOURCE_DIR;

Path& stated_executable_dir() {
  static Path folder;
  return folder;
}

}  // namespace

std::string_view version() { return VARITUNE_VERSION; }

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void set_executable_dir(Path folder) { stated_executable_dir() = std::move(folder); }

Path executable_dir() {
  if (!stated_executable_dir().empty()) return stated_executable_dir();
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::optional<Path> data_dir() {
  const Path above = executable_dir().parent_path();
  for (const Path& folder : {above / VARITUNE_DATA_DIR, above, Path(distant_data_dir.load())}) {
    std::error_code ignored;
    if (!folder.empty() && fs::is_directory(folder / "search_spaces", ignored)) return folder;
  }
  return std::nullopt;
}

void suggest_data_dir(const char* folder) { distant_data_dir = folder; }

Path user_cache_dir() {
  if (const auto folder = environment("XDG_CACHE_HOME")) return fs::absolute(*folder) / "varitune";
  if (const auto home = environment("HOME")) return Path(*home) / ".cache/varitune";
  // Anyone could have made this folder first, and code from it is run. Nothing can lie under
  // /dev/null.
  const Path folder = fs::temp_directory_path() / ("varitune-cache-" + std::to_string(getuid()));
  return make_private_folder(folder) ? folder : "/dev/null";
}

std::vector<Path> toolkit_roots() {
  std::vector<Path> roots;
  for (const char* name : {"CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment(name)) roots.emplace_back(*root);
  }
  // PyTorch and CuPy load the NVRTC of NVIDIA's wheels, and one process should not have two. But
  // they install too few of the headers, and then a whole toolkit serves better.
  std::error_code ignored;
  const Path wheels = environment("VARITUNE_CUDA_WHEELS").value_or("");
  const bool whole =
      fs::exists(wheels / "include/cccl", ignored) || fs::exists(wheels / "../cuda_cccl", ignored);
  if (whole) roots.push_back(wheels);
  roots.emplace_back(VARITUNE_CUDA_ROOT);
  if (const auto nvcc = find_program("nvcc")) {
    roots.push_back(fs::canonical(*nvcc, ignored).parent_path().parent_path());
  }
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda"});
  if (!whole) roots.push_back(wheels);
  std::erase_if(roots, [&](const Path& root) { return !fs::is_directory(root, ignored); });
  return roots;
}

std::optional<Path> find_program(std::string_view name) {
  const std::string folders = environment("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split(folders, ':')) {
    const Path program = Path(folder) / name;
    if (!folder.empty() && access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

std::optional<Path> find_toolkit_program(std::string_view name) {
  for (const Path& root : toolkit_roots()) {
    if (access((root / "bin" / name).c_str(), X_OK) == 0) return root / "bin" / name;
  }
  return find_program(name);
}

}  // namespace varitune
