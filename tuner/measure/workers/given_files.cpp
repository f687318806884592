#include "measure/workers/given_files.hpp"

#include <fcntl.h>

#include <fstream>

namespace varitune {
namespace {

GivenData::Contents read_contents(const Json& paths) {
  GivenData::Contents contents;
  for (const auto& [name, text] : paths.items()) {
    const Path path = text.get<std::string>();
    auto bytes = std::make_shared<Bytes>(file_size(path));
    std::ifstream file(path, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(bytes->data()), std::ssize(*bytes))) {
      throw_file_error(path, "read");
    }
    contents[name] = std::move(bytes);
  }
  return contents;
}

MemoryFile file_of(const std::string& name, const Bytes& bytes) {
  MemoryFile made;
  const Descriptor file(open(made.path().c_str(), O_WRONLY | O_CLOEXEC));
  if (!write_all(file.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()})) {
    throw_file_error("the copy of '" + name + "' in memory", "write");
  }
  return made;
}

}  // namespace

void GivenFiles::hold(const GivenData& data) {
  std::erase_if(files_, [](const auto& each) { return each.first.expired(); });
  paths_ = {{"inputs", write(data.inputs)}};
  if (data.expected) paths_["expected"] = write(*data.expected);
}

Json GivenFiles::write(const GivenData::Contents& contents) {
  Json paths = Json::object();
  for (const auto& [name, bytes] : contents) {
    if (!files_.contains(bytes)) files_.emplace(bytes, file_of(name, *bytes));
    paths[name] = files_.at(bytes).path().string();
  }
  return paths;
}

GivenData GivenFiles::read(const Json& paths) {
  GivenData data{read_contents(paths.at("inputs"))};
  if (paths.contains("expected")) data.expected = read_contents(paths["expected"]);
  return data;
}

}  // namespace varitune
