#include "launch/embed/precompile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/runtime/serving_variants.hpp"

namespace varitune {

std::string pack_with_cubins(const Bundle& bundle, std::span<const Path> winner_files,
                             std::span<const int> archs) {
  // The programs are worked out from what the application will have, so that their hashes agree.
  const std::string content = pack(bundle, winner_files);
  const TemporaryFolder no_cache;
  const Catalog catalog(Embedded{content}, no_cache.path());
  std::vector<std::shared_ptr<const Binary>> binaries;
  std::vector<Precompiled> precompiled;
  for (const int arch : archs) {
    std::vector<DeviceInfo> devices{DeviceInfo::for_arch(arch)};
    for (const Winners& winners : catalog.winners()) {
      if (winners.device.arch == arch) devices.push_back(winners.device);
    }
    std::map<std::string, Program> by_hash;
    for (const DeviceInfo& device : devices) {
      for (const ServingVariant& each : serving_variants(catalog, device)) {
        const Program program = each.instance.variant(each.parameters).program;
        by_hash.try_emplace(program.hash(), program);
      }
    }
    std::vector<Program> programs;
    programs.reserve(by_hash.size());
    for (const auto& [hash, program] : by_hash) programs.push_back(program);
    const std::vector<Compilation> compiled = compile_all(programs, arch);
    const auto failed = std::ranges::find(compiled, nullptr, &Compilation::binary);
    if (std::ranges::count(compiled, nullptr, &Compilation::binary) == std::ssize(compiled)) {
      throw Error(
          fmt::format("{}: nothing compiles for sm_{}:\n{}", bundle.space.file, arch,
                      failed == compiled.end() ? "no variant is valid there" : failed->log));
    }
    for (std::size_t i = 0; i < programs.size(); ++i) {
      if (!compiled[i].binary) continue;  // such as an sm_90 winner for an older card
      const Binary& binary = *binaries.emplace_back(compiled[i].binary);
      precompiled.push_back({arch, programs[i].hash(), binary.lowered, binary.image});
    }
  }
  return pack(bundle, winner_files, precompiled);
}

}  // namespace varitune
