#include "tools/draft/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "launch/compile/compile_log.hpp"
#include "tools/draft/draft_arguments.hpp"
#include "tools/draft/guesses.hpp"

namespace varitune {
namespace {

/// One kernel's step of the launch.
struct DraftStep {
  std::string kernel;
  ProposedLaunch launch;
  std::vector<std::string> passed;
  std::set<std::string> parameters;
  bool is_guess = false;  // its grid

  std::string when() const { return fmt::format("KERNEL == '{}'", kernel); }
};

class Draft {
 public:
  explicit Draft(const SourceFile& file) : file_(file) {}

  void add(const KernelSignature& signature, const std::function<void(const std::string&)>& warn) {
    if (std::ranges::count(steps_, signature.name, &DraftStep::kernel) > 0) {
      throw InputError(fmt::format("--entry: '{}' is given twice", signature.name));
    }
    ProposedKernel kernel(file_, signature, proposal_);
    if (const Compilation& compiled = kernel.compiled.compilation; !compiled.binary) {
      warn(fmt::format("{} does not compile yet, so its types are guesses: {}", signature.name,
                       first_error(compiled.log)));
    }
    std::ranges::for_each(file_.find_dropped_work(kernel.compiled), warn);
    LaunchReader reader(kernel, proposal_, kernel.sites.empty() ? nullptr : &kernel.sites.front());
    DraftStep& step = steps_.emplace_back(DraftStep{signature.name, {kernel.entry}});
    const std::optional<std::vector<std::string>> block = reader.block(std::nullopt);
    step.launch.block = block ? *block : named_block(kernel);
    step.passed = arguments_.add(kernel, reader, step.launch.block.size() > 1);
    if (!block || !read_grid(kernel, reader, step.launch)) guess_grid(kernel, step, !block);
    if (const auto bytes = reader.shared_bytes(); bytes && *bytes != "0")
      step.launch.shared_bytes = *bytes;
    step.parameters = kernel.parameters;
  }

  std::string write(const Path& folder) {
    const bool compares = steps_.size() > 1;
    if (compares) add_kernel_parameter();
    Json space = start_space(file_, compares ? "" : steps_.front().launch.entry, folder, proposal_);
    Json launches;
    for (const DraftStep& step : steps_) {
      if (const std::string limit = block_constraint(step.launch); proposal_.varies(limit)) {
        space["constraints"].push_back(
            compares ? fmt::format("KERNEL != '{}' or {}", step.kernel, limit) : limit);
      }
      Json keys =
          compares ? Json{{"when", step.when()}, {"entry", step.launch.entry}} : Json::object();
      keys.update(launch_json(step.launch));
      if (step.passed != arguments_.names()) keys["arguments"] = step.passed;
      launches.push_back(keys);
    }
    space["arguments"] = arguments_.list();
    space["launch"] = compares ? launches : launches[0];
    space["reference"]["parameters"] =
        compares ? Json{{"KERNEL", steps_.front().kernel}} : Json::object();

    SideNotes notes = arguments_.notes();
    notes["problems"] = "TODO: the sizes that you run at. Each problem gets its own winner.";
    notes["parameters"] = "TODO: the values to try. The first of each is the baseline.";
    notes["arguments"] = R"(TODO: each buffer's role. Inputs are random unless you give a "fill".)";
    if (std::ranges::any_of(steps_, &DraftStep::is_guess))
      notes["launch"] =
          "TODO: this grid has one thread for each element. Divide it by any tile size.";
    if (!compares) notes["reference"] = reference_note();
    return "// A draft. Each TODO marks a guess; `tune check --space` tries the result.\n" +
           space_text(space, notes);
  }

 private:
  /// The parameters that are named like a block's extents. One that is missing is empty.
  std::vector<std::string> named_block(const ProposedKernel& kernel) const {
    std::vector<std::string> block(1);
    for (const Proposal::Parameter& parameter : proposal_.parameters) {
      const std::optional<int> axis = guess::block_axis(parameter.name, kernel.signature.bound);
      if (!axis || !kernel.parameters.contains(parameter.name)) continue;
      if (*axis == 1) block.resize(2);
      if (block[*axis].empty()) block[*axis] = parameter.name;
    }
    return block;
  }

  bool read_grid(const ProposedKernel& kernel, LaunchReader& reader, ProposedLaunch& launch) const {
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<std::string> extent = reader.grid(axis);
      if (!extent || Value(INT32_MAX) < proposal_.evaluate(*extent).value_or(0)) return false;
      launch.grid.push_back(proposal_.varies(*extent)
                                ? *extent
                                : kernel.covering_extent(proposal_, launch, axis, *extent));
    }
    while (launch.grid.size() > 1 && launch.grid.back() == "1") launch.grid.pop_back();
    return true;
  }

  void guess_grid(ProposedKernel& kernel, DraftStep& step, bool guesses_block) {
    std::vector<std::string>& block = step.launch.block;
    const std::vector<std::string>& shape = arguments_.guessed_shape(kernel, block.size() > 1);
    if (guesses_block) block.resize(std::max(block.size(), shape.size()));
    step.is_guess = true;
    step.launch.grid.clear();
    for (std::size_t axis = 0; axis < std::min(block.size(), shape.size()); ++axis) {
      if (block[axis].empty()) block[axis] = add_block_parameter(kernel, axis, block.size());
      const std::string extent =
          block.size() == 1 ? join(shape, " * ") : shape[shape.size() - 1 - axis];
      step.launch.grid.push_back(fmt::format("ceil_div({}, {})", extent, block[axis]));
    }
  }

  std::string add_block_parameter(ProposedKernel& kernel, std::size_t axis, std::size_t axes) {
    std::string name = axes == 1 ? "BLOCK" : axis == 0 ? "BLOCK_X" : "BLOCK_Y";
    kernel.parameters.insert(name);
    if (proposal_.find(name) == nullptr) {
      proposal_.parameters.push_back({name, axis == 0 ? std::vector<Value>{32, 64, 128, 256}
                                                      : std::vector<Value>{1, 2, 4, 8}});
    }
    return name;
  }

  /// A parameter that only some kernels have is tried with those alone.
  void add_kernel_parameter() {
    for (Proposal::Parameter& parameter : proposal_.parameters) {
      std::vector<std::string> users;
      for (const DraftStep& step : steps_) {
        if (step.parameters.contains(parameter.name)) users.push_back(step.when());
      }
      if (users.size() < steps_.size()) parameter.when = join(users, " or ");
    }
    Proposal::Parameter choice{.name = "KERNEL", .define = false};
    for (const DraftStep& step : steps_) choice.values.emplace_back(step.kernel);
    proposal_.parameters.insert(proposal_.parameters.begin(), choice);
  }

  std::string reference_note() const {
    const std::vector<KernelSignature>& kernels = file_.interface().kernels;
    const auto other = std::ranges::find_if(kernels, [&](const KernelSignature& kernel) {
      return kernel.name != steps_.front().kernel && guess::is_reference(kernel.name);
    });
    return fmt::format(
        "TODO: variants are checked against the baseline. A plain kernel is a better judge:\n"
        R"x({{"entry": "{}", "block": [256], "grid": ["ceil_div({}, 256)"]}})x",
        other == kernels.end() ? "reference" : other->name,
        proposal_.sizes.empty() ? "n" : proposal_.sizes.begin()->first);
  }

  const SourceFile& file_;
  Proposal proposal_;
  DraftArguments arguments_{proposal_};
  std::vector<DraftStep> steps_;
};

}  // namespace

std::string draft_space(const DraftRequest& request,
                        const std::function<void(const std::string&)>& warn) {
  const SourceFile file(request.source, request.settings);
  Draft draft(file);
  if (request.entries.empty()) draft.add(file.kernel(std::nullopt), warn);
  for (const std::string& entry : request.entries) draft.add(file.kernel(entry), warn);
  return draft.write(request.folder);
}

}  // namespace varitune
