#include "tools/injection/hookable.hpp"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/compile/elf.hpp"

namespace varitune::injection {
namespace {

bool is_of_cuda(std::string_view library) {
  return library.starts_with("libnpp") ||
         is_among(library,
                  "libcuda libcudart libcublas libcublasLt libcudnn libcufft libcurand libcusolver "
                  "libcusparse libnccl libnvJitLink libnvToolsExt libnvidia-ml libnvjpeg libnvrtc");
}

bool is_a_runtime(std::string_view library) {
  return library.starts_with("ld-linux") ||
         is_among(library, "libc libm libdl librt libpthread libgcc_s libstdc++ libgomp");
}

/// Their names, without the endings.
std::vector<std::string_view> linked_libraries(std::string_view image) {
  const std::string_view entries = elf::section(image, ".dynamic"),
                         names = elf::section(image, ".dynstr");
  std::vector<std::string_view> libraries;
  for (std::size_t at = 0; at < entries.size(); at += sizeof(Elf64_Dyn)) {
    const auto entry = elf::read<Elf64_Dyn>(entries, at);
    if (entry.d_tag != DT_NEEDED) continue;
    const std::string_view library = elf::name_at(names, entry.d_un.d_val);
    libraries.push_back(library.substr(0, library.find('.')));
  }
  return libraries;
}

}  // namespace

bool is_hookable(const Path& program) {
  std::error_code failed;
  // An older dynamic linker would slow every call of the program.
  if (strverscmp(gnu_get_libc_version(), "2.35") < 0 || environment("LD_PRELOAD") ||
      environment("LD_AUDIT") || std::filesystem::exists("/etc/ld.so.preload", failed))
    return false;
  const std::size_t size = file_size(program, failed);
  if (failed) return false;
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return false;
  const std::shared_ptr<void> mapping(start, [size](void* each) { munmap(each, size); });
  const std::string_view image(static_cast<const char*>(start), size);
  try {
    std::vector<std::string_view> libraries = linked_libraries(image);
    const bool links_cuda = std::erase_if(libraries, is_of_cuda) > 0;
    return (links_cuda || elf::find_section(image, ".nv_fatbin")) && !libraries.empty() &&
           std::ranges::all_of(libraries, is_a_runtime);
  } catch (const Error&) {
    return false;  // a script, say
  }
}

}  // namespace varitune::injection
