// Compiling for `host` takes two steps, because the second depends on what the first made:
// the source becomes an object, which is linked with the shared memory that it turns out to use.
#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "core/support/hash.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/compile/compile_folder.hpp"
#include "launch/compile/compile_log.hpp"
#include "launch/compile/missing_name.hpp"
#include "launch/compile/parameter_types.hpp"
#include "measure/host/host.hpp"
#include "measure/host/object_file.hpp"
#include "measure/host/translation_unit.hpp"

namespace varitune {
namespace host {
namespace {

using Words = std::vector<std::string>;

constexpr std::uint64_t most_static_shared_bytes = 48 * 1024;

// Kernels pun types and let integers wrap, which GPU compilers tolerate. A misaligned access
// faults, as it does on a GPU. At -O1, each use of threadIdx or shared memory would be a call.
constexpr std::string_view common_flags =
    "-O2 -w -pipe -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections "
    "-ftls-model=local-dynamic -fno-strict-aliasing -fwrapv -fno-math-errno -ffp-contract=off "
    "-fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-asynchronous-unwind-tables "
    "-fno-stack-protector -fstack-clash-protection -U_FORTIFY_SOURCE -fsanitize=alignment "
    "-fno-sanitize-recover=alignment";
// -fwhole-program spares compiling the kernels that are not entries.
constexpr std::string_view gcc_flags =
    "-fwhole-program -fno-tree-vectorize -fno-schedule-insns2 -fno-extern-tls-init -fmax-errors=10 "
    "-ftrack-macro-expansion=0 -Wno-psabi";
constexpr std::string_view clang_flags = "-Wno-c++11-narrowing -ferror-limit=10";
constexpr std::string_view guard_flags = "-fsanitize=bounds -fsanitize-undefined-trap-on-error";
constexpr std::string_view link_flags =
    "-shared -s -nodefaultlibs -Wl,--gc-sections,-z,defs,-z,noexecstack,--as-needed "
    "kernels.o shared.s -o kernels.so";

Words& append(Words& words, std::string_view spaced) {
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// $CXX is a program, or one with arguments: `ccache g++`.
Words compiler_command() {
  const std::string named = environment("CXX").value_or("c++");
  std::error_code ignored;
  Words words;
  if (std::filesystem::exists(named, ignored) || append(words, named).empty()) words = {named};
  if (words[0].find('/') != std::string::npos) words[0] = std::filesystem::absolute(words[0]);
  return words;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

/// The lines that name entries and symbols stand in files called `<kernel 'blur'>`.
std::optional<std::string> missing_name(std::string_view log, const Program& program) {
  constexpr std::string_view mark = ": error: ";
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t error = line.find(mark);
    if (error == std::string_view::npos) continue;
    if (!line.starts_with("<kernel '") && !line.starts_with("<symbol '")) break;
    return missing_name_log(program.main, line.substr(1, line.find("'>:")),
                            line.substr(error + mark.size()));
  }
  return std::nullopt;
}

/// GCC and Clang both quote the line at fault beneath each error.
std::string hint(std::string_view log, const Program& program) {
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].find(": error: ") == std::string_view::npos) continue;
    const std::string file(lines[i].substr(0, lines[i].find(':')));
    if (std::string found = macro_hint(file, lines[i + 1], program); !found.empty()) return found;
  }
  return "";
}

/// Leaves the user's own files in the log, and puts first what only a GPU can do.
Compilation failure(std::string log, const Path& work) {
  if (has_any(log, {"No space left on device", "File size limit exceeded", "File too large",
                    "Disk quota exceeded"})) {
    throw Error(fmt::format("{}: no room to compile in: {}", work.string(), trim(log)));
  }
  const std::string prefix = work.string() + "/include/../";
  for (std::size_t at = 0; (at = log.find(prefix, at)) != std::string::npos;) {
    log.erase(at, prefix.size());
  }
  std::string kept;
  if (has_any(log, {"Assembler messages", "'asm'", "in asm", "<inline asm>", "asm string"})) {
    kept = "error: " + needs_gpu("inline PTX") + "\n";
  }
  for (const std::string_view line : split(trim(log), '\n')) {
    if (!has_any(line, {"from <stdin>:", "compilation terminated"})) (kept += line) += '\n';
  }
  // The last two are how GCC and Clang say that a program of theirs was killed.
  const bool killed = has_any(log, {"crashed: Killed", "Killed signal", "command: Killed"});
  return {nullptr, kept, killed};
}

/// Assembly that puts every `extern __shared__` array at one address, after the static ones.
std::string dynamic_shared_memory(const ObjectFile& object) {
  std::string text = ".section .tbss.varitune_dynamic, \"awT\", %nobits\n.balign 1024\n";
  for (const std::string& name : object.dynamic_shared_names()) {
    text += fmt::format(".globl {0}\n.hidden {0}\n{0}:\n", name);
  }
  return text +
         fmt::format(".zero {}\n", DeviceInfo().max_shared_bytes + varitune_host::guard_bytes);
}

std::string export_facts(const std::string& kernel, const varitune_host::KernelFacts& facts) {
  return fmt::format(
      ".section .rodata\n.balign 8\n.globl {0}_facts\n{0}_facts: .quad {1}, {2}, {3}\n", kernel,
      facts.static_shared_bytes, facts.uses_shared, facts.launch_bound);
}

class HostCompiler : public Compiler {
 public:
  explicit HostCompiler(bool guards) : command_(compiler_command()) {
    if (guards) append(command_, guard_flags);
    Words ask = command_;
    const CompileFolder work;
    const auto answer = work.run(append(ask, "--version"), work.path());
    if (!answer.succeeded) {
      throw Error(fmt::format(
          "`{}` failed: {}. The host device needs a C++ compiler: install g++, or name one in CXX",
          join(ask, " "), trim(answer.output)));
    }
    version_ = answer.output.substr(0, answer.output.find('\n'));
    is_clang_ = has_any(version_, {"clang"});
  }

  std::string name() const override {
    std::string number;
    for (const std::string_view word : split(version_, ' ')) {
      const bool numeric = word.find_first_of("0123456789") == 0 && has_any(word, {"."});
      if (numeric && !has_any(word, {")"}) && number.empty()) number = word;
    }
    return (is_clang_ ? "clang++ " : "g++ ") + number;
  }

  std::string identity() const override {
    Hash hash;
    hash.add(version_).add(join(command_, " ")).add(version());
    hash.add(common_flags).add(gcc_flags).add(clang_flags).add(link_flags);
    for (const EmbeddedFile& file : host_builtins()) hash.add(file.content);
    utsname system{};
    uname(&system);
    return fmt::format("host {} {} {}", system.machine, name(), hash.hex());
  }

  Compilation compile(const Program& program, CompileMode) override {
    const CompileFolder work;
    const TranslationUnit unit = write_translation_unit(program, work.path());
    Words command = command_;
    append(append(command, common_flags), is_clang_ ? clang_flags : gcc_flags);
    command.insert(command.end(), unit.flags.begin(), unit.flags.end());
    append(command, "-x c++ -c - -o").push_back(work.path() / "kernels.o");
    const auto compiled = work.run(command, unit.folder, unit.text);
    if (!compiled.succeeded) {
      const std::string& log = compiled.output;
      return failure(
          missing_name(log, program).value_or(std::string(trim(log)) + hint(log, program)),
          work.path());
    }
    return link(program, work);
  }

 private:
  Compilation link(const Program& program, const CompileFolder& work) const {
    const std::string compiled = read_file(work.path() / "kernels.o");
    const ObjectFile object(compiled);
    auto binary = std::make_shared<Binary>();
    if (has_any(compiled, {atomic_sum_mark})) binary->lowered[atomic_sum_mark] = "";
    std::string assembly = dynamic_shared_memory(object);
    for (std::size_t i = 0; i < program.entries.size(); ++i) {
      const varitune_host::KernelFacts facts = object.facts(kernel_export(i));
      if (facts.static_shared_bytes > most_static_shared_bytes) {
        return {nullptr, fmt::format("{}: error: {} uses too much static shared memory ({} bytes, "
                                     "of at most {})\n",
                                     program.main, program.entries[i], facts.static_shared_bytes,
                                     most_static_shared_bytes)};
      }
      assembly += export_facts(kernel_export(i), facts);
      // Linking strips the symbol, so its name goes in as text.
      assembly += fmt::format(".asciz \"{}\"\n", types_symbol(compiled, i));
      binary->lowered[program.entries[i]] = kernel_export(i);
    }
    for (std::size_t i = 0; i < program.symbols.size(); ++i) {
      binary->lowered[program.symbols[i]] = variable_export(i);
    }
    write_file(work.path() / "shared.s", assembly);

    Words command = command_;
    append(append(command, link_flags), object.needs_cxx_library() ? "-lstdc++" : "");
    const auto linked = work.run(append(command, "-lm -lc -lgcc"), work.path());
    if (!linked.succeeded) return failure(linked.output, work.path());
    binary->image = read_file(work.path() / "kernels.so");
    return {binary, ""};
  }

  Words command_;
  std::string version_;  // the first line of --version
  bool is_clang_ = false;
};

}  // namespace
}  // namespace host

std::unique_ptr<Compiler> make_host_compiler(bool guards) {
  return std::make_unique<host::HostCompiler>(guards);
}

}  // namespace varitune
