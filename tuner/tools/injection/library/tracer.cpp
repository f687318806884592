#include "tools/injection/library/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace varitune::injection {
namespace {

std::string node_key(std::string_view name, const ptx::Launch& launch) {
  const auto [grid, block] = launch;
  return fmt::format("{} {} {} {} {} {} {}", name, grid.x, grid.y, grid.z, block.x, block.y,
                     block.z);
}

}  // namespace

KernelTally& Tracer::tally_of(LoadedKernel& kernel) {
  std::call_once(kernel.traced, [&] {
    const std::string image = folder_ ? kernel.image_hash() : "";
    const std::lock_guard lock(mutex_);
    const auto known = std::ranges::find_if(tallies_, [&](const KernelTally& each) {
      return each.traced.name == kernel.name && each.traced.image == image;
    });
    const bool is_new = known == tallies_.end();
    kernel.tally = is_new ? &tallies_.emplace_back() : &*known;
    if (!is_new) return;
    kernel.tally->traced = {kernel.name, image, kernel.device};
    if (!image.empty() && !exists(image_path(*folder_, image)))
      write_file(image_path(*folder_, image), kernel.image->bytes());
  });
  return *kernel.tally;
}

void Tracer::note(LoadedKernel& kernel, const LaunchCall& call, const ptx::Launch& real,
                  std::uint32_t correlation) {
  // Past this, a launch counts as the last one that was new, so that memory stays bounded.
  constexpr std::size_t most_calls = 20'000;
  KernelTally& tally = tally_of(kernel);
  ++tally.launches;
  if (!folder_) return;
  TracedCall traced{call.launch, call.shared_bytes, kernel.layout.copy(call), call.is_in_graph(),
                    call.can_be_replaced()};
  const bool in_graph = traced.in_graph;
  std::string key = call.shape() + (in_graph ? 'g' : 's');
  for (const Bytes& argument : traced.arguments)
    key.append(reinterpret_cast<const char*>(argument.data()), argument.size());

  const std::lock_guard lock(mutex_);
  std::vector<TracedCall>& calls = tally.traced.calls;
  if (calls.size() < most_calls && tally.places.try_emplace(key, calls.size()).second) {
    calls.push_back(std::move(traced));
    tally.longest.push_back(0);
  }
  const auto found = tally.places.find(key);
  const Place place{&tally, found != tally.places.end() ? found->second : calls.size() - 1,
                    tally.direct_launches};
  if (in_graph) {
    nodes_[node_key(kernel.name, real)] = place;
  } else {
    pending_[correlation] = place;
    ++tally.direct_launches;
  }
}

void Tracer::add_time(const CUpti_ActivityKernel9& record) {
  const std::lock_guard lock(mutex_);
  std::optional<Place> place;
  if (record.graphId != 0) {
    const auto whole = [](std::int32_t extent) { return static_cast<std::uint32_t>(extent); };
    const auto node = nodes_.find(node_key(
        record.name, {{whole(record.gridX), whole(record.gridY), whole(record.gridZ)},
                      {whole(record.blockX), whole(record.blockY), whole(record.blockZ)}}));
    if (node != nodes_.end()) place = node->second;
  } else if (const auto launch = pending_.extract(record.correlationId)) {
    place = launch.mapped();
  }
  if (!place || record.end < record.start) return;
  TracedCall& call = place->tally->traced.calls[place->call];
  const std::uint64_t nanoseconds = record.end - record.start;
  std::uint64_t& longest = place->tally->longest[place->call];
  call.nanoseconds += nanoseconds;
  // The first may have nothing to do yet. A later one has to be clearly longer, so that noise does
  // not choose another in each run.
  if (++call.count > 2 && nanoseconds <= 2 * longest) return;
  longest = nanoseconds;
  call.ordinal = place->ordinal;
}

Trace Tracer::trace() {
  const std::lock_guard lock(mutex_);
  Trace all;
  for (const KernelTally& tally : tallies_) {
    TracedKernel& kernel = all.emplace_back(tally.traced);
    kernel.launches = tally.launches, kernel.replaced = tally.replaced;
    kernel.agreed = tally.agreed, kernel.differed = tally.differed;
  }
  return all;
}

}  // namespace varitune::injection
