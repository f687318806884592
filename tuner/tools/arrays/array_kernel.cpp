#include "tools/arrays/array_kernel.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "core/lookup/choose.hpp"
#include "core/store/cache.hpp"
#include "core/support/files.hpp"
#include "core/support/hash.hpp"
#include "measure/workers/cards.hpp"
#include "tools/arrays/checks.hpp"
#include "tools/arrays/inference.hpp"

namespace varitune {
namespace {

bool can_be_written(Path folder) {
  std::error_code ignored;
  while (!exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  return faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) == 0;
}

std::vector<bool> numbers_giving_problem(const CallForm& form) {
  std::vector<bool> all;
  std::ranges::transform(form.slots, std::back_inserter(all), &Slot::gives_problem);
  return all;
}

}  // namespace

ArrayKernel::ArrayKernel(const std::shared_ptr<const Bundle>& bundle, std::vector<Path> caches,
                         std::string reference)
    : bundle_(bundle),
      form_(form_of_launch(bundle->space, launch_arguments(bundle))),
      caches_(caches.empty() ? std::vector<Path>(1) : std::move(caches)),
      reference_(std::move(reference)),
      is_keyed_(numbers_giving_problem(form_)) {}

ArrayKernel::ArrayKernel(DraftedSpace drafted, std::vector<Path> caches, std::string reference)
    : drafted_(std::move(drafted)),
      form_(drafted_->form()),
      caches_(caches.empty() ? std::vector<Path>(1) : std::move(caches)),
      reference_(std::move(reference)),
      is_keyed_(numbers_giving_problem(form_)) {}

std::size_t ArrayKernel::HashOfKey::operator()(const CallKey& key) const {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : key) hash = (std::rotl(hash, 23) ^ word) * 0x9E37'79B9'7F4A'7C15;
  return hash;
}

/// The caller holds `finding_`.
const ArrayKernel::CallKey& ArrayKernel::key_of(const Call& call) const {
  CallKey& key = key_;
  key.clear();
  key.push_back(call.has_values);
  key.push_back(static_cast<std::uint64_t>(call.determinism));
  for (std::size_t slot = 0; slot < call.given.size(); ++slot) {
    key.push_back(call.given[slot].index());
    if (const Array* array = call.array(slot)) {
      const auto byte = [](auto trait, int place) {
        return (static_cast<std::uint64_t>(trait) & 0xFF) << 8 * place;
      };
      key.push_back(byte(array->type.kind, 0) | byte(array->type.size(), 1) |
                    byte(array->type.lanes, 2) | byte(array->device + 1, 3) |
                    byte(array->shape.size(), 4) | byte(array->strides.size(), 5) |
                    byte(array->read_only, 6) | byte(array->address ? array->address % 16 : 16, 7));
      for (const std::uint64_t extent : array->shape) key.push_back(extent);
      for (const std::int64_t stride : array->strides) key.push_back(stride);
    } else if (const Value* number = call.number(slot); number && form_.slots[slot].gives_problem) {
      const auto* whole = std::get_if<std::int64_t>(&number->storage());
      key.push_back(number->storage().index());
      if (is_keyed_[slot])
        key.push_back(whole ? *whole : std::bit_cast<std::uint64_t>(number->as_double()));
    }
  }
  if (call.problem.empty()) return key;
  for (const char each : call.problem.key()) key.push_back(static_cast<unsigned char>(each));
  return key;
}

std::shared_ptr<const BoundLaunch> ArrayKernel::find(const Call& call) const {
  const std::lock_guard lock(finding_);
  const auto found = bound_.find(key_of(call));
  return found == bound_.end() ? nullptr : found->second;
}

std::shared_ptr<const BoundLaunch> ArrayKernel::bind(const Call& given,
                                                     const Autotuning* autotuning) {
  Wanted wanted{given, check_memory(form_, given)};
  const std::lock_guard binding(binding_);
  Call call = given;
  if (drafted_) {
    wanted.draft = drafted_->draft(given, learnt_);
    note_free_integers(*wanted.draft);
    for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (wanted.draft->naming.views.contains(form_.slots[slot].name))
        call.given[slot] = flattened(*given.array(slot));
    }
  }
  Reading& reading = latest_reading(wanted, autotuning != nullptr);
  const Space& space = reading.catalog().space();
  const Problem problem = drafted_ ? wanted.draft->problem : infer_problem(space, form_, call);
  wanted.problem = space.complete(problem);
  const Instance instance(reading.catalog().bundle(), wanted.problem, describe(wanted.device));
  check_call(instance, form_, call);
  Reading* const warm = warm_reading(wanted);
  const auto [shelf, fit] = !warm ? tuned_shelf(reading, wanted, autotuning)
                            : warm->shelves.size() > 1
                                ? best_shelf(*warm, wanted)
                                : std::pair(&warm->shelves.front(), Fit::near);
  auto bound = launcher(serving_shelf(*shelf, wanted), wanted.device)
                   .bind(instance, problem, call, wanted.device);
  if (wanted.draft) bound = overruns_.guard(std::move(bound), *wanted.draft, *shelf->space);
  if (wanted.draft && std::ranges::count(learnt_.namings, wanted.draft->naming) == 0)
    learnt_.namings.push_back(wanted.draft->naming);
  constexpr std::size_t most_examples = 64;
  if (!warm) examples_.push_front(given);
  if (examples_.size() > most_examples) examples_.pop_back();
  has_served_ |= fit > Fit::none;
  const bool may_tune_later = autotuning && !warm && fit < Fit::near && call.in_graph;
  if (may_tune_later) return bound;

  constexpr std::size_t most_remembered = 4096;
  const std::lock_guard finding(finding_);
  if (bound_.size() >= most_remembered) bound_.erase(bound_.begin());
  return bound_[key_of(given)] = std::move(bound);
}

ArrayKernel::Reading& ArrayKernel::latest_reading(const Wanted& wanted, bool may_tune) {
  const auto known = latest_.find(wanted.kind());
  return known != latest_.end() ? *known->second : read(make(wanted, {}), wanted, may_tune);
}

/// The best shelf, after a search where one is due.
std::pair<ArrayKernel::Shelf*, ArrayKernel::Fit> ArrayKernel::tuned_shelf(
    Reading& reading, const Wanted& wanted, const Autotuning* autotuning) {
  auto [shelf, fit] = best_shelf(reading, wanted);
  if (fit == Fit::after_live_check && !wanted.call.in_graph) {
    // A deterministic call gets no live check, which would change its bits from the next call on.
    const bool is_search_due =
        wanted.call.determinism == Determinism::any
            ? live_checks_.add(reading.catalog().space(), wanted.problem, wanted.tables())
            : !can_serve(deterministic_shelf(*shelf), wanted);
    if (is_search_due) fit = Fit::far;
  }
  if (!autotuning || fit > Fit::far || !is_to_tune(reading, wanted, *autotuning))
    return {shelf, fit};
  return best_shelf(tune_once(reading, wanted, *autotuning), wanted);
}

/// A seed or a counter must not make each call a new one.
void ArrayKernel::note_free_integers(const DraftedSpace::Draft& draft) {
  const std::lock_guard finding(finding_);
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const std::string& name = form_.slots[slot].name;
    const bool is_free = draft.free_integers.contains(name);
    const bool changes = is_free ? learnt_.no_sizes.insert(name).second
                                 : form_.slots[slot].gives_problem && !is_keyed_[slot];
    if (!changes) continue;
    is_keyed_[slot] = !is_free;
    bound_.clear();
  }
}

std::shared_ptr<const Bundle> ArrayKernel::make(const Wanted& wanted,
                                                const DraftedSpace::Names& outputs_read) const {
  if (!drafted_) return bundle_;
  return std::make_shared<const Bundle>(
      drafted_->bundle_of(drafted_->draft(wanted.call, learnt_, outputs_read)));
}

ArrayKernel::Fit ArrayKernel::fit_of(const Shelf& shelf, const Reading& reading,
                                     const Wanted& wanted) {
  const Catalog& catalog = shelf.space->catalog;
  try {
    const Question question{
        .device = describe(wanted.device), .problem = wanted.problem, .warn = {}};
    Choice choice = choose(catalog, question);
    const bool is_unchecked = choice.match == Match::baseline;
    if (is_unchecked) {  // a live check takes much less than a search
      std::optional<Answer> unchecked = find_challenger(catalog, question);
      if (!unchecked) return Fit::none;
      choice = std::move(unchecked->choice);
      if (is_compiled_anew({catalog.bundle(), wanted.problem, question.device}, choice))
        return Fit::far;
    }
    // Another object's data may have been a warm-up's, and this one's may show more.
    if (!choice.blind.empty() && !tuned_here_.contains(reading.use.origin + choice.problem.key()))
      return Fit::none;
    if (choice.match == Match::exact) return Fit::exact;
    if (wanted.draft && !stays_within_tables(*wanted.draft, choice.problem)) return Fit::far;
    const bool is_close = choice.match == Match::rule || (choice.match == Match::nearest_problem &&
                                                          is_near(catalog.space(), wanted.problem,
                                                                  choice.problem, wanted.tables()));
    return !is_close ? Fit::far : is_unchecked ? Fit::after_live_check : Fit::near;
  } catch (const InputError&) {
    return Fit::none;
  }
}

std::pair<ArrayKernel::Shelf*, ArrayKernel::Fit> ArrayKernel::best_shelf(Reading& reading,
                                                                         const Wanted& wanted) {
  std::pair best{&reading.shelves.front(), Fit::none};
  for (Shelf& shelf : reading.shelves) {
    if (const Fit fit = fit_of(shelf, reading, wanted); fit > best.second) best = {&shelf, fit};
  }
  return best;
}

/// For a call that has no winner nearby.
bool ArrayKernel::is_to_tune(const Reading& reading, const Wanted& wanted,
                             const Autotuning& autotuning) {
  const bool has_results = std::ranges::any_of(reading.shelves, [&](const Shelf& shelf) {
    return std::ranges::any_of(shelf.space->catalog.winners(), [&](const Winners& file) {
      return file.device.slug() == describe(wanted.device).slug() && !file.results.empty();
    });
  });
  const bool has_tuned = has_served_ || has_results;
  if (!autotuning.may_search || (has_tuned && !autotuning.searches_again)) return false;
  if (!wanted.call.has_values && !can_fill_inputs(wanted.call)) return false;
  if (!wanted.call.in_graph) return true;
  if (has_tuned) return false;
  throw InputError(form_.title +
                   ": it cannot be tuned while a CUDA graph is captured. Call it once before that");
}

/// A draft knows nothing of what whole numbers mean, and made-up indices would be out of bounds.
bool ArrayKernel::can_fill_inputs(const Call& call) const {
  for (std::size_t slot = 0; drafted_ && slot < form_.slots.size(); ++slot) {
    const Array* array = call.array(slot);
    const bool is_read = !form_.slots[slot].is_written || form_.slots[slot].is_updated;
    if (array && is_read && array->type.may_be_index()) return false;
  }
  return true;
}

/// Of the processes that come here together, the first tunes and the others then read its winner.
ArrayKernel::Reading& ArrayKernel::tune_once(const Reading& known, const Wanted& wanted,
                                             const Autotuning& autotuning) {
  const DeviceInfo& device = describe(wanted.device);
  const Path cache = cache_to_write(device);
  const PatientLock lock(winners_path(cache, device, known.catalog().space().name).concat(".lock"),
                         autotuning.meanwhile);

  // The files are read again, since the caller may have mended them after a failure.
  const std::shared_ptr<const Bundle> bundle = make(wanted, {});
  Reading& fresh = read(bundle, wanted, true);
  if (fresh.use != known.use) {
    const std::lock_guard finding(finding_);
    bound_.clear();
  }
  if (best_shelf(fresh, wanted).second >= Fit::near) return fresh;

  const TuningTurn turn(cache, device, bundle->space, fresh.use);
  Untuned untuned{
      [&](const DraftedSpace::Names& outputs_read) { return make(wanted, outputs_read); },
      wanted.problem, wanted.device, fresh.use.origin, turn.cache()};
  untuned.has_values = wanted.call.has_values;
  untuned.doubt = wanted.doubt;
  if (wanted.draft) untuned.views = wanted.draft->naming.views;
  for (std::size_t slot = 0; slot < wanted.call.given.size(); ++slot) {
    const std::string& name = form_.slots[slot].name;
    if (form_.slots[slot].is_array && !wanted.call.array(slot)) untuned.absent.insert(name);
    if (wanted.draft && wanted.draft->free_integers.contains(name))
      untuned.free_integers.set(name, *wanted.call.number(slot));
  }
  try {
    autotuning.tune(untuned);
  } catch (...) {
    turn.undo(wanted.problem);
    throw;
  }
  tuned_here_.insert(fresh.use.origin + wanted.problem.key());
  {  // a call without values may have been left with the baseline, for want of this search
    const std::lock_guard finding(finding_);
    std::erase_if(bound_, [](const auto& each) { return each.first.front() == 0; });
  }
  Reading& tuned = read(bundle, wanted, true);
  if (best_shelf(tuned, wanted).second >= Fit::near) return tuned;
  throw Error(form_.title + ": its files or its cache changed while it was tuned. Call it again");
}

Path ArrayKernel::cache_to_write(const DeviceInfo& device) {
  Path cache = absolute(writable_cache(caches_.back()));
  if (!own_cache_ && !can_be_written(cache / device.slug())) {
    own_cache_.emplace();
    warn_application(fmt::format(
        "{}: {} cannot be written, so what is tuned now is not kept. To keep it, give `cache_dir` "
        "a list that ends with a folder that can",
        form_.title, cache.string()));
  }
  return own_cache_ ? own_cache_->path() : cache;
}

ArrayKernel::Reading& ArrayKernel::read(const std::shared_ptr<const Bundle>& bundle,
                                        const Wanted& wanted, bool may_tune, bool checks_live) {
  Reading reading{.use{source_fingerprint(*bundle), reference_}};
  std::string released_origin = reference_;
  if (wanted.draft) {
    Hash sources;
    for (const auto& [key, text] : *bundle->sources) sources.add(text);
    reading.use.origin = Hash(sources).add(wanted.draft->kind).add(reference_).hex();
    released_origin = sources.add(wanted.draft->kind_with_folders).add(reference_).hex();
  }
  const std::string check = check_fingerprint(*bundle);
  const auto is_own = [&](const Result& result) {
    // A draft's check differs from call to call, and its origin covers what matters of that.
    const std::string& origin = reading.use.origin;
    return (drafted_ || result.check == check) &&
           (origin.empty() || result.origin == origin || result.origin == released_origin);
  };
  const std::vector<std::size_t> arguments = launch_arguments(bundle);
  const auto add_shelf = [&](const Path& cache) {
    Catalog catalog(*bundle, cache);
    if (may_tune) catalog.keep_only(is_own);
    reading.shelves.push_back({std::make_shared<const CalledSpace>(
        CalledSpace{std::move(catalog), arguments, form_, checks_live})});
  };
  std::vector<Path> caches = caches_;
  if (own_cache_) caches.push_back(own_cache_->path());
  std::ranges::reverse(caches);
  for (const Path& cache : caches) {
    for (const std::string& origin : std::set{reading.use.origin, released_origin}) {
      const Path aside = cache_of_use(writable_cache(cache), {reading.use.fingerprint, origin});
      if (!list_caches({aside}).empty()) add_shelf(aside);
    }
    add_shelf(cache);
  }
  Reading& kept = readings_.emplace_back(std::move(reading));
  if (checks_live) latest_[wanted.kind()] = &kept;
  return kept;
}

Launcher& ArrayKernel::launcher(Shelf& shelf, int device) {
  std::unique_ptr<Launcher>& made = device == on_host ? shelf.on_host : shelf.on_gpus;
  if (made) return *made;
  made = device == on_host ? make_host_launcher(shelf.space) : make_gpu_launcher(shelf.space);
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

bool ArrayKernel::has_symbols() const {
  return drafted_ ? drafted_->has_symbols()
                  : std::ranges::any_of(bundle_->space.arguments, &spec::Argument::symbol);
}

void ArrayKernel::set_symbol(const std::string& name, const Bytes& bytes,
                             DraftedSpace::SymbolType type) {
  const auto has_symbol = [&](const Space& space) {
    const std::optional<std::size_t> index = space.find_argument(name);
    return index && space.arguments[*index].symbol;
  };
  if (drafted_ ? !drafted_->may_have_symbol(name) : !has_symbol(bundle_->space)) {
    throw InputError(fmt::format("{}: there is no symbol named '{}'", form_.title, name));
  }
  const std::lock_guard binding(binding_);
  if (drafted_ && symbols_.contains(name) && learnt_.symbols.at(name) != type) {
    const auto& [first_type, first_shape] = learnt_.symbols.at(name);
    throw InputError(fmt::format("{}: the symbol {} was first set as {} {}, and has to stay so",
                                 form_.title, name, first_type, to_string(first_shape)));
  }
  if (drafted_ && learnt_.symbols.emplace(name, std::move(type)).second) {  // the space changes
    const std::lock_guard finding(finding_);
    bound_.clear();
  }
  for (Reading& reading : readings_) {
    if (!has_symbol(reading.catalog().space())) continue;
    for (const Shelf& shelf : reading.shelves) {
      for (const Shelf* each = &shelf; each != nullptr; each = each->deterministic.get()) {
        if (each->on_gpus) each->on_gpus->set_symbol(name, bytes);
        if (each->on_host) each->on_host->set_symbol(name, bytes);
      }
    }
  }
  symbols_[name] = bytes;
}

}  // namespace varitune
