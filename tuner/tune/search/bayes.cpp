// Bayesian optimisation: a Gaussian process, and the point with the highest expected improvement.
#include <algorithm>

#include "tune/search/candidates.hpp"
#include "tune/search/features.hpp"
#include "tune/search/strategy.hpp"
#include "tune/search/targets.hpp"

namespace varitune::search {
namespace {

/// Trials that start before the model has a say, without priors, and results that it needs.
constexpr std::size_t blind_starts = 8;
constexpr std::size_t fewest_results = 3;
/// Until then, each proposal is the best of this many samples.
constexpr std::size_t design_choices = 32;
/// The kernel is learned again whenever the results have grown by this factor.
constexpr double refit_growth = 1.25;
/// The model holds a bounded choice of the trials, so that a proposal's cost is bounded too.
constexpr std::size_t kept_results = 256;
constexpr std::size_t kept_running = 64;
constexpr std::size_t most_modelled = 384;
/// How many of the best results have their neighbours among the candidates.
constexpr std::size_t centres = 4;

class Bayes final : public Strategy {
 public:
  Bayes(const Domain& domain, const SearchOptions& options)
      : random_(options.seed),
        untried_(domain),
        neighbourhood_(domain),
        transfer_(neighbourhood_, options.priors),
        openings_(transfer_.openings()),
        features_(neighbourhood_, transfer_),
        kernel_(features_),
        posterior_(kernel_, most_modelled, Candidates::capacity),
        candidates_(neighbourhood_, features_, untried_, posterior_) {}

  std::optional<Point> ask() override {
    auto point = untried_.take_from(openings_);
    if (!point && ready()) {
      update_model();
      point = candidates_.pick(random_);
    }
    if (!point) point = explore();
    if (!point) point = untried_.take_any(random_);
    if (point) claim(*point);
    return point;
  }

  void tell(const Point& point, std::optional<double> time_us) override {
    Trial& trial = record(point);
    if (!trial.time) ++results_;
    trial.time = time_us && usable(*time_us) ? *time_us : HUGE_VAL;
    any_ran_ = any_ran_ || usable(*trial.time);
  }

  void claim(const Point& point) override { record(point); }
  bool needs_results() const override { return true; }

 private:
  struct Trial {
    Point point;
    std::optional<double> time;  // nothing while it runs; infinite where it failed
  };

  Trial& record(const Point& point) {
    untried_.take(point);
    const auto [entry, is_new] = positions_.try_emplace(point, trials_.size());
    if (is_new) trials_.push_back({point, std::nullopt});
    return trials_[entry->second];
  }

  bool ready() const {
    return any_ran_ && results_ >= fewest_results &&
           (transfer_.size() > 0 || trials_.size() >= blind_starts);
  }

  /// A proposal that needs no results.
  std::optional<Point> explore() {
    const std::vector<Point>& favourites = transfer_.favourites();
    std::vector<Point> choices;
    for (std::size_t i = 0; i < design_choices; ++i) {
      auto point = !favourites.empty() && i % 2 == 0 ? favourites[random_.below(favourites.size())]
                                                     : neighbourhood_.domain().sample(random_);
      if (!point) break;
      if (untried_.contains(*point)) choices.push_back(std::move(*point));
    }
    if (choices.empty()) return std::nullopt;
    std::vector<Point> started;
    for (std::size_t i = trials_.size() - std::min(trials_.size(), kept_running);
         i < trials_.size(); ++i) {
      started.push_back(trials_[i].point);
    }
    return most_informative(features_, choices, started);
  }

  void update_model() {
    const bool full = modelled_.size() + trials_.size() - considered_ > most_modelled;
    if (results_ >= next_fit_ || full || candidates_.crowded()) return rebuild_model();
    for (; considered_ < trials_.size(); ++considered_) add_to_model(considered_);
    condition();
  }

  void rebuild_model() {
    const std::vector<std::size_t> finished = choose_results();
    if (results_ >= next_fit_) fit_kernel(finished);
    posterior_.reset(kernel_);
    modelled_.clear();
    for (const std::size_t trial : finished) add_to_model(trial);
    for (std::size_t trial = trials_.size(), room = kept_running; room > 0 && trial-- > 0;) {
      if (trials_[trial].time) continue;
      add_to_model(trial);
      --room;
    }
    considered_ = trials_.size();
    condition();

    candidates_.renew(transfer_.favourites(), random_);
    for (std::size_t i = 0; i < std::min(centres, finished.size()); ++i) {
      candidates_.add_around(trials_[finished[i]].point, random_);
    }
  }

  /// The fastest first. Of too many: the fastest half, and the others at random.
  std::vector<std::size_t> choose_results() {
    std::vector<std::size_t> chosen;
    for (std::size_t trial = 0; trial < trials_.size(); ++trial) {
      if (trials_[trial].time) chosen.push_back(trial);
    }
    const std::size_t fastest = std::min(chosen.size(), kept_results / 2);
    std::partial_sort(chosen.begin(), chosen.begin() + static_cast<std::ptrdiff_t>(fastest),
                      chosen.end(), [&](std::size_t a, std::size_t b) {
                        return std::pair(*trials_[a].time, a) < std::pair(*trials_[b].time, b);
                      });
    if (chosen.size() <= kept_results) return chosen;
    for (std::size_t i = fastest; i < kept_results; ++i) {
      std::swap(chosen[i], chosen[i + random_.below(chosen.size() - i)]);
    }
    chosen.resize(kept_results);
    return chosen;
  }

  void fit_kernel(const std::vector<std::size_t>& finished) {
    std::vector<Point> points;
    points.reserve(finished.size());
    for (const std::size_t trial : finished) points.push_back(trials_[trial].point);
    const std::vector<float> known = targets_among(finished);
    kernel_.fit(feature_rows(features_, points),
                Eigen::Map<const Vector>(known.data(), std::ssize(known)));
    next_fit_ = static_cast<std::size_t>(static_cast<double>(results_) * refit_growth) + 2;
  }

  /// Of those that have finished, in order.
  std::vector<float> targets_among(const std::vector<std::size_t>& trials) const {
    std::vector<double> times;
    for (const std::size_t trial : trials) {
      if (trials_[trial].time) times.push_back(*trials_[trial].time);
    }
    return targets_of(times);
  }

  void add_to_model(std::size_t trial) {
    posterior_.add_trial(feature_rows(features_, {&trials_[trial].point, 1}).transpose());
    modelled_.push_back(trial);
  }

  void condition() {
    const std::vector<float> known = targets_among(modelled_);
    std::vector<std::optional<float>> targets(modelled_.size());
    for (std::size_t row = 0, next = 0; row < modelled_.size(); ++row) {
      if (trials_[modelled_[row]].time) targets[row] = known[next++];
    }
    posterior_.condition(targets);
  }

  Random random_;
  Untried untried_;
  Neighbourhood neighbourhood_;
  Transfer transfer_;
  std::vector<Point> openings_;
  Features features_;
  Kernel kernel_;
  Posterior posterior_;
  Candidates candidates_;

  std::vector<Trial> trials_;
  PointMap<std::size_t> positions_;
  std::size_t results_ = 0;
  bool any_ran_ = false;
  std::vector<std::size_t> modelled_;  // the trial in each row of the posterior
  std::size_t considered_ = 0;         // later trials are new to the model
  std::size_t next_fit_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_bayes(const Domain& domain, const SearchOptions& options) {
  return std::make_unique<Bayes>(domain, options);
}

}  // namespace varitune::search
