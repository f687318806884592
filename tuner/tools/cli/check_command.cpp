#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/space/automatic.hpp"
#include "core/support/text.hpp"
#include "core/variant/macros.hpp"
#include "launch/compile/missing_name.hpp"
#include "tools/cli/check_source.hpp"
#include "tools/cli/checker.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/source_flags.hpp"
#include "tools/formats/load_space.hpp"

namespace varitune::cli {
namespace {

constexpr std::size_t most_failures_shown = 10;
constexpr double most_variants = 1e6;

/// A count as an integer where one holds it.
Json count_json(long double count) {
  return count < 0x1p64L ? Json(static_cast<std::uint64_t>(count))
                         : Json(static_cast<double>(count));
}

std::string count_text(long double count) {
  return count < 1e18L ? format_count(static_cast<std::uint64_t>(count))
                       : fmt::format("{:.3g}", count);
}

/// Counts verdicts, and shows each different failure once.
class Tally {
 public:
  void add(const std::string& what, const Configuration& configuration, const Outcome& verdict) {
    ++counts_[verdict.status];
    if (verdict.status == Status::ok) return;
    failures_.push_back({{"parameters", configuration},
                         {"status", to_string(verdict.status)},
                         {"message", verdict.message}});
    if (shown_.size() == most_failures_shown || std::ranges::count(shown_, verdict.message) > 0)
      return;
    shown_.push_back(verdict.message);
    print_text(stderr, "{} ({}): {}\n{}\n", what, configuration.text(" "),
               to_string(verdict.status), verdict.message);
  }

  bool passed() const {
    return counts_.contains(Status::ok) && !counts_.contains(Status::compile_error);
  }

  std::string summary() const {
    std::vector<std::string> parts;
    parts.reserve(counts_.size());
    for (const auto& [status, count] : counts_) {
      parts.push_back(fmt::format("{} {}", format_count(count), to_string(status)));
    }
    return join(parts, ", ");
  }

  void write(Json& document) const {
    for (const auto& [status, count] : counts_) document["checked"][to_string(status)] = count;
    document["failures"] = failures_;
  }

 private:
  std::map<Status, std::uint64_t> counts_;
  Json failures_ = Json::array();
  std::vector<std::string> shown_;
};

/// Checks the baseline, unless `all` does, side by side with the reference and the generators.
/// Returns whether those last hold.
bool check_setup(const Configuration& baseline, bool all, Checker& checker, Tally& tally) {
  std::vector<Variant> variants = checker.setup_variants();
  const std::size_t count = variants.size();
  const Variant first = checker.instance().variant(baseline);
  if (!all) variants.push_back(first);
  const std::vector<Outcome> verdicts = checker.check(variants);
  for (const Outcome& verdict : verdicts) {
    if (is_missing_name(verdict.message)) throw InputError(first.file + ": " + verdict.message);
  }
  if (!all) tally.add("the baseline", baseline, verdicts.back());
  for (std::size_t i = 0; i < count; ++i) {
    if (verdicts[i].status == Status::ok) continue;
    if (all || verdicts[i].message != verdicts.back().message) {
      print_text(stderr, "the reference or generator '{}': {}\n{}\n",
                 join(variants[i].program.entries, ", "), to_string(verdicts[i].status),
                 verdicts[i].message);
    }
    return false;
  }
  return true;
}

class CheckCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {"check",
            "Compile a space or a source file, without a GPU",
            {{"source", "FILE", "A .cu file that has no space yet", &source_},
             {"--entry", "NAME", "The kernel in that file (default: all)", &entry_},
             source_flags_.include_dir_flag(),
             source_flags_.option_flag(),
             {"--space", "FILE", "A space file, a bundled space or a T1 file", &space_},
             {"--arch", "ARCH", "The architecture to compile for (default: 90)", &arch_},
             {"--problem", "K=V,...", "The problem to check (default: the first)", &problem_},
             {"--all", "", "Check every variant, not just the baseline", &all_},
             {"--no-compile", "", "Compile nothing", &no_compile_},
             {"--only", "K=V,...", "Check just the variants with these values", &only_},
             {"--dump", "DIR", "Write the first variant's source, PTX and SASS there", &dump_},
             json_flag(json_)},
            "  tune check blur.cu\n"
            "  tune check --space blur.json\n"
            "  tune check --space blur.json --all --arch sm_80"};
  }

  int run() override {
    const DeviceInfo device = DeviceInfo::for_arch(parse_arch(arch_.value_or("90")));
    if (const int known = DeviceInfo::known_arch_like(device.arch); known != device.arch) {
      warn(fmt::format("the limits of sm_{} are not known, so those of sm_{} stand in for them",
                       device.arch, known));
    }
    if (source_) {
      if (space_ || problem_ || only_ || dump_ || all_ || no_compile_) {
        throw InputError(
            "a source file is checked alone: --space, --problem, --only, --dump, --all and "
            "--no-compile are for a space");
      }
      return check_source({*source_, source_flags_.settings(device.arch)}, entry_, json_);
    }
    if (!space_) throw InputError("--space is required, or else a source file");
    if (entry_ || !source_flags_.empty())
      throw InputError(
          "--entry, --include-dir and --option are for a source file; a space has keys for them");
    Space space = load_space(*space_, warn);
    const Problem problem = space.complete(parse_values("--problem", problem_));
    const Values only = parse_values("--only", only_);
    const auto domain = make_domain(space, problem, device, only);
    Json document = count(space, problem, device, *domain);

    const Instance instance(std::make_shared<Bundle>(make_bundle(std::move(space))), problem,
                            device);
    const CompileMode mode = all_ ? CompileMode::quick : CompileMode::alone;
    Checker checker(instance, no_compile_ ? std::nullopt : std::optional(mode), warn, note);
    const Configuration baseline =
        with_rewrites(domain->configuration(domain->baseline()), rewrites_in(only));
    Tally tally;
    const bool set_up = check_setup(baseline, all_, checker, tally);
    if (all_ && set_up) {
      checker.check_all(*domain, [&](const Configuration& configuration, const Outcome& outcome) {
        tally.add("variant", configuration, outcome);
      });
    }
    if (dump_ && set_up && tally.passed()) {
      for (const Path& file : dump_variant(checker.instance(), baseline, *dump_, warn)) {
        document["dumped"].push_back(file.string());
        if (!json_) print_text(stdout, "Wrote {}\n", file.string());
      }
    }

    tally.write(document);
    if (json_) {
      print_json(document);
    } else if (set_up) {
      print_text(stdout, "{} {} sm_{}: {}\n", all_ ? "Every variant" : "The baseline",
                 no_compile_ ? "against the limits of" : "compiled for", device.arch,
                 tally.summary());
    }
    return set_up && tally.passed() ? 0 : 1;
  }

 private:
  Json count(const Space& space, const Problem& problem, const DeviceInfo& device,
             const Domain& domain) const {
    const long double cartesian = cartesian_size(space, problem, device);
    const Domain::Size size = domain.size();
    if (all_ && size.count > most_variants) {
      throw InputError(fmt::format("{}: --all takes at most {} variants, and the space has {}",
                                   space.file, count_text(most_variants), count_text(size.count)));
    }
    if (!json_) {
      print_text(stdout, "{}{}{}: {}{} valid configuration{} of {}\n", space.name,
                 problem.empty() ? "" : " at ", problem.text(" "), size.exact ? "" : "about ",
                 count_text(size.count), size.count == 1 ? "" : "s", count_text(cartesian));
      std::fflush(stdout);
    }
    Json document{{"name", space.name},
                  {"problem", problem},
                  {"arch", device.arch},
                  {"cartesian", count_json(cartesian)},
                  {"valid", nullptr}};
    document[size.exact ? "valid" : "valid_estimate"] = count_json(std::round(size.count));
    return document;
  }

  SourceFlags source_flags_;
  std::optional<std::string> source_, entry_, space_, arch_, problem_, only_, dump_;
  bool all_ = false, no_compile_ = false, json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace varitune::cli
