#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "compile/cubin.hpp"
#include "compile/missing_name.hpp"
#include "formats/load_space.hpp"
#include "space/domain.hpp"
#include "support/text.hpp"
#include "variant/macros.hpp"
#include "workers/compile_pool.hpp"

namespace varitune::cli {
namespace {

constexpr std::size_t batch_size = 1024;  // variants in memory at once
constexpr std::size_t most_failures_shown = 10;
constexpr double most_variants = 1e6;

int parse_arch(std::string_view text) {
  if (text.starts_with("sm_")) text.remove_prefix(3);
  if (text.ends_with('a') || text.ends_with('f')) text.remove_suffix(1);
  const std::uint64_t arch = parse_count("--arch", text);
  if (arch < 50 || arch > 999) {
    throw InputError(fmt::format("--arch: {} is not an architecture such as 80 or sm_90", arch));
  }
  return static_cast<int>(arch);
}

/// A count as an integer where one holds it.
Json count_json(long double count) {
  return count < 0x1p64L ? Json(static_cast<std::uint64_t>(count))
                         : Json(static_cast<double>(count));
}

std::string count_text(long double count) {
  return count < 1e18L ? format_count(static_cast<std::uint64_t>(count))
                       : fmt::format("{:.3g}", count);
}

/// Fails on the mistakes in fills and tolerances that tuning would meet when it starts.
void check_data(const Instance& instance) {
  constexpr std::uint64_t largest_filled = 16 << 20;  // larger ones take seconds to work out
  const std::vector<Argument> arguments = instance.shared_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present) continue;
    instance.tolerance(i);
    const auto& fill = instance.space().arguments[i].fill;
    const bool slow =
        fill && fill->kind == spec::Fill::Kind::expression && arguments[i].bytes() > largest_filled;
    if (!slow) instance.fill(i, 0);
  }
  for (const std::string& file : instance.data_files()) {
    const Path path = instance.bundle().data_file(file);
    if (!exists(path)) warn(fmt::format("{}: the data file does not exist", path.string()));
  }
}

/// The reference and the generators.
std::vector<Variant> setup_variants(const Instance& instance) {
  std::vector<Variant> variants;
  if (auto reference = instance.reference()) variants.push_back(std::move(*reference));
  const std::vector<Argument> arguments = instance.shared_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& given = instance.space().arguments[i].fill;
    if (!arguments[i].present || !given || given->kind != spec::Fill::Kind::kernel) continue;
    variants.push_back(std::get<fill::Kernel>(instance.fill(i, 0)).generator);
  }
  return variants;
}

struct Verdict {
  Status status = Status::ok;
  std::string message;
};

class Checker {
 public:
  Checker(const DeviceInfo& device, bool compile, CompileMode mode) : device_(device), mode_(mode) {
    if (compile) pool_.emplace(device, WorkerSettings{find_worker({}), usable_cores()});
  }

  std::vector<Verdict> judge(const std::vector<Variant>& variants) {
    std::vector<Verdict> verdicts;
    std::vector<Program> programs;
    for (const Variant& variant : variants) {
      const auto cause = exceeded_limit(variant, device_);
      verdicts.push_back({cause ? Status::launch_error : Status::ok, cause.value_or("")});
      if (!cause) programs.push_back(variant.program);
    }
    if (!pool_) return verdicts;
    auto futures = pool_->rush(programs, mode_);
    for (std::size_t i = 0, next = 0; i < variants.size(); ++i) {
      if (verdicts[i].status != Status::ok) continue;
      const Compilation compilation = futures[next++].get();
      if (!compilation.binary) {
        verdicts[i] = {Status::compile_error, compilation.log};
      } else if (const auto cause = check_cubin(variants[i], *compilation.binary, device_)) {
        verdicts[i] = {Status::launch_error, *cause};
      }
    }
    return verdicts;
  }

 private:
  DeviceInfo device_;
  CompileMode mode_;
  std::optional<CompilePool> pool_;
};

/// Counts verdicts, and shows each different failure once.
class Tally {
 public:
  void add(const std::string& what, const Configuration& configuration, const Verdict& verdict) {
    ++counts_[verdict.status];
    if (verdict.status == Status::ok) return;
    failures_.push_back({{"parameters", configuration},
                         {"status", to_string(verdict.status)},
                         {"message", verdict.message}});
    if (shown_.size() == most_failures_shown || std::ranges::count(shown_, verdict.message) > 0)
      return;
    shown_.push_back(verdict.message);
    fmt::print(stderr, "{} ({}): {}\n{}\n", what, configuration.text(" "),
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

void check_every_variant(const Instance& instance, const Domain& domain, Checker& checker,
                         Tally& tally) {
  const Domain::Walk next = domain.walk();
  for (std::optional<Point> point = next(); point;) {
    std::vector<Configuration> configurations;
    std::vector<Variant> variants;
    for (; point && variants.size() < batch_size; point = next()) {
      configurations.push_back(domain.configuration(*point));
      variants.push_back(instance.variant(configurations.back()));
    }
    const std::vector<Verdict> verdicts = checker.judge(variants);
    for (std::size_t i = 0; i < verdicts.size(); ++i)
      tally.add("variant", configurations[i], verdicts[i]);
  }
}

/// Judges the baseline, unless `all` does, side by side with the reference and the generators.
/// Returns whether those last hold.
bool check_setup(const Instance& instance, const Domain& domain, bool all, Checker& checker,
                 Tally& tally) {
  const Configuration baseline = domain.configuration(domain.baseline());
  std::vector<Variant> variants = setup_variants(instance);
  const std::size_t count = variants.size();
  const Variant first = instance.variant(baseline);
  for (const std::string& name : overridden_macros(first.program)) {
    warn(
        fmt::format("{0} defines {1} itself, so the space's value has no effect on the code. "
                    "Put that line under #ifndef {1}.",
                    first.program.main, name));
  }
  if (!all) variants.push_back(first);
  const std::vector<Verdict> verdicts = checker.judge(variants);
  for (const Verdict& verdict : verdicts) {
    if (is_missing_name(verdict.message)) throw InputError(first.file + ": " + verdict.message);
  }
  if (!all) tally.add("the baseline", baseline, verdicts.back());
  for (std::size_t i = 0; i < count; ++i) {
    if (verdicts[i].status == Status::ok) continue;
    if (all || verdicts[i].message != verdicts.back().message) {
      fmt::print(stderr, "the reference or generator '{}': {}\n{}\n",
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
            "Read, count and compile a space, without a GPU",
            {{"--space", "FILE", "A space file, a bundled space or a T1 file", &space_},
             {"--arch", "ARCH", "The architecture to compile for (default: 90)", &arch_},
             {"--problem", "K=V,...", "The problem to check (default: the first)", &problem_},
             {"--all", "", "Check every variant, not just the baseline", &all_},
             {"--no-compile", "", "Compile nothing", &no_compile_},
             json_flag(json_)},
            "  tune check --space blur.json\n"
            "  tune check --space blur.json --all --arch sm_80"};
  }

  int run() override {
    const DeviceInfo device = DeviceInfo::for_arch(parse_arch(arch_.value_or("90")));
    Space space = load_space(space_, warn);
    const Problem problem = space.complete(parse_values("--problem", problem_));
    const auto domain = make_domain(space, problem, device);
    Json document = count(space, problem, device, *domain);

    const Instance instance(std::make_shared<Bundle>(make_bundle(std::move(space))), problem,
                            device);
    check_data(instance);
    Checker checker(device, !no_compile_, all_ ? CompileMode::quick : CompileMode::alone);
    Tally tally;
    const bool set_up = check_setup(instance, *domain, all_, checker, tally);
    if (all_ && set_up) check_every_variant(instance, *domain, checker, tally);

    tally.write(document);
    if (json_) {
      print_json(document);
    } else if (set_up) {
      fmt::print("{} {} sm_{}: {}\n", all_ ? "Every variant" : "The baseline",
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
      fmt::print("{}{}{}: {}{} valid configuration{} of {}\n", space.name,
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

  std::string space_;
  std::optional<std::string> arch_, problem_;
  bool all_ = false, no_compile_ = false, json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace varitune::cli
