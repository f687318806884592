#include "tune/search/replay.hpp"

#include <map>

namespace varitune {

Landscape::Landscape(const Recording& recording) {
  std::vector<Axis> axes;
  axes.reserve(recording.parameters.size());
  for (const std::string& name : recording.parameters) axes.push_back({name, {}});
  std::vector<std::map<Value, std::uint32_t>> indices(axes.size());
  search::PointMap<std::size_t> positions(recording.rows.size());
  std::vector<Point> points;
  for (const Recording::Row& row : recording.rows) {
    Point point(axes.size());
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      std::vector<Value>& values = axes[axis].values;
      const auto [entry, is_new] = indices[axis].try_emplace(row.values[axis], values.size());
      if (is_new) values.push_back(row.values[axis]);
      point[axis] = entry->second;
    }
    if (const auto [entry, is_new] = positions.try_emplace(point, points.size()); is_new) {
      points.push_back(std::move(point));
      times_.push_back(row.time_us);
    } else {
      times_[entry->second] = row.time_us;
    }
  }
  domain_ = std::make_unique<ListedDomain>(std::move(axes), std::move(points));
}

std::optional<double> Landscape::time_us(const Point& point) const {
  return times_[domain_->position(point)];
}

std::optional<double> Landscape::best_time_us() const {
  std::optional<double> best;
  for (const std::optional<double>& time : times_) {
    if (time && (!best || *time < *best)) best = time;
  }
  return best;
}

Prior Landscape::as_prior() const {
  Prior prior;
  for (auto walk = domain_->walk(); const auto point = walk();) {
    if (const auto time = time_us(*point)) {
      prior.results.push_back({domain_->configuration(*point), *time});
    }
  }
  return prior;
}

std::vector<Evaluation> replay(const Landscape& landscape, std::string_view strategy,
                               const SearchOptions& options, std::size_t in_flight) {
  const auto searcher = make_strategy(strategy, landscape.domain(), options);
  std::vector<Evaluation> evaluations;
  for (std::size_t told = 0; evaluations.size() < options.budget.value_or(UINT64_MAX);) {
    auto point = searcher->ask();
    if (!point) break;
    evaluations.push_back({*point, landscape.time_us(*point)});
    if (evaluations.size() - told < in_flight) continue;
    searcher->tell(evaluations[told].point, evaluations[told].time_us);
    ++told;
  }
  return evaluations;
}

const Evaluation* best_of(const std::vector<Evaluation>& evaluations) {
  const Evaluation* best = nullptr;
  for (const Evaluation& evaluation : evaluations) {
    if (evaluation.time_us && (best == nullptr || *evaluation.time_us < *best->time_us)) {
      best = &evaluation;
    }
  }
  return best;
}

}  // namespace varitune
