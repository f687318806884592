#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/support/text.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "measure/host/host.hpp"
#include "tools/cli/command.hpp"

namespace varitune::cli {
namespace {

class DevicesCommand final : public Subcommand {
 public:
  Usage usage() override { return {"devices", "List what --device can name", {json_flag(json_)}}; }

  int run() override {
    std::vector<GpuListing> gpus;
    try {
      gpus = list_gpus();
    } catch (const NoDeviceError& error) {
      print_text(stderr, "note: {}\n", error.what());
    }
    Json listed = Json::array();
    std::string text;
    const auto add = [&](const std::string& id, const DeviceInfo& device,
                         const std::string& details) {
      Json& entry = listed.emplace_back(Json{{"id", id}, {"slug", device.slug()}});
      entry.update(Json(device));
      text += fmt::format("{:<5} {}\n", id, details);
    };
    for (const auto& [gpu, uuid] : gpus) {
      add(std::to_string(listed.size()), gpu,
          fmt::format("{}: sm_{}, {} multiprocessors, {} of memory, {} of L2, CUDA {}", gpu.name,
                      gpu.arch, gpu.sm_count, format_bytes(gpu.memory_bytes),
                      format_bytes(gpu.l2_bytes), gpu.driver));
    }
    const DeviceInfo host = describe_host();
    add("host", host,
        fmt::format("the CPU ({}): checks kernels; its times say nothing of a GPU",
                    host.description));
    json_ ? print_json({{"devices", listed}}) : print_text(stdout, "{}", text);
    return 0;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace varitune::cli
