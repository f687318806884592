#include "tools/library/lent_round.hpp"

#include <algorithm>
#include <cmath>

#include "core/lookup/choose.hpp"
#include "core/space/automatic.hpp"
#include "core/store/serialise.hpp"
#include "launch/ptx/ptx.hpp"
#include "launch/runtime/rehearsal.hpp"
#include "measure/workers/device_worker.hpp"
#include "tools/library/slices.hpp"
#include "tune/loop/problem_run.hpp"

namespace varitune {
namespace {

/// What a finalist of the excerpt needs once it has passed on the whole too. Nothing where it is
/// known to fail there.
std::optional<Needs> needs_on(const Instance& whole, const Finalist& finalist) {
  if (misfits(whole, finalist.parameters)) return std::nullopt;
  Needs needs = finalist.needs;
  const Assumed assumed = whole.variant(finalist.parameters).assumed;
  if (assumed.problem) needs.sizes.clear();
  double product = 1;
  for (Needs::Size& need : needs.sizes) {
    if (!need.checked_between) continue;
    const auto size = static_cast<std::int64_t>(whole.problem().at(need.name).as_double());
    if (!need.allows(size)) return std::nullopt;
    need.checked_between->second = std::max(need.checked_between->second, size);
    product *= std::max(std::abs(static_cast<double>(size)), 1.0);
  }
  if (needs.checked_product > 0) needs.checked_product = std::max(needs.checked_product, product);
  add_assumed(needs, assumed, whole.problem());
  return needs;
}

std::vector<Finalist> finalists_for(const Instance& whole, const std::vector<Finalist>& ranking) {
  std::vector<Finalist> kept;
  for (const Finalist& each : ranking) {
    const std::optional<Needs> needs = needs_on(whole, each);
    const auto original =
        std::ranges::find(ranking, own_parameters(each.parameters), &Finalist::parameters);
    if (needs && original != ranking.end() && needs_on(whole, *original))
      kept.emplace_back(each).needs = *needs;
  }
  return kept;
}

template <typename T>
T await(std::future<T>& future, const std::function<void()>& meanwhile) {
  while (future.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) meanwhile();
  return future.get();
}

/// The code that runs in the round.
struct Entrants {
  std::vector<CompiledVariant> finalists;
  std::shared_ptr<const Binary> reference;  // null where that is a function
  /// On a GPU, each of those once more with a fence.
  std::vector<std::pair<Variant, std::shared_ptr<const Binary>>> with_fences;
};

Entrants compile_entrants(CompilePool& pool, const LentCall& call,
                          const std::vector<Finalist>& finalists) {
  std::vector<Variant> variants;
  variants.reserve(2 * (finalists.size() + 1));
  for (const Finalist& each : finalists) variants.push_back(call.whole.variant(each.parameters));
  if (!call.data.reference) variants.push_back(call.whole.reference().value());
  const std::size_t plain = variants.size();
  for (std::size_t i = 0; !call.card.info.is_host() && i < plain; ++i)
    variants.push_back(fenced(variants[i]));
  std::vector<Program> programs;
  std::ranges::transform(variants, std::back_inserter(programs), &Variant::program);

  Entrants entrants;
  std::vector<std::future<Compilation>> compiling = pool.rush(programs, CompileMode::alone);
  for (std::size_t i = 0; i < compiling.size(); ++i) {
    const Compilation compiled = await(compiling[i], call.meanwhile);
    if (!compiled.binary) throw Error("a finalist does not compile: " + compiled.log);
    if (i < finalists.size()) {
      entrants.finalists.push_back({finalists[i].parameters, compiled.binary});
    } else if (i < plain) {
      entrants.reference = compiled.binary;
    } else {
      entrants.with_fences.emplace_back(std::move(variants[i]), compiled.binary);
    }
  }
  return entrants;
}

std::map<std::size_t, Address> by_position(const Space& space, const LentArrays& lent) {
  std::map<std::size_t, Address> addresses;
  for (const auto& [name, address] : lent) addresses[space.find_argument(name).value()] = address;
  return addresses;
}

void fill_what_is_not_lent(Runner& runner, const LentArrays& lent) {
  Buffers& buffers = runner.buffers();
  for (const std::size_t position : buffers.positions()) {
    const Argument& buffer = buffers.argument(position);
    if (buffer.has_role(Role::out) || lent.contains(buffer.name)) continue;
    const Fill fill = runner.instance().fill(position);
    if (std::holds_alternative<fill::Kernel>(fill)) throw Error("a generator may write any array");
    apply_fill(runner.kernels(), buffers.view(position), fill);
  }
  buffers.keep_originals();
}

void require_no_straying(Runner& runner, LoadedVariant fenced) {
  const Buffers& buffers = runner.buffers();
  FenceRanges allowed;
  for (const std::size_t position : buffers.positions()) {
    allowed.allow(buffers.memory(position).address, buffers.memory(position).size,
                  !buffers.argument(position).has_role(Role::in));
  }
  for (const auto& [position, memory] : fenced.scratch())
    allowed.allow(memory->address, memory->size, /*is_written=*/true);
  fenced.set_symbols();
  fenced.commands();  // this and `set_symbols` make the lists of pointers
  for (const auto& [content, memory] : fenced.pointer_lists())
    allowed.allow(memory->address, memory->size, /*is_written=*/false);
  const Module::Symbol table = fenced.module().symbol(ptx::fence_ranges);
  runner.device().upload(table.address, allowed.table(table.size));
  runner.execute(fenced, poisons[0], Activity::variant);
  Bytes flag(sizeof(std::uint32_t));
  runner.device().download(flag, fenced.module().symbol(ptx::fence_flag).address);
  if (!is_poison(flag, 0)) throw Error("a finalist leaves its arrays, traps or does not end");
}

FinalRound hold_behind_fences(const LentCall& call, Runner& runner, const Entrants& entrants) {
  std::optional<PatientLock> turn(std::in_place, call.card.lock(), call.meanwhile);
  for (const auto& [variant, binary] : entrants.with_fences)
    require_no_straying(runner, {runner.buffers(), variant, *binary});
  PiecewiseRound round(runner, entrants.finalists, [](std::size_t) {});
  if (call.data.reference) {
    turn.reset();  // the function may tune another kernel
    const auto find_difference = [&](auto piece) { return round.find_difference(piece); };
    compare_with_function(runner, call.data, call.lent, find_difference, call.meanwhile);
    turn.emplace(call.card.lock(), call.meanwhile);
  }
  return round.conclude(entrants.reference.get());
}

FinalRound hold_in_worker(const LentCall& call, Runner& runner, const Entrants& entrants,
                          CompilePool& pool, const WorkerSettings& settings) {
  const Buffers& buffers = runner.buffers();
  const auto copy_of = [&](Address address, std::uint64_t bytes) {
    auto content = std::make_shared<Bytes>(bytes);
    call.device.download(*content, address);
    return content;
  };
  const auto bundle = std::make_shared<Bundle>(call.whole.bundle());
  GivenData given = bundle->given;
  for (const auto& [name, address] : call.lent)
    given.inputs[name] =
        copy_of(address, buffers.memory(bundle->space.find_argument(name).value()).size);
  bundle->give(std::move(given));
  const Instance copied(bundle, call.whole.problem(), call.card.info);
  const auto assignment =
      std::make_shared<const Assignment>(Assignment{copied, pool.compile_setup(copied)});

  std::atomic<bool> abandon = false;
  DeviceWorker worker(call.card, settings, abandon);
  const auto ask = [&](const auto& request) {
    auto answer = std::async(std::launch::async, request);
    try {
      return await(answer, call.meanwhile);
    } catch (...) {
      abandon = true;
      throw;
    }
  };
  const auto find_difference = [&](std::span<const RightPart> piece) {
    GivenData::Contents right;
    for (const RightPart& part : piece) {
      const Argument& output = buffers.argument(part.position);
      right[output.name] =
          copy_of(part.right, element_count(part.shape) * output.buffer().type.size());
    }
    return ask([&] {
      return worker.find_difference(assignment, entrants.finalists, {piece.begin(), piece.end()},
                                    right);
    });
  };
  if (call.data.reference)
    compare_with_function(runner, call.data, call.lent, find_difference, call.meanwhile);
  return ask([&] { return worker.conclude(assignment, entrants.finalists, entrants.reference); });
}

}  // namespace

Result hold_lent_round(const LentCall& call, Result on_excerpt, const WorkerSettings& settings) {
  const Instance& whole = call.whole;
  Result result = std::move(on_excerpt);
  result.ranking = finalists_for(whole, result.ranking);
  if (!result.validated || !result.blind.empty() || !result.ranks(whole.baseline()))
    throw Error("the baseline has not passed a check that holds for the whole");

  CompilePool pool(whole.device(), settings);
  const Entrants entrants = compile_entrants(pool, call, result.ranking);
  BufferKernels kernels(call.device, *BufferKernels::compile(*make_compiler(whole.device())));
  const auto between_runs = [&](Activity next) {
    if (next == Activity::housekeeping) call.meanwhile();
  };
  Runner runner(kernels, whole, between_runs, by_position(whole.space(), call.lent));
  fill_what_is_not_lent(runner, call.lent);
  const FinalRound round = whole.device().is_host()
                               ? hold_in_worker(call, runner, entrants, pool, settings)
                               : hold_behind_fences(call, runner, entrants);

  for (std::size_t i = 0; i < result.ranking.size(); ++i) {
    const Outcome& outcome = round.outcomes[i];
    Finalist& finalist = result.ranking[i];
    finalist.timing = rounded(outcome.timing.value());
    finalist.resources = rounded(outcome.resources.value());
    finalist.measurements.insert(outcome.measurements.begin(), outcome.measurements.end());
  }
  rank_by_time(result.ranking);
  result.baseline = *std::ranges::find(result.ranking, whole.baseline(), &Finalist::parameters);
  result.problem = whole.problem();
  result.warnings = round.warnings;
  result.finished = milliseconds_now();
  return result;
}

}  // namespace varitune
