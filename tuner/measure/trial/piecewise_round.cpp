#include "measure/trial/piecewise_round.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "measure/trial/sampler.hpp"
#include "measure/trial/tolerance.hpp"

namespace varitune {
namespace {

View view_at(Address address, const Buffers& buffers, const RightPart& part) {
  return {address, buffers.argument(part.position).buffer().type, part.shape};
}

/// Where the values lie that it held before the launch. 0 if it is only written.
Address original_of(const Buffers& buffers, const RightPart& part) {
  const bool is_updated = buffers.argument(part.position).has_role(Role::inout);
  return is_updated ? buffers.original(part.position) + part.offset : 0;
}

Expectation expectation_of(Runner& runner, const RightPart& part) {
  const Tolerance fixed = runner.instance().tolerance(part.position);
  if (!runner.instance().has_scaled_tolerance(part.position))
    return {part.right, part.shape, Allowance{fixed.abs, fixed.rel}};
  const View right = view_at(part.right, runner.buffers(), part);
  return {part.right, part.shape,
          scaled_tolerance(runner.kernels(), {&right, 1}, original_of(runner.buffers(), part),
                           part.shape, fixed)};
}

}  // namespace

void TellingOutputs::look_at(Runner& runner, std::span<const RightPart> piece) {
  for (const RightPart& part : piece) {
    const View right = view_at(part.right, runner.buffers(), part);
    std::set<double> changed;
    for (const Sample& each : runner.kernels().sample(right, original_of(runner.buffers(), part),
                                                      part.shape, INFINITY)) {
      if (each.right != each.before) changed.insert(each.right);
    }
    tells_[part.position] |= changed.size() >= std::min<std::uint64_t>(right.scalars(), 2);
  }
}

void TellingOutputs::require() const {
  if (std::ranges::any_of(tells_, [](const auto& each) { return !each.second; }))
    throw Error("the outputs are all alike, as on a warm-up's zeros");
}

PiecewiseRound::PiecewiseRound(Runner& runner, std::span<const CompiledVariant> finalists,
                               std::function<void(std::size_t)> blame)
    : runner_(runner), finalists_(finalists), blame_(std::move(blame)) {
  for (const auto& [configuration, binary] : finalists)
    loaded_.emplace_back(runner.buffers(), runner.instance().variant(configuration), *binary);
}

std::optional<std::string> PiecewiseRound::find_difference(std::span<const RightPart> piece) {
  return find_difference(piece, poisons);
}

FinalRound PiecewiseRound::conclude(const Binary* reference) {
  const Instance& whole = runner_.instance();
  if (reference != nullptr) {
    LoadedVariant loaded(runner_.buffers(), whole.reference().value(), *reference);
    compare_with(loaded);
  }
  FinalRound round{std::vector<Outcome>(finalists_.size())};
  compare_bits(round.outcomes);
  time_in_turns(round.outcomes);
  round.warnings =
      runner_.device().disturbances(/*expect_power_limit=*/whole.space().sustained_s > 0);
  return round;
}

std::optional<std::string> PiecewiseRound::find_difference(
    std::span<const RightPart> piece, std::span<const std::uint8_t> from_poisons) {
  const Buffers& buffers = runner_.buffers();
  std::vector<Expectation> expected;
  for (const RightPart& part : piece) expected.push_back(expectation_of(runner_, part));
  for (std::size_t i = 0; i < loaded_.size(); ++i) {
    for (const std::uint8_t poison : from_poisons) {
      run(i, poison);
      if (const auto damage = runner_.find_damage(loaded_[i]); !damage.empty())
        throw Error(failure(i, damage.front()));
      for (std::size_t n = 0; n < piece.size(); ++n) {
        const RightPart& part = piece[n];
        const Argument& output = loaded_[i].variant().arguments[part.position];
        const View got =
            view_at(buffers.memory(part.position).address + part.offset, buffers, part);
        if (output.present && find_mismatch(runner_.kernels(), got, expected[n]))
          return failure(i, fmt::format("'{}' is wrong", output.name));
      }
    }
  }
  return std::nullopt;
}

// The finalists start from another poison than the reference, which shows what is left unwritten.
void PiecewiseRound::compare_with(LoadedVariant& reference) {
  TellingOutputs telling;
  for (const std::size_t position : outputs()) {
    if (!runner_.instance().space().arguments[position].buffer().compared) continue;
    const View all = runner_.buffers().view(position);
    const std::uint64_t count = element_count(all.shape), size = all.type.size();
    const std::uint64_t step = std::min(piece_bytes_of(all.bytes()) / size, count);
    const auto kept = runner_.device().allocate(step * size);
    for (std::uint64_t first = 0; first < count; first += step) {
      const RightPart part{position, first * size, {std::min(step, count - first)}, kept->address};
      runner_.execute(reference, poisons[0], Activity::reference);
      runner_.device().enqueue(
          CopyBytes{part.right, all.address + part.offset, part.shape.front() * size});
      if (const auto difference = find_difference({&part, 1}, std::span(poisons).last(1)))
        throw Error(*difference);
      telling.look_at(runner_, {&part, 1});
    }
  }
  telling.require();
}

void PiecewiseRound::compare_bits(std::vector<Outcome>& outcomes) {
  std::vector<const Memory*> written;
  for (const std::size_t position : outputs())
    written.push_back(&runner_.buffers().memory(position));
  std::vector<std::set<std::uint64_t>> checksums(finalists_.size());
  for (std::size_t i = 0; i < finalists_.size(); ++i) {
    for (int again = 0; again < runs_for_bits; ++again) {
      run(i, poisons[0]);
      checksums[i].insert(runner_.kernels().checksum(written));
    }
    if (checksums[i].size() > 1) outcomes[i].measurements[std::string(varying_bits)] = 1;
  }
  for (std::size_t original = 0; original < finalists_.size(); ++original) {
    for (std::size_t i = 0; i < finalists_.size() && checksums[original].size() == 1; ++i) {
      if (has_to_keep_bits(finalists_[i].configuration, finalists_[original].configuration) &&
          checksums[i] != checksums[original])
        throw Error(failure(i, "its rewrites change the last bits of the outputs"));
    }
  }
}

void PiecewiseRound::time_in_turns(std::vector<Outcome>& outcomes) {
  std::deque<SampleSeries> series;
  for (LoadedVariant& each : loaded_) {
    blame_(series.size());
    series.emplace_back(runner_, each, Stage::final);
  }
  while (std::ranges::any_of(series, &SampleSeries::needs_final_sample)) {
    for (std::size_t i = 0; i < series.size(); ++i) {
      blame_(i);
      if (series[i].needs_final_sample()) series[i].take_final_sample();
    }
  }
  for (std::size_t i = 0; i < series.size(); ++i) {
    outcomes[i].timing = series[i].timing();
    outcomes[i].resources = loaded_[i].resources();
  }
}

std::vector<std::size_t> PiecewiseRound::outputs() const {
  std::vector<std::size_t> all = runner_.buffers().positions();
  std::erase_if(
      all, [&](std::size_t each) { return runner_.buffers().argument(each).has_role(Role::in); });
  return all;
}

void PiecewiseRound::run(std::size_t finalist, std::uint8_t poison) {
  blame_(finalist);
  runner_.execute(loaded_[finalist], poison, Activity::variant);
}

std::string PiecewiseRound::failure(std::size_t finalist, const std::string& cause) const {
  return fmt::format("{} fails: {}", finalists_[finalist].configuration.text(), cause);
}

}  // namespace varitune
