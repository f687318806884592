#include "measure/profile/code_map.hpp"

#include <algorithm>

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

/// For each row, its own line, or that of the nearest of its callers which is the user's.
std::vector<SourceLine> own_lines(const Program& program, const std::vector<LineRow>& rows) {
  std::map<std::string, std::string> keys;
  std::vector<SourceLine> lines;
  for (const LineRow& row : rows) {
    const auto [key, is_new] = keys.try_emplace(row.file);
    if (is_new) key->second = source_key(program, row.file);
    SourceLine line;
    if (!key->second.empty() && row.line > 0) {
      line = {key->second, row.line};
    } else if (row.caller > 0 && row.caller <= lines.size()) {
      line = lines[row.caller - 1];
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

/// ptxas puts routines of its own, such as that for 64-bit division, after a kernel's code. Any
/// line may call them.
void disown_routines(std::string_view cubin, const std::string& mangled_name,
                     std::vector<Instruction>& code) {
  const std::vector<elf::Symbol> symbols = elf::symbols(cubin);
  const auto own = std::ranges::find(symbols, mangled_name, &elf::Symbol::name);
  for (const elf::Symbol& routine : symbols) {
    if (own == symbols.end() || routine.name.find("$__cuda_") == std::string_view::npos) continue;
    const std::uint64_t end = (routine.st_value + routine.st_size) / Instruction::size;
    if (routine.st_shndx != own->st_shndx || end > code.size()) continue;
    for (std::uint64_t at = routine.st_value / Instruction::size; at < end; ++at) code[at] = {};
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
  const std::vector<SourceLine> lines = own_lines(program, rows);
  for_each_row(rows, code, [&](Instruction& each, std::size_t row) { each.source = lines[row]; });

  const auto ptx = split(elf::section(cubin, ".nv_debug_ptx_txt"), '\0');
  const auto ptx_rows = read_line_table(cubin, ".nv_debug_line_sass")[mangled_name];
  for_each_row(ptx_rows, code, [&](Instruction& each, std::size_t row) {
    const int line = ptx_rows[row].line;
    if (line > 0 && line <= std::ssize(ptx)) each.kind = kind_of(ptx[line - 1]);
  });
  disown_routines(cubin, mangled_name, code);
  return code;
}

}  // namespace varitune
