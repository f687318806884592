#include "tools/injection/trace.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/support/json.hpp"
#include "tools/injection/cbor.hpp"
#include "tools/injection/protocol.hpp"

namespace varitune::injection {
namespace {

Json json_of(const TracedCall& call) {
  Json arguments = Json::array();
  for (const Bytes& argument : call.arguments) arguments.push_back(binary_json(argument));
  return {extent_json(call.launch.grid),
          extent_json(call.launch.block),
          call.shared_bytes,
          arguments,
          call.in_graph,
          call.can_be_replaced,
          call.count,
          call.nanoseconds,
          call.ordinal};
}

TracedCall call_of(const Json& json) {
  TracedCall call{{read_extent(json.at(0)), read_extent(json.at(1))},
                  json.at(2),
                  {},
                  json.at(4),
                  json.at(5),
                  json.at(6),
                  json.at(7),
                  json.at(8)};
  for (const Json& argument : json.at(3)) call.arguments.push_back(read_binary<Bytes>(argument));
  return call;
}

}  // namespace

std::uint64_t TracedKernel::nanoseconds() const {
  std::uint64_t total = 0;
  for (const TracedCall& call : calls) total += call.nanoseconds;
  return total;
}

std::uint64_t TracedKernel::count() const {
  std::uint64_t total = 0;
  for (const TracedCall& call : calls) total += call.count;
  return total;
}

void write_trace(const Path& folder, const Trace& trace) {
  Json kernels = Json::array();
  for (const TracedKernel& kernel : trace) {
    Json calls = Json::array();
    for (const TracedCall& call : kernel.calls) calls.push_back(json_of(call));
    kernels.push_back(
        Json::array({kernel.name, kernel.image, kernel.device, std::move(calls), kernel.launches,
                     kernel.replaced, kernel.agreed, kernel.differed}));
  }
  write_cbor(folder / fmt::format("{}.trace", getpid()), kernels);
}

Trace read_traces(const Path& folder) {
  Trace trace;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".trace") continue;
    for (const Json& json : read_cbor(file.path())) {
      auto kernel = std::ranges::find_if(trace, [&](const TracedKernel& known) {
        return json.at(0) == known.name && json.at(1) == known.image;
      });
      if (kernel == trace.end())
        kernel = trace.insert(kernel, {json.at(0), json.at(1), json.at(2)});
      for (const Json& call : json.at(3)) kernel->calls.push_back(call_of(call));
      std::size_t next = 4;
      for (std::uint64_t* count :
           {&kernel->launches, &kernel->replaced, &kernel->agreed, &kernel->differed})
        *count += json.at(next++).get<std::uint64_t>();
    }
  }
  std::ranges::stable_sort(trace, std::greater(), &TracedKernel::nanoseconds);
  return trace;
}

void write_wanted(const Path& folder, const std::vector<WantedLaunch>& wanted) {
  Json all = Json::array();
  for (const auto& [name, image, call, variables] : wanted)
    all.push_back(Json::array({name, image, json_of(call), variables}));
  write_cbor(folder / "wanted", all);
}

std::vector<WantedLaunch> read_wanted(const Path& folder) {
  std::vector<WantedLaunch> all;
  for (const Json& json : exists(folder / "wanted") ? read_cbor(folder / "wanted") : Json::array())
    all.push_back({json.at(0), json.at(1), call_of(json.at(2)), json.at(3)});
  return all;
}

void start_stats(const Path& file) { write_file(file, R"({"format": 1, "kernels": []})"); }

void add_stats(const Path& file, const Trace& trace) {
  const FileLock lock(file.parent_path());
  Json stats = Json::parse(read_file(file));
  Json& kernels = stats["kernels"];
  for (const TracedKernel& kernel : trace) {
    auto row = std::find_if(kernels.begin(), kernels.end(),
                            [&](const Json& known) { return known.at("symbol") == kernel.name; });
    if (row == kernels.end()) {
      row = kernels.insert(row, Json{{"name", read_kernel_name(kernel.name).name},
                                     {"symbol", kernel.name},
                                     {"launches", 0},
                                     {"replaced", 0}});
    }
    (*row)["launches"] = row->at("launches").get<std::uint64_t>() + kernel.launches;
    (*row)["replaced"] = row->at("replaced").get<std::uint64_t>() + kernel.replaced;
  }
  write_file(file, dump(stats, 2) + '\n');
}

}  // namespace varitune::injection
