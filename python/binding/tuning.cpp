#include <nlohmann/json.hpp>

#include "caller_data.hpp"
#include "core/lookup/choose.hpp"
#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/store/explanations.hpp"
#include "core/store/input_files.hpp"
#include "core/support/text.hpp"
#include "tools/arrays/drafted_space.hpp"
#include "tools/formats/load_space.hpp"
#include "tools/library/asked_device.hpp"
#include "tools/report/report.hpp"
#include "tune/session/summary.hpp"

namespace varitune::python {
namespace {

/// A compiler's log need not be UTF-8.
nb::object as_text(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

double read_seconds(nb::handle time, const std::string& what) {
  const std::string text = nb::str(time).c_str();
  if (const std::optional<double> seconds = parse_duration(text)) return *seconds;
  throw InputError(what + ": '" + text + "' is not a time such as 500ms, 30s or 5m");
}

void show_progress(nb::handle listener, const Progress& progress) {
  constexpr std::array phases{"preparing", "searching", "final_round", "explaining", "done"};
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  const ProblemResult& result = progress.result;
  const auto best_us =
      result.best ? std::optional(result.best->outcome.timing->time_us) : std::nullopt;
  listener.attr("progress")(phases.at(static_cast<std::size_t>(progress.phase)),
                            progress.problem_index, progress.problem_count,
                            to_python(result.problem), result.trials.size(),
                            progress.planned_trials, progress.fraction, best_us);
}

/// Ctrl-C, like any exception of the listener's, unwinds the run, whose trials are already stored.
TuneOptions read_options(const nb::dict& given, nb::handle listener) {
  TuneOptions options{.device = nb::cast<std::string>(given["device"]),
                      .only = read_values(given["only"], "only"),
                      .strategy = nb::cast<std::string>(given["strategy"]),
                      .variants = nb::cast<std::size_t>(given["variants"]),
                      .timeout_s = read_seconds(given["timeout"], "timeout"),
                      .cache_dir = nb::cast<std::optional<Path>>(given["cache_dir"]),
                      .seed = nb::cast<std::uint64_t>(given["seed"]),
                      .jobs = nb::cast<std::size_t>(given["jobs"]),
                      .fresh = nb::cast<bool>(given["fresh"])};
  for (const nb::handle problem : given["problems"])
    options.problems.push_back(read_values(problem, "problem"));
  const nb::object budget = given["budget"];
  if (const std::optional<Value> trials = read_number(budget)) {
    if (!trials->is_integer() || *trials < 1) {
      throw InputError("budget: give a number of trials, or a time such as '30s'");
    }
    options.trials = trials->as_uint();
  } else if (!budget.is_none()) {
    options.seconds = read_seconds(budget, "budget");
  }
  const auto tell = [listener](const char* method) {
    return [listener, method](const std::string& text) {
      const nb::gil_scoped_acquire locked;
      listener.attr(method)(as_text(text));
    };
  };
  options.notice = tell("notice");
  options.warning = tell("warning");
  options.progress = [listener](const Progress& progress) {
    show_progress(listener, progress);
    return true;
  };
  return options;
}

nb::tuple tune(const SpaceHandle& space, const nb::dict& given, nb::object data,
               nb::handle listener) {
  TuneOptions options = read_options(given, listener);
  CallerData caller(space, std::move(data), options);
  std::vector<ProblemResult> results;
  if (nb::cast<bool>(given["may_use_excerpt"])) {
    const nb::gil_scoped_release unlocked;
    results = tune_on_excerpt(space.bundle, caller.get(), caller.lent(), options);
  }
  if (results.empty()) caller.copy_inputs();
  std::string document;
  {
    const nb::gil_scoped_release unlocked;
    if (results.empty()) results = tune_with(space.bundle, caller.get(), options);
    write_results(space.bundle->space, results, [&](std::string_view text) { document += text; });
  }
  return nb::make_tuple(document, as_text(summary_text(space.bundle->space, results)),
                        as_text(failures_text(results)),
                        absolute(writable_cache(options.cache_dir)));
}

nb::tuple explain_pair(const SpaceHandle& space, const nb::dict& given, nb::object data,
                       nb::handle listener) {
  TuneOptions options = read_options(given, listener);
  const ExplainOptions asked{read_values(given["against"], "against"),
                             nb::cast<bool>(given["counters"]), nb::cast<bool>(given["alone"])};
  CallerData caller(space, std::move(data), options);
  caller.copy_inputs();
  std::optional<Explanation> explanation;
  {
    const nb::gil_scoped_release unlocked;
    explanation = explain_with(space.bundle, caller.get(), options, asked);
  }
  return nb::make_tuple(dump(explanation.value()), as_text(explanation->text()));
}

std::string look_up(const Catalog& catalog, const std::optional<std::string>& device,
                    std::optional<int> arch, nb::handle problem) {
  const Choice choice =
      choose(catalog, {.device = asked_device(catalog, device, arch, [](const std::string&) {}),
                       .problem = read_values(problem, "problem"),
                       .takes_only_macros = true});
  raise_warnings();
  return dump(choice);
}

SpaceHandle open_space(const std::string& word, const std::vector<Path>& caches) {
  if (find_space(word))
    return {std::make_shared<const Bundle>(make_bundle(load_space(word, warn_application)))};
  Path latest = caches.empty() ? Path() : caches.back();
  for (const Path& cache : caches) {
    if (std::ranges::count(list_caches({cache}), word, &CacheEntry::name) > 0) latest = cache;
  }
  const Catalog stored = Catalog::open(word, latest);
  stored.require_sources();
  return {stored.bundle()};
}

}  // namespace

void define_tuning(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SpaceHandle>(module, "Space")
      .def_prop_ro("name", [](const SpaceHandle& self) { return self.bundle->space.name; })
      .def_prop_ro("inputs",
                   [](const SpaceHandle& self) { return input_names(self.bundle->space); });
  module.def("read_space", [](const std::string& word) {
    SpaceHandle space{
        std::make_shared<const Bundle>(make_bundle(load_space(word, warn_application)))};
    raise_warnings();
    return space;
  });
  module.def("open_space", open_space);
  module.def("parse_space", [](const std::string& text, const Path& folder) {
    return SpaceHandle{
        std::make_shared<const Bundle>(make_bundle(parse_given_space(Json::parse(text), folder)))};
  });
  module.def("tune", tune);
  module.def("explain", explain_pair);
  module.def(
      "lookup",
      [](const std::string& word, const Path& cache_dir, const std::optional<std::string>& device,
         std::optional<int> arch, nb::handle problem) {
        return look_up(open_catalog(word, cache_dir), device, arch, problem);
      },
      "space"_a, "cache_dir"_a, "device"_a.none(), "arch"_a.none(), "problem"_a.none());
  module.def(
      "lookup",
      [](const SpaceHandle& space, const Path& cache_dir, const std::optional<std::string>& device,
         std::optional<int> arch, nb::handle problem) {
        return look_up(Catalog(*space.bundle, cache_dir), device, arch, problem);
      },
      "space"_a, "cache_dir"_a, "device"_a.none(), "arch"_a.none(), "problem"_a.none());
  module.def("write_report", [](const Path& cache, const std::string& space,
                                const std::vector<std::string>& devices, const Path& file) {
    const nb::gil_scoped_release unlocked;
    InputFiles inputs;
    for (const CacheEntry& entry : list_caches({cache})) {
      inputs.add(entry);
      inputs.add_space_of(entry);
    }
    inputs.refuse_replacing(file, "write_report");
    write_report({.caches = {cache}, .devices = devices, .spaces = {space}}, file, {});
  });
}

}  // namespace varitune::python
