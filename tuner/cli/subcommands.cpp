#include "cli/command.hpp"

namespace varitune::cli {

std::vector<std::unique_ptr<Subcommand>> subcommands() {
  std::vector<std::unique_ptr<Subcommand>> all;
  all.reserve(9);

  all.push_back(tune_command());

  all.push_back(check_command());

  all.push_back(lookup_command());

  all.push_back(report_command());

  all.push_back(replay_command());

  all.push_back(devices_command());

  all.push_back(init_command());

  all.push_back(export_command());

  all.push_back(merge_command());

  return all;
}

}  // namespace varitune::cli
