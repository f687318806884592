#include "measure/workers/scheduling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "launch/compile/nvrtc.hpp"
#include "launch/device/device.hpp"

namespace varitune {
namespace {

/// Works out the cycles that this warp lags, and that its block starts late. In a large grid just
/// some 64 groups of four blocks lag at all, so that the launch stays short.
constexpr std::string_view lag_code = R"(
.reg .b32 %vt_lag, %vt_late, %vt_passes<8>;
{
.reg .b32 %vt<4>; .reg .pred %vt_reversed, %vt_lags;
ld.global.u32 %vt0, [varitune_schedule]; setp.eq.u32 %vt_reversed, %vt0, 1;
mov.u32 %vt0, %tid.z; mov.u32 %vt1, %ntid.y; mov.u32 %vt2, %tid.y; mad.lo.u32 %vt0, %vt0, %vt1, %vt2;
mov.u32 %vt3, %ntid.x; mov.u32 %vt2, %tid.x; mad.lo.u32 %vt0, %vt0, %vt3, %vt2; shr.u32 %vt0, %vt0, 5;
mul.lo.u32 %vt1, %vt1, %vt3; mov.u32 %vt2, %ntid.z; mad.lo.s32 %vt1, %vt1, %vt2, -1; shr.u32 %vt1, %vt1, 5;
@%vt_reversed sub.u32 %vt0, %vt1, %vt0;
max.u32 %vt1, %vt1, 1; mul.lo.u32 %vt0, %vt0, 80000; div.u32 %vt_lag, %vt0, %vt1;
mov.u32 %vt0, %ctaid.z; mov.u32 %vt2, %ctaid.y; mov.u32 %vt1, %nctaid.y;
add.u32 %vt_late, %vt0, %vt2; mad.lo.u32 %vt0, %vt0, %vt1, %vt2;
mov.u32 %vt2, %ctaid.x; mov.u32 %vt3, %nctaid.x;
add.u32 %vt_late, %vt_late, %vt2; mad.lo.u32 %vt0, %vt0, %vt3, %vt2;
@!%vt_reversed not.b32 %vt_late, %vt_late;
and.b32 %vt_late, %vt_late, 3; mad.lo.u32 %vt_late, %vt_late, 100000, %vt_lag;
mul.lo.u32 %vt1, %vt1, %vt3; mov.u32 %vt2, %nctaid.z; mul.lo.u32 %vt1, %vt1, %vt2;
shr.u32 %vt1, %vt1, 8; or.b32 %vt1, %vt1, 1; shr.u32 %vt0, %vt0, 2; rem.u32 %vt0, %vt0, %vt1;
setp.eq.u32 %vt_lags, %vt0, 0;
selp.u32 %vt_lag, %vt_lag, 0, %vt_lags; selp.u32 %vt_late, %vt_late, 0, %vt_lags;
mov.u32 %vt_passes0, 0; mov.u32 %vt_passes1, 0; mov.u32 %vt_passes2, 0; mov.u32 %vt_passes3, 0;
mov.u32 %vt_passes4, 0; mov.u32 %vt_passes5, 0; mov.u32 %vt_passes6, 0; mov.u32 %vt_passes7, 0;
}
)";

/// Spins for {cycles}, the first {most} times that the counter {counter} is passed.
constexpr std::string_view delay_code = R"(
{{
.reg .b32 %vt_start, %vt_spent; .reg .pred %vt_spins;
add.u32 %vt_passes{counter}, %vt_passes{counter}, 1;
setp.le.u32 %vt_spins, %vt_passes{counter}, {most}; setp.ne.and.u32 %vt_spins, {cycles}, 0, %vt_spins;
@!%vt_spins bra vt_done;
mov.u32 %vt_start, %clock;
vt_spin:
mov.u32 %vt_spent, %clock; sub.u32 %vt_spent, %vt_spent, %vt_start;
setp.lt.u32 %vt_spins, %vt_spent, {cycles};
@%vt_spins bra vt_spin;
vt_done:
}}
)";

constexpr std::string_view waiting_key = "waits ";

std::string without_comments(std::string_view ptx) {
  std::string text;
  for (const std::string_view line : split(ptx, '\n')) {
    const bool has_string = line.find('"') < line.find("//");
    text.append(has_string ? line : line.substr(0, line.find("//"))).push_back('\n');
  }
  return text;
}

/// Whether warps wait for each other in this statement.
bool is_barrier(std::string_view statement) {
  for (const std::string_view name : {"bar.", "barrier.", "mbarrier."}) {
    for (std::size_t at = 0; (at = statement.find(name, at)) != statement.npos; ++at) {
      if (at > 0 && std::string_view(" \t\n{}:").find(statement[at - 1]) == statement.npos)
        continue;
      const std::string_view opcode = statement.substr(at, statement.find_first_of(" \t", at) - at);
      const auto has = [&](std::string_view part) { return opcode.find(part) != opcode.npos; };
      return !has(".warp") && (has(".sync") || has(".red") || has("wait"));
    }
  }
  return false;
}

/// The statements of a function, with the delays among them. A barrier in a loop delays only its
/// first few passes.
std::string with_delays(std::string_view body, bool is_entry) {
  constexpr std::size_t counters = 8, passes = 6;
  const std::vector<std::string_view> statements = split(body, ';');
  const auto barriers = static_cast<std::size_t>(std::ranges::count_if(statements, is_barrier));
  if (barriers == 0 && !is_entry) return std::string(body);
  std::size_t site = 0;
  const auto delay = [&](std::string_view cycles) {
    return fmt::format(delay_code, fmt::arg("cycles", cycles),
                       fmt::arg("counter", site++ % counters),
                       fmt::arg("most", passes * (barriers / counters + 1)));
  };
  std::string text(lag_code);
  if (is_entry) text += delay("%vt_late");
  for (const std::string_view& statement : statements) {
    text += statement;
    if (&statement != &statements.back()) text += ';';
    if (is_barrier(statement)) text += delay("%vt_lag");
  }
  return text;
}

struct DelayedModule {
  std::string target;             // "sm_90a"
  std::string declarations;       // all that follows the module's header
  std::set<std::string> waiting;  // the entries with `griddepcontrol.wait`, and "" for any function
};

DelayedModule delay_module(std::string_view original) {
  const std::string whole = without_comments(original);
  std::string_view rest = whole;
  const auto word_after = [](std::string_view text, std::string_view directive) {
    text = trim(text.substr(text.find(directive) + directive.size()));
    return std::string(text.substr(0, text.find_first_of("(, \t\n")));
  };
  DelayedModule module{word_after(rest, ".target"),
                       fmt::format(".visible .global .align 4 .u32 {};\n", schedule_symbol)};
  rest.remove_prefix(rest.find('\n', rest.find(".address_size")));
  for (std::size_t open = 0; (open = rest.find('{')) != rest.npos;) {
    std::size_t close = open;
    for (int depth = 1; depth > 0 && ++close < rest.size();)
      depth += int{rest[close] == '{'} - int{rest[close] == '}'};
    const std::string_view body = rest.substr(open + 1, close - open - 1);
    // A `.pragma` may stand between a function's head and its body.
    std::size_t start = open;
    do {
      start = start == 0 ? rest.npos : rest.rfind(';', start - 1);
    } while (start != rest.npos && start > 0 && rest[start - 1] == '"');
    const std::string_view head = rest.substr(start + 1, open - start - 1);
    const bool is_entry = head.find(".entry ") != head.npos;
    const bool is_code = is_entry || head.find(".func ") != head.npos;
    if (is_code && body.find("griddepcontrol.wait") != body.npos)
      module.waiting.insert(is_entry ? word_after(head, ".entry ") : "");
    module.declarations.append(rest.substr(0, open + 1))
        .append(is_code ? with_delays(body, is_entry) : body)
        .push_back('}');
    rest.remove_prefix(std::min(close + 1, rest.size()));
  }
  module.declarations += rest;
  return module;
}

/// NVRTC takes PTX only inside a function, so the text ends that one, and starts another at its own
/// end. That needs nothing beyond what compiled the kernel.
nvrtc::Result assemble_delayed(const DelayedModule& module) {
  nvrtc::Request request{
      "delayed.cu",
      fmt::format("__global__ void varitune_start() {{ asm volatile(R\"varitune(ret;\n}}\n{}\n"
                  ".func varitune_end() {{)varitune\"); }}\n",
                  module.declarations),
      {},
      // The delays take registers, and a block of any size can have this many.
      {"--gpu-architecture=" + module.target, "--maxrregcount=64"}};
  nvrtc::Result result = nvrtc::compile(request);
  if (result.binary) return result;
  request.options.pop_back();
  return nvrtc::compile(request);
}

class SchedulingCompiler final : public Compiler {
 public:
  SchedulingCompiler(int arch, bool with_nvcc) : plain_(make_gpu_compiler(arch, with_nvcc)) {}

  std::string name() const override { return plain_->name(); }

  std::string identity() const override {
    return plain_->identity() + " delayed " +
           Hash().add(lag_code).add(delay_code).add(version()).hex();
  }

  Compilation compile(const Program& program, CompileMode mode) override {
    Compilation compilation = plain_->compile(program, mode);
    if (!compilation.binary) return compilation;
    const DelayedModule module = delay_module(compilation.ptx);
    nvrtc::Result assembled = assemble_delayed(module);
    auto binary = std::make_shared<Binary>(*compilation.binary);
    binary->image = assembled.binary ? std::move(assembled.binary->image) : "";
    binary->warnings = assembled.log;
    for (const std::string& entry : program.entries) {
      if (module.waiting.contains("") || module.waiting.contains(binary->lowered.at(entry)))
        binary->lowered[std::string(waiting_key) + entry] = "";
    }
    binary->lowered[schedule_symbol] = schedule_symbol;
    compilation.binary = std::move(binary);
    return compilation;
  }

 private:
  std::unique_ptr<Compiler> plain_;
};

}  // namespace

std::unique_ptr<Compiler> make_scheduling_compiler(const DeviceInfo& device, bool with_nvcc) {
  return std::make_unique<SchedulingCompiler>(device.arch, with_nvcc);
}

bool waits_for_launch_before(const Binary& scheduled, const std::string& entry) {
  return scheduled.lowered.contains(std::string(waiting_key) + entry);
}

}  // namespace varitune
