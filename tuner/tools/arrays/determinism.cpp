// Serving calls that have to give the same bits each time.
#include <fmt/format.h>

#include <algorithm>

#include "core/lookup/choose.hpp"
#include "core/store/winners_text.hpp"
#include "core/support/files.hpp"
#include "measure/trial/rounds.hpp"
#include "tools/arrays/array_kernel.hpp"

namespace varitune {
namespace {

/// The catalog in which each variant has failed whose bits varied in some final round. Results from
/// before final rounds compared bits are left out.
Catalog without_varying_variants(const Catalog& catalog) {
  std::vector<Configuration> varying;
  for (const ResultIndex::Source& source : catalog.index().sources) {
    for (const Finalist& each : source.result->ranking) {
      if (!source.stale && each.measurements.contains(varying_bits))
        varying.push_back(each.parameters);
    }
  }
  // A catalog comes only from files. It keeps nothing of the folder once it has read them.
  const TemporaryFolder folder;
  for (Winners file : catalog.winners()) {
    const Path path = winners_path(folder.path(), file.device, catalog.space().name);
    if (const std::optional<Winners> earlier = read_winners(path, {})) {
      for (const Result& result : earlier->results) {
        std::erase_if(file.results, [&](auto& each) { return each.problem == result.problem; });
        file.results.push_back(result);
      }
    }
    // A rule's tree counts on its ranking, and its variants have results of their own as well.
    std::erase_if(file.rules, [&](const Rule& rule) {
      return rule.result.check_level == CheckLevel::own_problem ||
             std::ranges::any_of(varying, [&](auto& each) { return rule.result.ranks(each); });
    });
    std::erase_if(file.results,
                  [](const Result& each) { return each.check_level == CheckLevel::own_problem; });
    for (Result& result : file.results) {
      for (const Configuration& each : varying) result.strike(each, /*is_incorrect=*/true);
    }
    create_directories(path.parent_path());
    write_winners(path, file);
  }
  return {*catalog.bundle(), folder.path()};
}

}  // namespace

ArrayKernel::Shelf& ArrayKernel::deterministic_shelf(Shelf& shelf) {
  if (!shelf.deterministic) {
    shelf.deterministic = std::make_unique<Shelf>(Shelf{std::make_shared<const CalledSpace>(
        CalledSpace{without_varying_variants(shelf.space->catalog), shelf.space->arguments, form_,
                    /*checks_live=*/false})});
  }
  return *shelf.deterministic;
}

bool ArrayKernel::can_serve(const Shelf& shelf, const Wanted& wanted) {
  try {
    choose(shelf.space->catalog,
           {.device = describe(wanted.device), .problem = wanted.problem, .warn = {}});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

ArrayKernel::Shelf& ArrayKernel::serving_shelf(Shelf& shelf, const Wanted& wanted) {
  if (wanted.call.determinism == Determinism::any) return shelf;
  if (can_serve(deterministic_shelf(shelf), wanted)) return deterministic_shelf(shelf);
  if (!can_serve(shelf, wanted)) return shelf;  // whose own error says why
  const std::string message = fmt::format(
      "{} does not have a deterministic implementation for {{{}}}, but deterministic algorithms "
      "are asked for. The baseline and each finalist that was checked there give other bits from "
      "run to run. Give the parameters defaults that do not",
      form_.title, wanted.problem.text());
  if (wanted.call.determinism == Determinism::required) throw Error(message);
  warn_application(message);
  return shelf;
}

}  // namespace varitune
