#include "measure/workers/instrumenting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/compile/rewriting.hpp"
#include "launch/device/device.hpp"
#include "launch/ptx/syntax/module.hpp"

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

/// Whether warps wait for each other in this statement.
bool is_barrier(const ptx::Statement& statement) {
  if (statement.name() == "mbarrier")
    return statement.has(".try_wait") || statement.has(".test_wait");
  return is_among(statement.name(), "bar barrier") && !statement.has(".warp") &&
         (statement.has(".sync") || statement.has(".red") || statement.has(".wait"));
}

bool is_wait(const ptx::Statement& statement) {
  return statement.name() == "griddepcontrol" && statement.has(".wait");
}

bool is_atomic_sum(const ptx::Statement& statement) {
  const auto has = [&](std::string_view type) { return statement.has(type); };
  if (statement.name() == "atom" && has(".cas")) return true;
  return (is_among(statement.name(), "atom red") || has(".reduce")) && has(".add") &&
         std::ranges::any_of(split(".f16 .f16x2 .bf16 .bf16x2 .f32 .f64", ' '), has);
}

/// A barrier in a loop delays only its first few passes.
void add_delays(ptx::Function& function) {
  constexpr std::size_t counters = 8, passes = 6;
  const auto barriers = static_cast<std::size_t>(std::ranges::count_if(function.body, is_barrier));
  if (barriers == 0 && !function.is_entry) return;
  std::vector<ptx::Statement> body{{ptx::Statement::directive, std::string(lag_code)}};
  std::size_t site = 0;
  const auto delay = [&](std::string_view cycles) {
    body.push_back(
        {ptx::Statement::directive,
         fmt::format(delay_code, fmt::arg("cycles", cycles), fmt::arg("counter", site++ % counters),
                     fmt::arg("most", passes * (barriers / counters + 1)))});
  };
  if (function.is_entry) delay("%vt_late");
  for (ptx::Statement& statement : function.body) {
    if (is_barrier(body.emplace_back(std::move(statement)))) delay("%vt_lag");
  }
  function.body = std::move(body);
}

struct DelayedModule {
  std::string target;             // "sm_90a"
  std::string declarations;       // all that follows the module's header
  std::set<std::string> waiting;  // the entries with `griddepcontrol.wait`, and "" for any function
  std::set<std::string> summing;  // the same for atomic sums of reals
};

DelayedModule delay_module(std::string_view original) {
  DelayedModule delayed;
  ptx::Module module = ptx::read_module(original), rest;
  for (auto& item : module.items) {
    if (auto* function = std::get_if<ptx::Function>(&item)) {
      if (std::ranges::any_of(function->body, is_wait))
        delayed.waiting.insert(function->is_entry ? function->name : "");
      if (std::ranges::any_of(function->body, is_atomic_sum))
        delayed.summing.insert(function->is_entry ? function->name : "");
      if (function->has_body) add_delays(*function);
    } else if (const auto& line = std::get<ptx::Statement>(item); line.is_header()) {
      constexpr std::string_view target = ".target";
      if (line.text.starts_with(target))
        delayed.target =
            trim(split(std::string_view(line.text).substr(target.size()), ',').front());
      continue;
    }
    rest.items.push_back(std::move(item));
  }
  delayed.declarations = fmt::format(".address_size 64\n.visible .global .align 4 .u32 {};\n{}",
                                     schedule_symbol, ptx::write_module(rest));
  return delayed;
}

Compilation assemble_delayed(const DelayedModule& module) {
  const int arch = std::stoi(module.target.substr(module.target.find('_') + 1));
  // The delays take registers, and a block of any size can have this many.
  const std::array<std::string, 2> options{"-arch=" + module.target, "--maxrregcount=64"};
  const Compilation limited = assemble_ptx(module.declarations, arch, options);
  return limited.binary ? limited
                        : assemble_ptx(module.declarations, arch, std::span(options).first(1));
}

/// `ptx` has the text as its image.
Binary with_delays(const Binary& ptx, const Program& program) {
  DelayedModule module;
  Compilation assembled;
  try {
    module = delay_module(ptx.image);
    assembled = assemble_delayed(module);
  } catch (const InputError& unreadable) {
    assembled.log = unreadable.what();
    if (ptx.image.find("griddepcontrol.wait") != std::string::npos) module.waiting.insert("");
  }
  Binary binary{.image = assembled.binary ? assembled.binary->image : "",
                .lowered = ptx.lowered,
                .warnings = assembled.log};
  for (const std::string& entry : program.entries) {
    if (module.waiting.contains("") || module.waiting.contains(binary.lowered.at(entry)))
      binary.lowered[std::string(waiting_key) + entry] = "";
    if (module.summing.contains("") || module.summing.contains(binary.lowered.at(entry)))
      binary.lowered[atomic_sum_mark] = "";
  }
  binary.lowered[schedule_symbol] = schedule_symbol;
  return binary;
}

std::string identity_of_ptx(const Compiler& compiler) { return compiler.identity() + " kept PTX"; }

Binary ptx_of(const Compilation& compiled) { return {compiled.ptx, compiled.binary->lowered}; }

/// Its binary has the text as its image.
Compilation kept_ptx(Compiler& compiler, const Program& program) {
  if (auto ptx = BinaryCache().find(identity_of_ptx(compiler), program, CompileMode::quick))
    return {std::move(ptx)};
  Compilation compiled = compiler.compile(program, CompileMode::quick);
  keep_ptx(compiler, program, compiled);
  if (compiled.binary) compiled.binary = std::make_shared<const Binary>(ptx_of(compiled));
  return compiled;
}

}  // namespace

void keep_ptx(const Compiler& compiler, const Program& program, const Compilation& compiled) {
  if (compiled.binary && !compiled.ptx.empty())
    BinaryCache().store(identity_of_ptx(compiler), program, ptx_of(compiled), compiled.headers);
}

Compilation compile_with_delays(Compiler& compiler, const Program& program) {
  const BinaryCache cache;
  Compilation plain = kept_ptx(compiler, program);
  if (!plain.binary) return plain;
  const Binary* ptx = plain.binary.get();
  const std::string identity = compiler.identity() + " delayed " +
                               Hash()
                                   .add(ptx->image)
                                   .add(lag_code)
                                   .add(delay_code)
                                   .add(atomic_sum_mark)
                                   .add(version())
                                   .hex();
  auto delayed = cache.find(identity, program, CompileMode::quick);
  if (!delayed) {
    delayed = std::make_shared<const Binary>(with_delays(*ptx, program));
    cache.store(identity, program, *delayed);
  }
  return {std::move(delayed)};
}

Compilation compile_with_guards(Compiler& compiler, const Program& program, int arch) {
  Compilation plain = kept_ptx(compiler, program);
  if (!plain.binary) return plain;
  std::vector<std::string> entries;
  entries.reserve(program.entries.size());
  for (const std::string& entry : program.entries)
    entries.push_back(plain.binary->lowered.at(entry));
  std::optional<std::string> guarded;
  try {
    guarded = ptx::with_guarded_arrays(plain.binary->image, entries);
  } catch (const InputError& unreadable) {
    return {nullptr, unreadable.what()};
  }
  if (!guarded) return {};
  Compilation assembled = assemble_ptx(*guarded, arch, program.options);
  if (!assembled.binary) return assembled;
  return {std::make_shared<const Binary>(Binary{assembled.binary->image, plain.binary->lowered})};
}

bool waits_for_launch_before(const Binary& scheduled, const std::string& entry) {
  return scheduled.lowered.contains(std::string(waiting_key) + entry);
}

}  // namespace varitune
