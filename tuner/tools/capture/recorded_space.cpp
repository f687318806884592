#include "tools/capture/recorded_space.hpp"

#include <fmt/format.h>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/support/text.hpp"
#include "launch/compile/compile_log.hpp"
#include "tools/capture/recorded_arguments.hpp"
#include "tune/session/session.hpp"

namespace varitune::capture {
namespace {

std::vector<std::string> split_template_arguments(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  std::vector<std::string> arguments;
  std::ranges::transform(split_list(tokens, ListOf::declarations), std::back_inserter(arguments),
                         text_of);
  return arguments;
}

/// What is wrong with a space's baseline, if anything.
std::string try_baseline(const Path& file, const std::string& device) {
  try {
    const TemporaryFolder cache;
    const TuneOptions options =
        settled({.device = device, .trials = 1, .cache_dir = cache.path(), .no_sanitize = true});
    const ProblemResult result =
        tune_here(std::make_shared<const Bundle>(make_bundle(read_space(file))), options, {}).at(0);
    return result.best || result.skipped ? "" : result.trials.at(0).outcome.message;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

WrittenSpace write_space(const Recording& recording, const SourceFile& source,
                         const std::string& name, const Path& folder, const std::string& device) {
  Proposal proposal;
  ProposedKernel kernel(source, source.kernel(recording.kernel.name), proposal,
                        split_template_arguments(recording.kernel.template_arguments),
                        /*is_recorded=*/true);
  if (!kernel.compiled.compilation.binary) {
    throw Error(fmt::format("{} does not compile, and may need --include-dir or --option: {}",
                            source.path().string(), first_error(kernel.compiled.compilation.log)));
  }
  if (kernel.parameter_types().size() != recording.arguments.size()) {
    throw Error(fmt::format("the kernel in {} takes other arguments; name its source with --source",
                            source.path().string()));
  }
  const ProposedLaunch launch = propose_launch(recording, kernel, proposal);
  const RecordedArguments arguments(recording, parameters_of(kernel, proposal));
  make_private_folder(folder);
  arguments.move_files(folder);

  Json space = start_space(source, launch.entry, folder, proposal);
  space["name"] = name;
  if (const std::string limit = block_constraint(launch); proposal.varies(limit))
    space["constraints"].push_back(limit);
  space["reference"] = arguments.reference();
  space["launch"] = launch_json(launch);
  space["launch"]["arguments"] = arguments.passed();
  if (recording.cooperative) space["launch"]["cooperative"] = true;
  if (volume(recording.cluster) > 1) space["launch"]["cluster"] = recording.cluster;
  WrittenSpace written{folder / "space.json"};
  const auto write = [&](const std::set<std::string>& outputs) {
    space["arguments"] = arguments.list(outputs);
    write_file(written.file, space_text(space));
  };
  for (const Proposal::Parameter& parameter : proposal.parameters) {
    written.parameters += (written.parameters.empty() ? "" : ", ") + parameter.name;
  }

  // What changed is `inout`, which is always right. It is `out` where the baseline repeats the
  // recording from poison too, which makes the check sharper and the timing simpler.
  constexpr std::uint64_t most_tried = 256 << 20;
  std::set<std::string> outputs =
      arguments.bytes() <= most_tried ? arguments.changed() : std::set<std::string>{};
  write(outputs);
  while (arguments.bytes() <= most_tried) {
    written.doubt = try_baseline(written.file, device);
    if (written.doubt.empty() || outputs.empty()) break;
    const auto is_blamed = [&](const std::string& output) {
      return written.doubt.find('\'' + output + '\'') != std::string::npos;
    };
    if (std::erase_if(outputs, is_blamed) == 0) outputs.clear();
    write(outputs);
  }
  for (const std::string& output : outputs) remove(folder / (output + ".bin"));
  return written;
}

}  // namespace varitune::capture
