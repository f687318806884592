#include "tune/search/strategy.hpp"

#include <fmt/format.h>

#include <array>

#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "tune/search/untried.hpp"

namespace varitune {
namespace {

/// Pays no heed to results. It goes in the domain's order, or at random where it has a seed.
class Blind final : public Strategy {
 public:
  Blind(const Domain& domain, std::optional<Random> random) : untried_(domain), random_(random) {}

  std::optional<Point> ask() override {
    return random_ ? untried_.take_any(*random_) : untried_.take_next();
  }
  void tell(const Point& point, std::optional<double> /*time_us*/) override { claim(point); }
  void claim(const Point& point) override { untried_.take(point); }
  bool needs_results() const override { return false; }

 private:
  search::Untried untried_;
  std::optional<Random> random_;
};

/// Tries every point, the promising ones first, so that the best is known early and a run that is
/// cut short has most likely met it. The model leads only for a while: once it has had its say, it
/// would just cost time.
class BestFirst final : public Strategy {
 public:
  BestFirst(const Domain& domain, const SearchOptions& options)
      : untried_(domain), model_(search::make_bayes(domain, options)) {}

  std::optional<Point> ask() override {
    std::optional<Point> point = model_ ? model_->ask() : untried_.take_next();
    if (point) untried_.take(*point);
    return point;
  }
  void tell(const Point& point, std::optional<double> time_us) override {
    constexpr std::size_t results_led = 200;
    untried_.take(point);
    if (model_) model_->tell(point, time_us);
    if (++results_ == results_led) model_.reset();
  }
  void claim(const Point& point) override {
    untried_.take(point);
    if (model_) model_->claim(point);
  }
  bool needs_results() const override { return false; }

 private:
  search::Untried untried_;
  std::unique_ptr<Strategy> model_;
  std::size_t results_ = 0;
};

std::unique_ptr<Strategy> make_exhaustive(const Domain& domain, const SearchOptions& /*options*/) {
  return std::make_unique<Blind>(domain, std::nullopt);
}

std::unique_ptr<Strategy> make_random(const Domain& domain, const SearchOptions& options) {
  return std::make_unique<Blind>(domain, Random(options.seed));
}

std::unique_ptr<Strategy> make_auto(const Domain& domain, const SearchOptions& options) {
  const Domain::Size size = domain.size();
  const bool covered =
      options.budget && size.exact && size.count <= static_cast<double>(*options.budget);
  if (!covered) return search::make_bayes(domain, options);
  // So few are all compiling before the first result comes in.
  constexpr double too_few_to_order = 32;
  if (size.count <= too_few_to_order) return make_exhaustive(domain, options);
  return std::make_unique<BestFirst>(domain, options);
}

struct Maker {
  std::string_view name;
  std::unique_ptr<Strategy> (*make)(const Domain&, const SearchOptions&);
};

constexpr std::array<Maker, 6> makers{{{"auto", make_auto},
                                       {"exhaustive", make_exhaustive},
                                       {"random", make_random},
                                       {"bayes", search::make_bayes},
                                       {"annealing", search::make_annealing},
                                       {"genetic", search::make_genetic}}};

}  // namespace

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  names.reserve(makers.size());
  for (const Maker& maker : makers) names.emplace_back(maker.name);
  return names;
}

std::unique_ptr<Strategy> make_strategy(std::string_view name, const Domain& domain,
                                        const SearchOptions& options) {
  for (const Maker& maker : makers) {
    if (maker.name == name) return maker.make(domain, options);
  }
  const std::vector<std::string> names = strategy_names();
  throw InputError(fmt::format("unknown strategy '{}'{}; the strategies are {}", name,
                               suggestion(name, names), join(names, ", ")));
}

}  // namespace varitune
