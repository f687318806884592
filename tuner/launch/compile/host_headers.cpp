#include "launch/compile/host_headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "core/source/scan.hpp"
#include "core/support/text.hpp"
#include "launch/compile/conditions.hpp"
#include "launch/compile/header_files.hpp"

namespace varitune {
namespace {

constexpr std::array system_folders{"/usr/include", "/usr/local/include",
                                    "/usr/include/x86_64-linux-gnu",
                                    "/usr/include/aarch64-linux-gnu"};

bool is_system_header(const std::string& name) {
  return !Path(name).is_absolute() && std::ranges::any_of(system_folders, [&](const Path& folder) {
    std::error_code ignored;
    return is_regular_file(folder / name, ignored);
  });
}

std::vector<Path> entries_of(const Path& folder) {
  std::error_code ignored;
  return {std::filesystem::directory_iterator(folder, ignored), {}};
}

/// Where nvcc finds headers. The C library's come first, so `#include_next` reaches them too.
std::vector<Path> real_folders(const Toolkit& toolkit) {
  std::vector<Path> folders = toolkit.include_dirs;
  folders.insert(folders.end(), system_folders.begin(), system_folders.end());
  for (const Path folder : system_folders) {
    std::ranges::copy(entries_of(folder / "c++"), std::back_inserter(folders));
  }
  for (const Path& target : entries_of("/usr/lib/gcc")) {
    for (const Path& version : entries_of(target)) folders.push_back(version / "include");
  }
  return folders;
}

/// libcu++ gives these their least size under NVRTC, and the C library gives them 8 bytes.
std::string guard_fast_types(std::span<const Token> tokens) {
  const auto found = std::ranges::find_if(tokens, [](const Token& token) {
    return token.text.ends_with("_t") &&
           is_among(token.text, "int_fast16_t int_fast32_t uint_fast16_t uint_fast32_t");
  });
  if (found == tokens.end()) return "";
  return fmt::format("#error {} has another size under NVRTC than on the host\n", found->text);
}

}  // namespace

MacroGuards replace_host_headers(Headers& headers, std::span<const Token> tokens,
                                 std::span<const Program::Macro> given, const Toolkit& toolkit) {
  std::string includes;
  for (const Include& include : find_includes(tokens).named) {
    const std::string name(include.name());
    const bool is_blank =
        !headers.contains(name) && is_system_header(name) && !toolkit.has_header(name);
    if (is_blank) headers.emplace(name, "\n");
    if (is_blank || stand_ins().contains(name)) includes += fmt::format("#include <{}>\n", name);
  }
  MacroGuards guards{.after_source = guard_fast_types(tokens)};
  if (includes.empty()) return guards;
  const Conditions conditions(tokens, given);
  const std::set<std::string_view> names = conditions.open_names();
  if (names.empty()) return guards;

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static HeaderFiles real(real_folders(toolkit));
  for (const std::string_view name : real.defined_by(includes, names)) {
    (conditions.defines(name) ? guards.before_source : guards.after_source) += fmt::format(
        "#ifndef {0}\n#error a condition reads {0}, a macro of a host header that NVRTC cannot "
        "read\n#endif\n",
        name);
  }
  return guards;
}

}  // namespace varitune
