#include "measure/profile/code_map.hpp"

#include <algorithm>
#include <span>

#include "core/support/text.hpp"
#include "launch/compile/elf.hpp"
#include "launch/compile/source_layout.hpp"
#include "measure/profile/line_table.hpp"

namespace varitune {
namespace {

/// The kind of a line such as `@%p1 ld.global.nc.f32 %f1, [%rd9];`.
std::string_view kind_of(std::string_view ptx) {
  ptx = trim(ptx.substr(std::min(ptx.find_first_not_of("{ \t"), ptx.size())));
  if (ptx.starts_with('@')) ptx = trim(ptx.substr(std::min(ptx.find_first_of(" \t"), ptx.size())));
  const std::string_view opcode = ptx.substr(0, ptx.find_first_of(" \t;"));
  const std::string_view name = opcode.substr(0, opcode.find('.'));
  const auto has = [&](std::string_view part) { return opcode.find(part) != opcode.npos; };

  if (is_among(name, "atom red")) return "atomics";
  if (is_among(name, "tex tld4 suld")) return "textures";
  if (is_among(name, "bar barrier mbarrier membar fence")) return has(".warp") ? "" : "barriers";
  if (name == "cp") return has(".global") ? "loads" : "";
  if (is_among(name, "ld ldu st ldmatrix stmatrix")) {
    if (has(".param") || has(".const")) return "";
    if (has(".local")) return "local";
    if (has(".shared")) return "shared";
    return name == "st" ? "stores" : "loads";
  }
  if (has(".f64") && !is_among(name, "mov selp")) return "doubles";
  if (is_among(name, "sin cos ex2 lg2 tanh rcp sqrt rsqrt div rem popc clz brev bfind")) {
    return "special";
  }
  return name == "cvt" && has(".f32") && !has("f16") ? "special" : "";
}

/// Compilers put a folder of their own in front of a file's name.
std::string source_key(const Program& program, const std::string& file) {
  const std::string path = '/' + Path(file).lexically_normal().string();
  std::string found;
  for (const auto& [key, text] : *program.sources) {
    std::string_view tail = key;
    while (tail.starts_with("../")) tail.remove_prefix(3);
    if (key.size() > found.size() && path.ends_with('/' + laid_out_path(tail))) found = key;
  }
  return found;
}

/// For each row, its callers' lines and its own, as far as they are the user's.
std::vector<std::vector<SourceLine>> own_chains(const Program& program,
                                                const std::vector<LineRow>& rows) {
  std::map<std::string, std::string> keys;
  std::vector<std::vector<SourceLine>> chains;
  for (const LineRow& row : rows) {
    const auto [key, is_new] = keys.try_emplace(row.file);
    if (is_new) key->second = source_key(program, row.file);
    std::vector<SourceLine> chain;
    if (row.caller > 0 && row.caller <= chains.size()) chain = chains[row.caller - 1];
    if (!key->second.empty() && row.line > 0) chain.emplace_back(key->second, row.line);
    chains.push_back(std::move(chain));
  }
  return chains;
}

/// Whether the instruction at one offset is a relative call of another. The encoding is not
/// documented, so an instruction counts only where it lands exactly on a routine's start.
bool is_call_of(std::string_view text, std::uint64_t offset, std::uint64_t routine) {
  const auto word = elf::read<std::uint64_t>(text, offset);
  if ((word & 0xFFF) != 0x944) return false;
  const std::int64_t high = static_cast<std::int64_t>(word) >> 34;
  const auto low = static_cast<std::int64_t>(word >> 16 & 0xFF);  // in use from sm_90 on
  const auto words = static_cast<std::int64_t>(routine - offset - Instruction::size) / 4;
  return words == high * 256 + low || (low == 0 && words == high);
}

/// The compiler puts routines of its own, such as those for 64-bit division and for `pow`, after a
/// kernel's code. They have no lines, and any line may call them.
void link_routines(std::string_view cubin, const std::string& mangled_name,
                   std::vector<Instruction>& code) {
  const std::string_view text = elf::section(cubin, ".text." + mangled_name);
  std::vector<elf::Symbol> routines = elf::symbols(cubin);
  const auto own = std::ranges::find(routines, mangled_name, &elf::Symbol::name);
  if (own == routines.end()) return;
  std::erase_if(routines, [&, section = own->st_shndx](const elf::Symbol& each) {
    return each.name.find("$__") == std::string_view::npos || each.st_shndx != section ||
           each.st_value + each.st_size > text.size();
  });
  const auto body = [&](const elf::Symbol& routine) {
    return std::span(code).subspan(routine.st_value / Instruction::size,
                                   routine.st_size / Instruction::size);
  };
  for (const elf::Symbol& routine : routines) {
    for (Instruction& each : body(routine)) each.chain.clear();
  }
  for (int round = 0; round < 2; ++round) {  // one routine may call another
    for (const elf::Symbol& routine : routines) {
      std::vector<std::size_t> calls;
      for (std::size_t at = 0; at < code.size(); ++at) {
        if (!is_call_of(text, at * Instruction::size, routine.st_value)) continue;
        if (code[at].calls.empty()) calls.push_back(at);
        calls.insert(calls.end(), code[at].calls.begin(), code[at].calls.end());
      }
      const bool has_ptx = routine.name.find("$__cuda_") == std::string_view::npos;
      for (Instruction& each : body(routine)) {
        each.calls = calls;
        if (!has_ptx) each.kind = calls.empty() ? "" : code[calls.front()].kind;
      }
    }
  }
}

/// Calls `take` with each instruction and the position of the row that holds for it.
void for_each_row(const std::vector<LineRow>& rows, std::vector<Instruction>& code,
                  const auto& take) {
  std::size_t next = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    while (next < rows.size() && rows[next].offset <= at * Instruction::size) ++next;
    if (next > 0) take(code[at], next - 1);
  }
}

}  // namespace

std::vector<Instruction> map_code(const Program& program, std::string_view cubin,
                                  const std::string& mangled_name) {
  std::vector<Instruction> code(elf::section(cubin, ".text." + mangled_name).size() /
                                Instruction::size);
  const std::vector<LineRow> rows = read_line_table(cubin, ".debug_line")[mangled_name];
  const auto chains = own_chains(program, rows);
  for_each_row(rows, code, [&](Instruction& each, std::size_t row) { each.chain = chains[row]; });

  const auto ptx = split(elf::section(cubin, ".nv_debug_ptx_txt"), '\0');
  const auto ptx_rows = read_line_table(cubin, ".nv_debug_line_sass")[mangled_name];
  for_each_row(ptx_rows, code, [&](Instruction& each, std::size_t row) {
    const int line = ptx_rows[row].line;
    if (line > 0 && line <= std::ssize(ptx)) each.kind = kind_of(ptx[line - 1]);
  });
  link_routines(cubin, mangled_name, code);
  return code;
}

std::vector<Profile::Line> sum_lines(const std::vector<Instruction>& code,
                                     const std::map<std::uint64_t, Measurements>& counts) {
  const auto counts_at = [&](std::size_t at) {
    const auto counted = counts.find(at * Instruction::size);
    return counted == counts.end() ? Measurements() : counted->second;
  };
  std::map<std::vector<SourceLine>, Measurements> sums;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::string kind(code[at].kind);
    Measurements own = counts_at(at);
    // CUPTI has no count of these kinds.
    if (own.contains("instructions") && is_among(kind, "barriers doubles special"))
      own[kind] = own["instructions"];
    own["code"] = 1;
    if (!kind.empty()) own["code_" + kind] = 1;

    std::map<std::size_t, double> owners;
    double total = 0;
    for (const std::size_t call : code[at].calls.empty() ? std::vector{at} : code[at].calls) {
      const double weight = std::max(counts_at(call)["instructions"], 1e-9);
      owners[call] += weight;
      total += weight;
    }
    for (const auto& [owner, weight] : owners) {
      for (const auto& [name, value] : own) sums[code[owner].chain][name] += value * weight / total;
    }
  }
  std::vector<Profile::Line> lines;
  for (auto& [chain, sum] : sums) {
    Profile::Line& line = lines.emplace_back(Profile::Line{.measurements = std::move(sum)});
    if (chain.empty()) continue;
    std::tie(line.file, line.line) = chain.back();
    for (const auto& [file, number] : std::span(chain).first(chain.size() - 1))
      line.callers.push_back({file, number});
  }
  return lines;
}

}  // namespace varitune
