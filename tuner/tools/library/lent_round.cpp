#include "tools/library/lent_round.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>

#include "core/lookup/choose.hpp"
#include "core/space/automatic.hpp"
#include "core/store/serialise.hpp"
#include "launch/ptx/ptx.hpp"
#include "launch/runtime/rehearsal.hpp"
#include "measure/trial/examination.hpp"
#include "measure/trial/sampler.hpp"
#include "measure/trial/statistics.hpp"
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

/// The finalists on the device, followed by the trusted variant. Each function throws Error where
/// one of them fails.
class Contest {
 public:
  Contest(Runner& runner, std::vector<Finalist>& finalists, std::deque<LoadedVariant>& loaded,
          const std::function<void()>& meanwhile)
      : runner_(runner), finalists_(finalists), loaded_(loaded), meanwhile_(meanwhile) {}

  /// They start from another poison than the trusted variant, which shows what is left unwritten.
  void compare_outputs() {
    const Instance& whole = runner_.instance();
    for (const std::size_t position : outputs()) {
      if (!whole.space().arguments[position].buffer().compared) continue;
      const View all = runner_.buffers().view(position);
      const std::uint64_t count = element_count(all.shape);
      const std::uint64_t step = std::max<std::uint64_t>((128 << 20) / all.type.size(), count / 16);
      const auto right = runner_.device().allocate(std::min(step, count) * all.type.size());
      bool has_teeth = false;
      for (std::uint64_t first = 0; first < count; first += step) {
        const View piece{
            all.address + first * all.type.size(), all.type, {std::min(step, count - first)}};
        has_teeth |= compare_piece(position, piece, right->address);
      }
      if (!has_teeth) throw Error("the outputs are all alike, as on a warm-up's zeros");
    }
  }

  /// As in any final round, a rewrite has to keep the bits of an original whose bits repeat.
  void compare_bits() {
    constexpr int runs = 4;
    std::vector<const Memory*> written;
    for (const std::size_t position : outputs())
      written.push_back(&runner_.buffers().memory(position));
    std::vector<std::set<std::uint64_t>> checksums(finalists_.size());
    for (std::size_t i = 0; i < finalists_.size(); ++i) {
      for (int again = 0; again < runs; ++again) {
        run(i, poisons[0]);
        checksums[i].insert(runner_.kernels().checksum(written));
      }
      if (checksums[i].size() > 1) finalists_[i].measurements[std::string(varying_bits)] = 1;
    }
    for (std::size_t i = 0; i < finalists_.size(); ++i) {
      const std::size_t original = place_of(own_parameters(finalists_[i].parameters));
      if (!has_rewrite(finalists_[i].parameters, &Rewrites::fast_math) &&
          !finalists_[original].measurements.contains(std::string(varying_bits)) &&
          checksums[i] != checksums[original])
        fail(i, "its rewrites change the last bits of the outputs");
    }
  }

  void time_in_turns() {
    std::deque<Sampler> samplers;
    std::vector<std::size_t> wanted;
    for (LoadedVariant& each : loaded_ | std::views::take(finalists_.size())) {
      const double estimate_us = Sampler(runner_, each, 1, 0).sample();
      const Sampler& sampler =
          samplers.emplace_back(runner_, each, batch_for(estimate_us, Stage::final), estimate_us);
      wanted.push_back(final_samples(estimate_us * sampler.batch()));
    }
    std::vector<std::vector<double>> samples(samplers.size());
    for (std::size_t lap = 0; lap < std::ranges::max(wanted); ++lap) {
      for (std::size_t i = 0; i < samplers.size(); ++i) {
        meanwhile_();
        if (lap < wanted[i]) samples[i].push_back(samplers[i].sample());
      }
    }
    for (std::size_t i = 0; i < samplers.size(); ++i) {
      finalists_[i].timing =
          rounded(summarise(samples[i], samplers[i].batch(), samplers[i].cold()));
      finalists_[i].resources = rounded(loaded_[i].resources());
    }
  }

 private:
  std::vector<std::size_t> outputs() const {
    std::vector<std::size_t> all = runner_.buffers().positions();
    std::erase_if(
        all, [&](std::size_t each) { return runner_.buffers().argument(each).has_role(Role::in); });
    return all;
  }

  std::size_t place_of(const Configuration& parameters) const {
    return std::ranges::find(finalists_, parameters, &Finalist::parameters) - finalists_.begin();
  }

  void run(std::size_t finalist, std::uint8_t poison) {
    meanwhile_();
    runner_.execute(loaded_[finalist], poison, Activity::variant);
  }

  [[noreturn]] void fail(std::size_t finalist, const std::string& cause) const {
    throw Error(fmt::format("{} fails: {}", finalists_[finalist].parameters.text(), cause));
  }

  /// Returns whether the right values tell a kernel that works from one that does not.
  bool compare_piece(std::size_t position, const View& piece, Address kept) {
    const Buffers& buffers = runner_.buffers();
    run(finalists_.size(), poisons[0]);
    runner_.device().enqueue(CopyBytes{kept, piece.address, piece.bytes()});
    const Expectation expected = expect_of_part(runner_, position, piece, kept);
    for (std::size_t i = 0; i < finalists_.size(); ++i) {
      if (!loaded_[i].variant().arguments[position].present) continue;
      run(i, poisons[1]);
      if (const auto damage = runner_.find_damage(loaded_[i]); !damage.empty())
        fail(i, damage.front());
      if (find_mismatch(runner_.kernels(), piece, expected))
        fail(i, fmt::format("'{}' is wrong", buffers.argument(position).name));
    }
    const Address before = original_of_part(buffers, position, piece);
    std::set<double> changed;
    for (const Sample& each :
         runner_.kernels().sample({kept, piece.type, piece.shape}, before, piece.shape, INFINITY)) {
      if (each.right != each.before) changed.insert(each.right);
    }
    return changed.size() >= std::min<std::uint64_t>(piece.scalars(), 2);
  }

  Runner& runner_;
  std::vector<Finalist>& finalists_;
  std::deque<LoadedVariant>& loaded_;
  const std::function<void()>& meanwhile_;
};

}  // namespace

LentRound::LentRound(Instance whole, Result on_excerpt, const WorkerSettings& settings)
    : whole_(std::move(whole)), result_(std::move(on_excerpt)), pool_(whole_.device(), settings) {
  std::vector<Finalist> kept;
  for (const Finalist& each : result_.ranking) {
    const std::optional<Needs> needs = needs_on(whole_, each);
    const auto original =
        std::ranges::find(result_.ranking, own_parameters(each.parameters), &Finalist::parameters);
    if (needs && original != result_.ranking.end() && needs_on(whole_, *original))
      kept.emplace_back(each).needs = *needs;
  }
  result_.ranking = std::move(kept);
  if (!result_.validated || !result_.blind.empty() || !result_.ranks(whole_.baseline()))
    throw Error("the baseline cannot stand in for the reference");

  for (const Finalist& each : result_.ranking) variants_.push_back(whole_.variant(each.parameters));
  variants_.push_back(trusted_variant(whole_));
  for (std::size_t i = 0; !whole_.device().is_host() && i <= result_.ranking.size(); ++i)
    variants_.push_back(fenced(variants_[i]));
  std::vector<Program> programs;
  std::ranges::transform(variants_, std::back_inserter(programs), &Variant::program);
  compiling_ = pool_.rush(programs, CompileMode::alone);
}

Result LentRound::hold(Device& device, const Card& card, const HostData& data,
                       const LentArrays& lent, const std::function<void()>& meanwhile) && {
  std::vector<std::shared_ptr<const Binary>> binaries;
  for (std::future<Compilation>& each : compiling_) {
    while (each.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) meanwhile();
    const Compilation compiled = each.get();
    if (!compiled.binary) throw Error("a finalist does not compile: " + compiled.log);
    binaries.push_back(compiled.binary);
  }
  std::optional<PatientLock> turn;
  if (!card.info.is_host()) turn.emplace(card.lock(), meanwhile);
  BufferKernels kernels(device, *BufferKernels::compile(*make_compiler(card.info)));
  Runner runner(kernels, whole_, by_position(whole_.space(), lent));
  fill_what_is_not_lent(runner, lent);
  const std::size_t count = result_.ranking.size() + 1;
  for (std::size_t i = count; i < variants_.size(); ++i) {
    meanwhile();
    require_no_straying(runner, {runner.buffers(), variants_[i], *binaries[i]});
  }
  std::deque<LoadedVariant> loaded;
  for (std::size_t i = 0; i < count; ++i)
    loaded.emplace_back(runner.buffers(), variants_[i], *binaries[i]);
  Contest contest(runner, result_.ranking, loaded, meanwhile);
  contest.compare_outputs();
  contest.compare_bits();
  contest.time_in_turns();

  const std::vector<Finalist> as_loaded = result_.ranking;
  rank_by_time(result_.ranking);
  if (data.reference) {
    const auto winner =
        std::ranges::find(as_loaded, result_.ranking.front().parameters, &Finalist::parameters);
    runner.execute(loaded[winner - as_loaded.begin()], poisons[1], Activity::variant);
    turn.reset();  // the function may tune another kernel
    if (!matches_reference(runner, data, lent, meanwhile))
      throw Error("the winner differs from the reference");
  }
  result_.baseline = *std::ranges::find(result_.ranking, whole_.baseline(), &Finalist::parameters);
  result_.problem = whole_.problem();
  result_.finished = milliseconds_now();
  return std::move(result_);
}

}  // namespace varitune
