// An entry is one file, `<key>.bin`, published by rename:
//
//   varitune binary 2\n
//   <hash of the key and of all that follows>\n
//   <warnings>\0
//   <headers, one to a line>\0<hash of their sizes and times>\0
//   <C++ name>\0<lowered name>\0   for each entry and symbol
//   \0<image>
//
// The file `size` holds the bytes stored so far, so that a store need not list the folder.
#include "launch/compile/binary_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <tuple>

#include <varitune/error.hpp>

#include "core/support/hash.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t default_megabytes = 1024;

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::uint64_t bound_from_environment() {
  const auto text = environment("VARITUNE_BINARY_CACHE_MB");
  const auto megabytes = text ? parse_number(*text) : default_megabytes;
  if (!megabytes) {
    throw InputError(fmt::format("VARITUNE_BINARY_CACHE_MB: '{}' is not a whole number", *text));
  }
  return std::min(*megabytes, UINT64_MAX >> 21) << 20;
}

std::string file_name(std::string_view identity, const std::string& program_hash, bool alone) {
  return Hash().add(identity).add(program_hash).add(alone ? 1 : 0).hex() + ".bin";
}

std::string head(const std::string& name, std::string_view payload) {
  return fmt::format("varitune binary 2\n{}\n", Hash().add(name).add(payload).hex());
}

std::string stamp_of(std::string_view headers) {
  Hash hash;
  for (const std::string_view header : split(headers, '\n')) {
    struct stat status {};
    if (header.empty() || stat(std::string(header).c_str(), &status) != 0) continue;
    hash.add(header).add(status.st_size).add(status.st_mtim.tv_sec).add(status.st_mtim.tv_nsec);
  }
  return hash.hex();
}

std::string encode(const std::string& name, const Binary& binary, std::span<const Path> headers) {
  std::string listed;
  for (const Path& header : headers) listed += header.string() + '\n';
  std::string payload = binary.warnings + '\0' + listed + '\0' + stamp_of(listed) + '\0';
  for (const auto& [given, lowered] : binary.lowered) payload += given + '\0' + lowered + '\0';
  payload += '\0' + binary.image;
  return head(name, payload) + payload;
}

std::optional<Binary> decode(const std::string& name, std::string_view bytes) {
  std::string_view rest = bytes.substr(std::min(head("", "").size(), bytes.size()));
  if (!bytes.starts_with(head(name, rest))) return std::nullopt;
  const auto field = [&] {
    const std::string_view text = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    return std::string(text);
  };
  Binary binary;
  binary.warnings = field();
  if (const std::string headers = field(); field() != stamp_of(headers)) return std::nullopt;
  for (std::string given = field(); !given.empty(); given = field())
    binary.lowered[given] = field();
  binary.image = rest;
  return binary;
}

std::optional<std::string> read_if_there(const Path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  try {
    return read_file(path);
  } catch (const Error&) {
    return std::nullopt;  // another process has evicted it
  }
}

/// Removes the entries that were used longest ago, with the drafts that killed processes left,
/// until `most` bytes remain. Returns how many do.
std::uint64_t evict(const Path& folder, std::uint64_t most) {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, Path>> files;
  std::uint64_t total = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != ".bin" && file.path().extension() != ".tmp") continue;
    std::error_code error;
    const std::uint64_t size = file.file_size(error);
    if (error) continue;
    files.emplace_back(file.last_write_time(error), size, file.path());
    total += size;
  }
  std::ranges::sort(files);
  for (const auto& [used, size, path] : files) {
    std::error_code ignored;
    if (total > most && fs::remove(path, ignored)) total -= size;
  }
  return total;
}

}  // namespace

BinaryCache::BinaryCache() : BinaryCache(user_cache_dir() / "binaries", bound_from_environment()) {}

BinaryCache::BinaryCache(Path folder, std::uint64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {}

std::shared_ptr<const Binary> BinaryCache::find(std::string_view identity, const Program& program,
                                                CompileMode mode) const {
  if (most_bytes_ == 0) return nullptr;
  const std::string program_hash = program.hash();
  for (const bool alone : {true, false}) {
    if (!alone && mode == CompileMode::alone) break;
    const std::string name = file_name(identity, program_hash, alone);
    const auto bytes = read_if_there(folder_ / name);
    auto binary = bytes ? decode(name, *bytes) : std::nullopt;
    if (!binary) continue;
    binary->alone = alone;
    utimensat(AT_FDCWD, (folder_ / name).c_str(), nullptr, 0);  // marks it as used
    return std::make_shared<const Binary>(std::move(*binary));
  }
  return nullptr;
}

void BinaryCache::store(std::string_view identity, const Program& program, const Binary& binary,
                        std::span<const Path> headers) const {
  const std::string name = file_name(identity, program.hash(), binary.alone);
  const std::string bytes = encode(name, binary, headers);
  if (bytes.size() > most_bytes_) return;
  try {
    if (!make_private_folder(folder_)) return;  // compiled code gives its source away
    const FileLock lock(folder_ / "lock");
    // The count goes first: if this process dies in between, it errs on the high side.
    auto total = parse_number(read_if_there(folder_ / "size").value_or(""));
    const std::uint64_t room = most_bytes_ - bytes.size();
    if (!total || *total > room) total = evict(folder_, room - room / 4);
    const Descriptor count(open((folder_ / "size").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!write_all(count.get(), fmt::format("{:020}", *total + bytes.size()))) return;
    write_file(folder_ / name, bytes);
  } catch (const std::runtime_error&) {
    return;  // a full disk or a read-only folder costs time, and nothing else
  }
}

Compilation BinaryCache::compile(Compiler& compiler, const Program& program,
                                 CompileMode mode) const {
  const std::string identity = compiler.identity();
  if (auto binary = find(identity, program, mode)) return {std::move(binary), ""};
  Compilation compilation = compiler.compile(program, mode);
  if (compilation.binary) store(identity, program, *compilation.binary, compilation.headers);
  return compilation;
}

void to_json(Json& json, const Binary& binary) {
  json = {{"image", Json::binary({binary.image.begin(), binary.image.end()})},
          {"lowered", binary.lowered},
          {"alone", binary.alone},
          {"warnings", binary.warnings}};
}

void from_json(const Json& json, Binary& binary) {
  const auto& image = json.at("image").get_binary();
  binary.image.assign(reinterpret_cast<const char*>(image.data()), image.size());
  binary.lowered = json.at("lowered").get<std::map<std::string, std::string>>();
  binary.alone = json.at("alone").get<bool>();
  binary.warnings = json.at("warnings").get<std::string>();
}

}  // namespace varitune
