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
    LaunchReader reader(kernel, proposal_, kernel.sites.empty() ? nullptr : &kernel.sites.front());
    DraftStep& step = steps_.emplace_back(DraftStep{signature.name, {kernel.entry}});
    const std::optional<std::vector<std::string>> block = reader.block(std::nullopt);
    step.launch.block = block ? *block : named_block(kernel);
    step.passed = arguments_.add(kernel, reader, step.launch.block.size() > 1);
    if (!block || !read_grid(reader, step.launch)) guess_grid(kernel, step, !block);
    if (const auto bytes = reader.shared_bytes(); bytes && *bytes != "0")
      step.launch.shared_bytes = *bytes;
    step.parameters = kernel.parameters;
  }

  std::string write(const Path& folder) {
    const bool compares = steps_.size() > 1;
    if (compares) add_kernel_parameter();
    std::vector<std::string> sizes, constraints;
    for (const auto& [name, value] : proposal_.sizes)
      sizes.push_back(in_quotes(name) + ": " + value.text());
    std::vector<Line> launches;
    for (const DraftStep& step : steps_) {
      const std::string limit = block_constraint(step.launch);
      if (proposal_.varies(limit))
        constraints.push_back(compares ? fmt::format("KERNEL != '{}' or {}", step.kernel, limit)
                                       : limit);
      std::string keys = launch_keys(step.launch);
      if (step.passed != arguments_.names()) keys += ", \"arguments\": " + as_json(step.passed);
      if (compares)
        keys = fmt::format(R"("when": {}, "entry": {}, {})", in_quotes(step.when()),
                           in_quotes(step.launch.entry), keys);
      launches.push_back({'{' + keys + '}'});
    }

    std::string text =
        "// A draft. Each TODO marks a guess; `tune check --space` tries the result.\n{\n";
    text += kernel_keys(file_, compares ? "" : steps_.front().launch.entry, folder);
    if (!sizes.empty()) {
      text += "  // TODO: the sizes that you run at. Each problem gets its own winner.\n";
      text += fmt::format("  \"problems\": [{{{}}}],\n", join(sizes, ", "));
    }
    text += "  // TODO: the values to try. The first of each is the baseline.\n";
    text += parameter_keys(proposal_, constraints);
    text += "  // TODO: each buffer's role. Inputs are random unless you give a \"fill\".\n";
    text += fmt::format("  \"arguments\": [{}],\n", block_of(arguments_.lines()));
    if (std::ranges::any_of(steps_, &DraftStep::is_guess)) {
      text += "  // TODO: this grid has one thread for each element. Divide it by any tile size.\n";
    }
    text += fmt::format("  \"launch\": {},\n",
                        compares ? '[' + block_of(launches) + ']' : launches.front().text);
    return text + reference() + "}\n";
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

  bool read_grid(LaunchReader& reader, ProposedLaunch& launch) const {
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<std::string> extent = reader.grid(axis);
      if (!extent || Value(INT32_MAX) < proposal_.evaluate(*extent).value_or(0)) return false;
      launch.grid.push_back(*extent);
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

  std::string reference() const {
    const std::string& first = steps_.front().kernel;
    if (steps_.size() > 1)
      return fmt::format("  \"reference\": {{\"parameters\": {{\"KERNEL\": {}}}}}\n",
                         in_quotes(first));
    const std::vector<KernelSignature>& kernels = file_.interface().kernels;
    const auto other = std::ranges::find_if(kernels, [&](const KernelSignature& kernel) {
      return kernel.name != first && guess::is_reference(kernel.name);
    });
    return fmt::format(
        "  // TODO: variants are checked against the baseline. A plain kernel is a better judge:\n"
        "  // {{\"entry\": \"{}\", \"block\": [256], \"grid\": [\"ceil_div({}, 256)\"]}}\n"
        "  \"reference\": {{\"parameters\": {{}}}}\n",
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
