// Which parameters matter: a stagewise fit of log time, one parameter after another.
// Judging each alone would credit a parameter with the effect of any that constraints tie it to.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/report/facts.hpp"

namespace varitune::report {
namespace {

/// The mean of what is still unexplained, for each value of one parameter.
struct Fit {
  Index column = 0;
  std::vector<double> means;  // by position among the column's values
  std::vector<Index> tried;   // the positions that some row has
  double explained = 0;       // of the sum of squares
};

double sum_of_squares(const std::vector<double>& numbers) {
  return std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0);
}

Fit fit_column(const TrialTable& table, const Rows& rows, const std::vector<double>& residuals,
               Index column) {
  Fit fit{column, std::vector<double>(table.columns[column].values.size())};
  std::vector<double> counts(fit.means.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Index value = rows[at]->value(column);
    if (value == none) continue;
    fit.means[value] += residuals[at];
    ++counts[value];
  }
  for (Index value = 0; value < counts.size(); ++value) {
    if (counts[value] == 0) continue;
    fit.tried.push_back(value);
    fit.means[value] /= counts[value];
    fit.explained += counts[value] * fit.means[value] * fit.means[value];
  }
  // Less what so many means would explain of pure noise, or many values would be a merit.
  const auto means = static_cast<double>(fit.tried.size());
  const double noise = (sum_of_squares(residuals) - fit.explained) /
                       std::max(static_cast<double>(rows.size()) - means, 1.0);
  fit.explained = std::max(fit.explained - (means - 1) * noise, 0.0);
  return fit;
}

std::vector<double> centred_log_times(const Rows& rows) {
  std::vector<double> logs(rows.size());
  std::transform(rows.begin(), rows.end(), logs.begin(),
                 [](const Row* row) { return std::log(row->timing.time_us); });
  const double mean = std::reduce(logs.begin(), logs.end()) / static_cast<double>(logs.size());
  for (double& log : logs) log -= mean;
  return logs;
}

Influence to_influence(const Fit& fit, const Column& column, double total) {
  const auto [best, worst] =
      std::minmax_element(fit.tried.begin(), fit.tried.end(),
                          [&](Index a, Index b) { return fit.means[a] < fit.means[b]; });
  constexpr double rounding = 1e-12;  // equal times leave this much
  return {fit.column, total > rounding ? std::min(fit.explained / total, 1.0) : 0,
          column.values[*best], column.values[*worst],
          std::exp(fit.means[*worst] - fit.means[*best])};
}

}  // namespace

std::vector<Influence> find_influences(const TrialTable& table, const Rows& rows) {
  const Rows sample = timed(rows);
  if (sample.empty()) return {};
  std::vector<double> residuals = centred_log_times(sample);
  const double total = sum_of_squares(residuals);
  std::vector<Index> left(table.columns.size());
  std::iota(left.begin(), left.end(), 0);
  std::vector<Influence> influences;
  while (true) {
    std::optional<Fit> best;
    for (const Index column : left) {
      Fit fit = fit_column(table, sample, residuals, column);
      if (fit.tried.size() > 1 && (!best || fit.explained > best->explained)) best = std::move(fit);
    }
    if (!best) return influences;
    influences.push_back(to_influence(*best, table.columns[best->column], total));
    std::erase(left, best->column);
    for (std::size_t at = 0; at < sample.size(); ++at) {
      const Index value = sample[at]->value(best->column);
      if (value != none) residuals[at] -= best->means[value];
    }
  }
}

}  // namespace varitune::report
