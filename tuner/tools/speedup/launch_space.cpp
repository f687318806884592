#include "tools/speedup/launch_space.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <future>
#include <set>
#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/support/hash.hpp"
#include "core/variant/rewritten.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/compile/rewriting.hpp"
#include "tools/capture/recorded_arguments.hpp"

namespace varitune::speedup {
namespace {

using injection::Recording;
using Buffer = injection::KernelReplacements::Buffer;

/// The C++ type for one of PTX. Empty where only the data can tell, since floats are moved as bits.
std::string cxx_type(const ptx::Facts& facts, const ptx::Field& field, bool is_pointer) {
  const auto found = facts.types.find(field);
  const std::string type = found == facts.types.end() ? "" : found->second;
  if (type == ".f32") return "float";
  if (type == ".f64") return "double";
  if (is_pointer) return type == ".u32" || type == ".s32" ? "int" : "";
  const std::map<std::size_t, std::string> integers{
      {1, "unsigned char"}, {2, "short"}, {4, "int"}, {8, "long long"}};
  return integers.contains(field.bytes) ? integers.at(field.bytes) : "";
}

/// Where a scalar of the space lies among the kernel's parameters.
ptx::Field field_of(const FreeScalar& scalar, const Variant& variant) {
  const std::vector<std::size_t>& passed = variant.steps.front().arguments;
  return {static_cast<std::size_t>(std::ranges::find(passed, scalar.argument) - passed.begin()),
          scalar.offset, scalar.type.size()};
}

}  // namespace

LaunchSpace::LaunchSpace(const KernelPtx& kernel, const LaunchGroup& group, Recording recording,
                         const DeviceInfo& device, bool inexact, const Path& folder)
    : kernel_(kernel),
      group_(group),
      recording_(std::move(recording)),
      device_(device),
      rounds_(inexact || kernel.facts.float_atomics),
      folder_(folder) {
  if (recording_.cooperative)
    throw Error("its launch is cooperative, so all its blocks have to stay as they are");
  for (const Bytes& argument : recording_.arguments) arguments_.push_back(argument.data());
  find_buffers();
  make_private_folder(folder_);
  write_file(folder_ / "kernel.ptx", kernel_.ptx);
  Json space = document();
  const auto load = [&] {
    write_file(folder_ / "space.json", space_text(space));
    bundle_ = std::make_shared<const Bundle>(make_bundle(read_space(folder_ / "space.json")));
  };
  load();
  const Variant original = Instance(bundle_, {}, device_).variant({});
  for (const FreeScalar& scalar : callers_scalars(bundle_->space, original)) {
    if (group_.varies(field_of(scalar, original))) space["varying"].push_back(scalar.name);
  }
  if (group_.grid_varies()) space["varying"].push_back("grid");
  load();
}

injection::LaunchValues LaunchSpace::values() const {
  return {{as_extent(recording_.grid), as_extent(recording_.block)},
          arguments_,
          [this](std::uint64_t address) { return allocation_of(address); }};
}

// As the injected library tells it, where each variable counts as an allocation.
std::uint64_t LaunchSpace::allocation_of(std::uint64_t address) const {
  for (std::size_t i = arguments_.size() - kernel_.variables.size(); i < arguments_.size(); ++i) {
    if (values().read({i, 0, sizeof address}) == address) return address;
  }
  const auto region = std::ranges::find(recording_.regions, address, &Recording::Region::address);
  return region == recording_.regions.end() ? 0 : region->allocation;
}

Recording::Region* LaunchSpace::region_at(const ptx::Field& field) {
  if (field.bytes != sizeof(std::uint64_t)) return nullptr;
  const auto region =
      std::ranges::find(recording_.regions, values().read(field), &Recording::Region::address);
  return region == recording_.regions.end() ? nullptr : &*region;
}

void LaunchSpace::find_buffers() {
  const ptx::Facts& facts = kernel_.facts;
  std::set<ptx::Field> pointers(facts.loaded.begin(), facts.loaded.end());
  pointers.insert(facts.stored.begin(), facts.stored.end());
  for (Recording::Region& region : recording_.regions)
    region.changed = facts.stores_elsewhere && !region.holds_pointers;
  for (const ptx::Field& field : pointers) {
    Buffer& buffer = buffers_.emplace_back(
        Buffer{field, facts.loads_elsewhere || std::ranges::count(facts.loaded, field) > 0,
               std::ranges::count(facts.stored, field) > 0});
    const std::optional<ElementType> type =
        element_type_of(cxx_type(facts, field, /*is_pointer=*/true));
    if (rounds_ && buffer.is_written && type && type->is_floating())
      buffer.rounded_type = type->name();
    if (Recording::Region* region = region_at(field)) region->changed = false;
  }
  for (const Buffer& buffer : buffers_) {
    if (Recording::Region* region = region_at(buffer.field)) region->changed |= buffer.is_written;
    for (const Buffer& other : buffers_) {
      if (!(buffer.field < other.field) || !(buffer.is_written || other.is_written)) continue;
      const ptx::SeparatePair pair{buffer.field, other.field};
      if (values().are_separate(pair)) {
        separate_.push_back(pair);
      } else {
        shares_allocations_ = true;
      }
    }
  }
}

Json LaunchSpace::document() {
  capture::KernelParameters parameters;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const ptx::Field whole{i, 0, recording_.arguments[i].size()};
    const bool is_pointer = region_at(whole) != nullptr;
    parameters.types.push_back(
        {.base = cxx_type(kernel_.facts, whole, is_pointer), .pointers = is_pointer ? 1 : 0});
    parameters.names.push_back(fmt::format("argument_{}", i + 1));
  }
  const capture::RecordedArguments arguments(recording_, std::move(parameters));
  arguments.move_files(folder_);

  const std::string shape =
      fmt::format("{} {}", fmt::join(recording_.grid, " "), fmt::join(recording_.block, " "));
  Json space{{"name", fmt::format("{}-{}", unqualified(recording_.kernel.name).substr(0, 100),
                                  Hash().add(kernel_.ptx).add(shape).hex().substr(0, 8))},
             {"kernel", {{"source", "kernel.ptx"}, {"entry", recording_.symbol}}},
             {"automatic", rewrite_names()},
             {"arguments", arguments.list({})},
             {"launch",
              {{"block", recording_.block},
               {"grid", recording_.grid},
               {"shared_bytes", recording_.shared_bytes},
               {"arguments", arguments.passed()}}},
             {"reference", {{"parameters", Json::object()}}}};
  if (!rounds_) space["tolerance"] = {{"abs", 0}};
  if (shares_allocations_) {
    Json& allowed = space["automatic"];
    allowed.erase(std::find(allowed.begin(), allowed.end(), "restrict"));
  }
  // What is only written often holds the right result already, from the launch before.
  for (Json& argument : space["arguments"]) {
    const auto is_use = [&](const Buffer& buffer) {
      const Recording::Region* region = region_at(buffer.field);
      return region != nullptr && argument["name"] == arguments.name_of(*region);
    };
    const auto is_read = [&](const Buffer& buffer) { return is_use(buffer) && buffer.is_read; };
    if (std::ranges::any_of(buffers_, is_use) && std::ranges::none_of(buffers_, is_read))
      argument["fill"] = {{"constant", 77}};
  }
  return space;
}

injection::CheckedLaunches LaunchSpace::checked_launches() const {
  injection::CheckedLaunches checked{group_.least, group_.most, {}, separate_};
  for (const ptx::Field& field : kernel_.facts.scalars) {
    if (field.bytes > sizeof(std::uint64_t) || group_.varies(field)) continue;
    const std::uint64_t bits = values().read(field);
    if (allocation_of(bits) == 0) checked.equal.push_back({field, bits});
  }
  return checked;
}

injection::Replacement LaunchSpace::replacement_of(const Finalist& finalist) const {
  const Variant variant = Instance(bundle_, {}, device_).variant(finalist.parameters);
  const Program::Rewrite& asked = variant.program.rewrites.front();
  const Compilation compiled =
      BinaryCache().compile(*make_gpu_compiler(device_.arch), variant.program, CompileMode::alone);
  if (!compiled.binary) throw Error(compiled.log);
  const ptx::Rewritten rewritten = ptx::rewrite(kernel_.ptx, recording_.symbol, asked.block,
                                                asked.options, rewriting_target(device_.arch));
  if (!rewritten) throw Error(rewritten.declined);
  return {
      compiled.binary->image, asked.options.geometry, rewritten.assumptions, {checked_launches()}};
}

void LaunchSpace::add_replacements(const Result& result, injection::KernelReplacements& to) const {
  constexpr double clearly = 1.02;
  to.parameter_bytes = kernel_.facts.parameter_bytes;
  to.parameter_bytes.resize(arguments_.size() - kernel_.variables.size());
  to.variables = kernel_.variables;
  to.buffers = buffers_;
  to.can_be_compared =
      !kernel_.facts.stores_elsewhere && !kernel_.facts.loads_elsewhere &&
      std::ranges::none_of(buffers_, [&](const Buffer& buffer) {
        return buffer.is_written && buffer.field.parameter >= to.parameter_bytes.size();
      });
  const double original_us = result.baseline.value().timing.time_us;
  std::vector<std::future<injection::Replacement>> made;
  for (const Finalist& finalist : result.ranking) {
    if (is_rewritten(finalist.parameters) && clearly * finalist.timing.time_us < original_us)
      made.push_back(std::async(std::launch::async, [&] { return replacement_of(finalist); }));
  }
  for (auto& each : made) to.variants.emplace_back(each.get()).original_us = original_us;
}

}  // namespace varitune::speedup
