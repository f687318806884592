#include "tools/injection/recording.hpp"

#include <map>
#include <set>
#include <sstream>

#include "core/support/text.hpp"

namespace varitune::injection {
namespace {

Bytes from_hexadecimal(const std::string& text) {
  Bytes bytes;
  for (std::size_t at = 0; at < text.size(); at += 2)
    bytes.push_back(static_cast<std::byte>(std::stoi(text.substr(at, 2), nullptr, 16)));
  return bytes;
}

Recording::View read_view(std::istream& stream, Recording::Region region) {
  Recording::View view{.region = std::move(region)};
  std::string value, type, rest;
  stream >> view.kind >> value >> view.region.address >> view.region.changed >> type;
  view.value = from_hexadecimal(value);
  if (type != "refused") {
    for (Shape* extents : {&view.shape, &view.box}) {
      std::size_t rank = 0;
      for (stream >> rank; rank > 0; --rank) stream >> extents->emplace_back();
    }
    view.type = ElementType::parse(type);
    view.region.size = element_count(view.shape) * view.type.size();
  }
  std::getline(stream, rest);
  (type == "refused" ? view.refusal : view.keys) = trim(rest);
  return view;
}

Recording parse_recording(const Path& folder, const std::string& text) {
  std::istringstream stream(text);
  std::string word;
  stream >> word;
  Recording recording{.kernel = read_kernel_name(word), .symbol = word};
  for (Dim3* extents : {&recording.grid, &recording.block, &recording.cluster}) {
    for (std::uint64_t& extent : *extents) stream >> extent;
  }
  stream >> recording.shared_bytes >> recording.cooperative;
  while (stream >> word) {
    if (word == "argument") {
      stream >> word;
      recording.arguments.push_back(from_hexadecimal(word));
      continue;
    }
    const std::string stem =
        folder / std::to_string(recording.regions.size() + recording.views.size());
    const Recording::Region files{.before = stem + ".before", .after = stem + ".after"};
    if (word == "view") {
      recording.views.push_back(read_view(stream, files));
      continue;
    }
    Recording::Region& region = recording.regions.emplace_back(files);
    stream >> region.address >> region.size >> region.changed >> region.holds_pointers >>
        region.allocation >> word;
    if (word != "-") region.symbol = word;
  }
  return recording;
}

}  // namespace

std::optional<Recording> read_recording(const Path& folder) {
  if (!exists(folder / "launch")) return std::nullopt;
  return parse_recording(folder, read_file(folder / "launch"));
}

std::vector<std::pair<std::string, std::string>> read_left_out(const Path& folder) {
  std::vector<std::pair<std::string, std::string>> all;
  const std::string text = exists(folder / "left_out") ? read_file(folder / "left_out") : "";
  for (const std::string_view line : split(text, '\n')) {
    if (const std::size_t tab = line.find('\t'); tab != line.npos)
      all.emplace_back(line.substr(0, tab), line.substr(tab + 1));
  }
  return all;
}

std::vector<Recording> read_recordings(const Path& folder) {
  std::map<std::pair<long, long>, Path> folders;  // by process and number
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.is_directory() || !exists(entry.path() / "launch")) continue;
    const std::string name = entry.path().filename();
    folders[{std::stol(name), std::stol(name.substr(name.find('-') + 1))}] = entry.path();
  }
  std::vector<Recording> recordings;
  std::set<std::string> seen;
  for (const auto& [order, path] : folders) {
    const std::string text = read_file(path / "launch");
    const std::string kernel_and_shape = text.substr(0, text.find('\n', text.find('\n') + 1));
    if (seen.insert(kernel_and_shape).second) recordings.push_back(parse_recording(path, text));
  }
  return recordings;
}

}  // namespace varitune::injection
