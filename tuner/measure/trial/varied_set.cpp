#include "measure/trial/varied_set.hpp"

#include <algorithm>
#include <cmath>

#include "core/support/random.hpp"

namespace varitune {
namespace {

bool same_change(const Change& a, const Change& b) {
  const auto parts = [](const Change& each) {
    const Variation& how = each.variation;
    return std::tie(each.position, each.copied, how.kind, how.seed, how.low, how.high, how.every);
  };
  return parts(a) == parts(b);
}

/// Whether the last of some values, each from integers twice those of the one before, breaks
/// their growth as an overflow does: it turns its sign, or falls where it would have left its type.
bool has_overflowed(std::span<const double, 4> values, ElementType type) {
  constexpr double growth = 1.6;
  if (!(values[1] / values[0] > growth && values[2] / values[1] > growth)) return false;
  const double expected = values[2] * values[2] / values[1];
  const double most = std::ldexp(0.999, 8 * static_cast<int>(type.scalar_bytes) - 1);
  const bool is_word = type.kind == NumberKind::signed_integer && type.scalar_bytes >= 4;
  return values[3] / expected < 0 ||
         (is_word && std::abs(expected) > most && std::abs(values[3]) < most);
}

}  // namespace

VariedSet::VariedSet(Testbed& testbed, LoadedVariant reference)
    : testbed_(testbed),
      runner_(testbed.runner()),
      reference_(std::move(reference)),
      set_(runner_, testbed.use(Inputs::first)),
      usual_non_finite_{testbed.use(Inputs::first).count_non_finite(false),
                        testbed.use(Inputs::first).count_non_finite(true)} {}

Soundness VariedSet::turn_to(const HardCase& hard_case) {
  if (present_ && present_->scalars == hard_case.scalars &&
      std::ranges::equal(present_->changes, hard_case.changes, same_change)) {
    set_.use();
    return soundness_;
  }
  present_ = hard_case;
  reference_.set_scalars(runner_.instance().space(), hard_case.scalars);
  return soundness_ = make(1);
}

Soundness VariedSet::make(double scale) {
  scale_ = scale;
  has_noise_ = false;
  std::shared_ptr<const Buffers::Originals> originals = vary(scale);
  try {
    set_.take(std::move(originals), reference_);
  } catch (const DeviceFault&) {
    throw;
  } catch (const Error&) {
    testbed_.repair();
    return Soundness::strays;
  }
  // Zeros and integers give infinities that are meant, as a mask does. Other values overflow.
  const bool nan_alone =
      present_->scalars.empty() && std::ranges::all_of(present_->changes, [&](const Change& each) {
        return each.variation.kind == Variation::zeros ||
               !runner_.buffers().view(each.position).type.is_floating();
      });
  return set_.count_non_finite(nan_alone) > usual_non_finite_[nan_alone ? 1 : 0]
             ? Soundness::not_finite
             : Soundness::sound;
}

std::shared_ptr<const Buffers::Originals> VariedSet::vary(double scale) {
  auto varied = std::make_shared<Buffers::Originals>(testbed_.made(Inputs::first).originals());
  for (auto [position, variation, copied] : present_->changes) {
    std::shared_ptr<const Memory>& original = varied->at(position);
    if (copied) {
      original = varied->at(*copied);
      continue;
    }
    std::shared_ptr<const Memory>& spare = spares_[position];
    if (!spare) spare = runner_.device().allocate(original->size);
    View to = runner_.buffers().view(position);
    to.address = spare->address;
    if (!to.type.is_floating()) variation.low *= scale, variation.high *= scale;
    runner_.kernels().vary(to, original->address, variation);
    original = spare;
  }
  return varied;
}

bool VariedSet::allow_for_rounding() {
  constexpr std::uint64_t draws = 4;
  if (std::exchange(has_noise_, true)) return false;
  Buffers& buffers = runner_.buffers();
  std::vector<std::size_t> floating;
  for (const auto& [position, original] : set_.originals()) {
    if (buffers.view(position).type.is_floating()) floating.push_back(position);
  }
  if (floating.empty()) return false;

  for (const auto& [position, output] : set_.outputs()) {
    std::unique_ptr<Memory>& noise = noise_[position];
    if (!noise) noise = runner_.device().allocate(buffers.view(position).scalars() * sizeof(float));
    runner_.device().enqueue(SetBytes{noise->address, noise->size});
    set_.allow_noise(position, noise->address);
  }
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    for (const auto& [position, original] : set_.originals()) buffers.restore(position);
    for (const std::size_t position : floating) {
      const View to = buffers.view(position);
      runner_.kernels().vary(to, to.address,
                             {.kind = Variation::nudge,
                              .seed = scramble(draw << 32 | (position + 1)),
                              .every = to.type.scalar_bytes <= 2 ? 1U : 16U});
    }
    buffers.refresh_textures();
    runner_.run(reference_, poisons[0], Activity::reference_on_hard_case);
    for (const auto& [position, output] : set_.outputs()) {
      runner_.kernels().add_noise(buffers.view(position), output.expectation.want,
                                  noise_[position]->address);
    }
  }
  for (const auto& [position, original] : set_.originals()) buffers.restore(position);
  return true;
}

double VariedSet::right_value(std::size_t position, std::uint64_t scalar, double scale) {
  runner_.buffers().use(vary(scale));
  runner_.execute(reference_, poisons[0], Activity::reference_on_hard_case);
  const View view = runner_.buffers().view(position);
  Bytes bits(view.type.scalar_bytes);
  runner_.device().download(bits, view.address + scalar * bits.size());
  return view.type.decode(bits.data()).as_double();
}

// No device reports an overflow. But the same draw at half the size, and at half of
// that, shows where the output was heading.
bool VariedSet::avoid_overflow(std::size_t position, std::uint64_t scalar) {
  double largest = 0;
  for (const auto& [varied, how, copied] : present_->changes) {
    if (how.kind == Variation::draw && !runner_.buffers().view(varied).type.is_floating())
      largest = std::max({largest, -how.low, how.high});
  }
  std::vector<double> scales, values;
  for (int step = 0; std::ldexp(scale_, -step) * largest >= 16; ++step)
    scales.insert(scales.begin(), std::ldexp(scale_, -step));
  if (scales.size() < 4) return false;
  for (std::size_t step = 0; step < scales.size(); ++step) {
    values.push_back(right_value(position, scalar, scales[step]));
    if (step >= 3 && has_overflowed(std::span(values).last<4>(), set_.right(position).type)) {
      soundness_ = make(scales[step - 1]);
      return true;
    }
  }
  set_.use();  // the last step has put the case's own values back
  return false;
}

}  // namespace varitune
