#include "tools/arrays/array_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/lookup/choose.hpp"
#include "core/store/cache.hpp"
#include "core/support/files.hpp"
#include "core/support/hash.hpp"
#include "measure/workers/cards.hpp"
#include "tools/arrays/checks.hpp"
#include "tools/arrays/inference.hpp"

namespace varitune {
namespace {

/// Whether each size of an array is near enough to the tuned one for the same variant to do well.
bool is_near(const Space& space, const Problem& asked, const Problem& tuned) {
  const double most = std::log(8.0);
  for (const spec::Argument& argument : space.arguments) {
    for (const Expression& extent :
         argument.as<spec::Buffer>() ? argument.buffer().shape : std::vector<Expression>{}) {
      for (const std::string& name : space.problem_values_read(extent)) {
        const Value* value = tuned.find(name);
        if (!value || std::abs(log_size(*value) - log_size(asked.at(name))) > most) return false;
      }
    }
  }
  return true;
}

void append_word(std::string& key, std::uint64_t word) {
  key.append(reinterpret_cast<const char*>(&word), sizeof word);
}

}  // namespace

ArrayKernel::ArrayKernel(const std::shared_ptr<const Bundle>& bundle, Path cache_dir,
                         std::string reference)
    : bundle_(bundle),
      form_(form_of_launch(bundle->space, launch_arguments(bundle))),
      cache_dir_(std::move(cache_dir)),
      reference_(std::move(reference)) {}

ArrayKernel::ArrayKernel(DraftedSpace drafted, Path cache_dir, std::string reference)
    : drafted_(std::move(drafted)),
      form_(drafted_->form()),
      cache_dir_(std::move(cache_dir)),
      reference_(std::move(reference)) {}

/// All that `bind` looks at.
std::string ArrayKernel::key_of(const Call& call) const {
  std::string key;
  key.reserve(32 * call.given.size());
  for (std::size_t slot = 0; slot < call.given.size(); ++slot) {
    key += static_cast<char>(call.given[slot].index());
    if (const Array* array = call.array(slot)) {
      for (const std::size_t trait :
           {std::size_t(array->type.kind), array->type.size(), std::size_t(array->type.lanes),
            std::size_t(array->device + 1), array->shape.size(), std::size_t(array->contiguous),
            std::size_t(array->read_only), std::size_t(array->address % 16)}) {
        key += static_cast<char>(trait);
      }
      for (const std::uint64_t extent : array->shape) append_word(key, extent);
    } else if (const Value* number = call.number(slot); number && form_.slots[slot].gives_problem) {
      const auto* whole = std::get_if<std::int64_t>(&number->storage());
      key += static_cast<char>(number->storage().index());
      append_word(key, whole ? *whole : std::bit_cast<std::uint64_t>(number->as_double()));
    }
  }
  return call.problem.empty() ? std::move(key) : key + call.problem.key();
}

std::shared_ptr<const BoundLaunch> ArrayKernel::find(const Call& call) const {
  const std::string key = key_of(call);
  const std::lock_guard lock(finding_);
  const auto found = bound_.find(key);
  return found == bound_.end() ? nullptr : found->second;
}

std::shared_ptr<const BoundLaunch> ArrayKernel::bind(const Call& call,
                                                     const Autotuning* autotuning) {
  const int device = check_memory(form_, call);
  const std::lock_guard binding(binding_);
  const std::optional<DraftedSpace::Draft> draft =
      drafted_ ? std::optional(drafted_->draft(call)) : std::nullopt;
  const auto make = [&](const DraftedSpace::Names& outputs_read) {
    if (!draft) return bundle_;
    return std::make_shared<const Bundle>(
        make_bundle(parse_given_space(drafted_->draft(call, outputs_read).document)));
  };
  const std::string kind = draft ? draft->kind : "";
  Reading* reading =
      latest_.contains(kind) ? latest_.at(kind) : &read(make({}), kind, autotuning != nullptr);

  const Space& space = reading->space->catalog.space();
  const Problem problem = draft ? draft->problem : infer_problem(space, form_, call);
  const Instance instance(reading->space->catalog.bundle(), space.complete(problem),
                          describe(device));
  check_call(instance, form_, call);
  const Wanted wanted{instance.problem(), device, kind, draft && draft->has_unnamed_extent};
  if (autotuning && !is_tuned_for(*reading, wanted)) {
    reading = &tune_once(*reading, wanted, make, *autotuning);
  }
  auto bound = launcher(*reading, device).bind(instance, problem, call, device);

  constexpr std::size_t most_remembered = 4096;
  const std::lock_guard finding(finding_);
  if (bound_.size() >= most_remembered) bound_.erase(bound_.begin());
  return bound_[key_of(call)] = std::move(bound);
}

/// Whether a winner is stored for the problem, or one that is checked for it and was tuned nearby.
bool ArrayKernel::is_tuned_for(const Reading& reading, const Wanted& wanted) {
  const Catalog& catalog = reading.space->catalog;
  try {
    const Choice choice =
        choose(catalog, {.device = describe(wanted.device), .problem = wanted.problem, .warn = {}});
    // Another object's data may have been a warm-up's, and this one's may show more.
    if (!choice.blind.empty() && !tuned_here_.contains(reading.origin + choice.problem.key()))
      return false;
    if (choice.match == Match::exact) return true;
    if (wanted.only_exact) return false;
    return choice.match == Match::rule ||
           (choice.match == Match::nearest_problem && (choice.checked || !choice.validated) &&
            is_near(catalog.space(), wanted.problem, choice.problem));
  } catch (const InputError&) {
    return false;
  }
}

/// Of the processes that come here together, the first tunes and the others then read its winner.
ArrayKernel::Reading& ArrayKernel::tune_once(const Reading& known, const Wanted& wanted,
                                             const Untuned::MakeBundle& make,
                                             const Autotuning& autotuning) {
  const Path cache = cache_dir_.empty() ? writable_cache({}) : cache_dir_;
  const Path lock = winners_path(cache, describe(wanted.device), known.space->catalog.space().name)
                        .concat(".lock");
  const PatientLock turn(lock, autotuning.meanwhile);

  // The files are read again, since the caller may have mended them after a failure.
  const std::shared_ptr<const Bundle> bundle = make({});
  Reading& fresh = read(bundle, wanted.kind, true);
  if (fresh.origin != known.origin) {
    const std::lock_guard finding(finding_);
    bound_.clear();
  }
  if (is_tuned_for(fresh, wanted)) return fresh;
  autotuning.tune({make, wanted.problem, wanted.device, fresh.origin});
  tuned_here_.insert(fresh.origin + wanted.problem.key());
  Reading& tuned = read(bundle, wanted.kind, true);
  if (is_tuned_for(tuned, wanted)) return tuned;
  throw Error(form_.title + ": its files or its cache changed while it was tuned. Call it again");
}

ArrayKernel::Reading& ArrayKernel::read(const std::shared_ptr<const Bundle>& bundle,
                                        const std::string& kind, bool may_tune) {
  std::string origin = reference_;
  if (drafted_) {
    Hash hash;
    for (const auto& [key, text] : *bundle->sources) hash.add(text);
    origin = hash.add(kind).add(reference_).hex();
  }
  Catalog catalog(*bundle, cache_dir_);
  if (may_tune) {
    const std::string check = check_fingerprint(*bundle);
    catalog.keep_only([&](const Result& result) {
      // A draft's check differs from call to call, and its origin covers what matters of that.
      const bool is_checked_alike = drafted_ || result.check == check;
      return is_checked_alike && (origin.empty() || result.origin == origin);
    });
  }
  auto space = std::make_shared<const CalledSpace>(
      CalledSpace{std::move(catalog), launch_arguments(bundle), form_});
  readings_.push_back(std::make_unique<Reading>(Reading{std::move(space), std::move(origin)}));
  return *(latest_[kind] = readings_.back().get());
}

Launcher& ArrayKernel::launcher(Reading& reading, int device) {
  std::unique_ptr<Launcher>& made = device == on_host ? reading.on_host : reading.on_gpus;
  if (made) return *made;
  made = device == on_host ? make_host_launcher(reading.space) : make_gpu_launcher(reading.space);
  for (const auto& [name, bytes] : symbols_) made->set_symbol(name, bytes);
  return *made;
}

const DeviceInfo& ArrayKernel::describe(int device) {
  if (!devices_.contains(device)) {
    devices_[device] =
        select_cards(device == on_host ? "host" : std::to_string(device)).front().info;
  }
  return devices_.at(device);
}

void ArrayKernel::set_symbol(const std::string& name, const Bytes& bytes) {
  const auto index = bundle_ ? bundle_->space.find_argument(name) : std::nullopt;
  if (!index || !bundle_->space.arguments[*index].symbol) {
    throw InputError(fmt::format("{}: the space has no symbol named '{}'", form_.title, name));
  }
  const std::lock_guard binding(binding_);
  for (const auto& reading : readings_) {
    if (reading->on_gpus) reading->on_gpus->set_symbol(name, bytes);
    if (reading->on_host) reading->on_host->set_symbol(name, bytes);
  }
  symbols_[name] = bytes;
}

}  // namespace varitune
