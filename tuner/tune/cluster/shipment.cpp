#include "tune/cluster/shipment.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/space/domain.hpp"

namespace varitune {

void ship(Link& link, const std::shared_ptr<const Bundle>& bundle,
          const std::vector<Problem>& problems, const DeviceInfo& device) {
  constexpr std::size_t piece_bytes = 32 << 20;
  const auto broadcast = [&](const Json& message) {
    for (int rank = 1; rank < link.size(); ++rank) {
      link.send(rank, message);
      link.flush();
    }
  };
  std::set<std::string> names;
  for (const Problem& problem : problems) {
    const Instance instance(bundle, problem, device);
    for (std::string& name : instance.data_files()) names.insert(std::move(name));
    // The bundle carries the answers that `file_shape` has given, so ask all that a trial will.
    const std::unique_ptr<Domain> domain = make_domain(bundle->space, problem, device);
    instance.variant(domain->configuration(domain->baseline()));
    instance.setup_programs();
  }
  for (const std::string& name : names) {
    const std::string content = read_file(bundle->data_file(name));
    for (std::size_t at = 0; at == 0 || at < content.size(); at += piece_bytes) {
      const std::string_view piece = std::string_view(content).substr(at, piece_bytes);
      broadcast({{"file", name}, {"piece", Json::binary({piece.begin(), piece.end()})}});
    }
  }
  broadcast({{"bundle", *bundle}});
}

std::shared_ptr<const Bundle> Delivery::take(const Json& message) {
  if (message.contains("bundle")) {
    auto bundle = std::make_shared<Bundle>(message["bundle"].get<Bundle>());
    bundle->relocated = files_;
    return bundle;
  }
  if (!folder_) folder_.emplace();
  const auto name = message.at("file").get<std::string>();
  const std::string own_name = std::to_string(files_.size()) + "-" + Path(name).filename().string();
  const Path& path = files_.try_emplace(name, folder_->path() / own_name).first->second;
  const auto& piece = message.at("piece").get_binary();
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file ||
      !write_all(file.get(), {reinterpret_cast<const char*>(piece.data()), piece.size()})) {
    throw_file_error(path, "write");
  }
  return nullptr;
}

}  // namespace varitune
