#include "measure/profile/counters.hpp"

namespace varitune {
namespace {

[[noreturn]] void refuse_counters() {
  throw NoCounters(
      "Varitune was built without the headers of CUPTI 12.6 or later. Install them, and build it "
      "again");
}

}  // namespace

std::vector<Measurements> count_launches(const Replay&) { refuse_counters(); }
std::vector<std::map<std::uint64_t, Measurements>> count_instructions(const Replay&) {
  refuse_counters();
}
std::vector<std::string> counted_chips() { refuse_counters(); }
std::vector<std::string> missing_launch_counters(const std::string&) { refuse_counters(); }
std::vector<std::string> missing_instruction_counts(const std::string&) { refuse_counters(); }

}  // namespace varitune
