#include "measure/profile/line_table.hpp"

#include "launch/compile/elf.hpp"

namespace varitune {
namespace {

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t position() const { return at_; }
  void seek(std::uint64_t at) { at_ = at; }

  template <typename T = std::uint8_t>
  T take() {
    at_ += sizeof(T);
    return elf::read<T>(bytes_, at_ - sizeof(T));
  }

  std::string_view text() {
    const std::string_view found = elf::name_at(bytes_, at_);
    at_ += found.size() + 1;
    return found;
  }

  /// LEB128. A negative number comes back modulo 2^64.
  std::uint64_t number(bool is_signed = false) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      const std::uint64_t byte = take();
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80)
        return is_signed && (byte & 0x40) != 0 ? value | ~0ULL << (shift + 7) : value;
    }
    throw Error("the cubin's line table has a number that is too long");
  }

 private:
  std::string_view bytes_;
  std::uint64_t at_ = 0;
};

/// The function that each address in a section stands for, by the address's position.
std::map<std::uint64_t, std::string> relocated_names(std::string_view cubin,
                                                     const std::string& section) {
  const std::vector<elf::Symbol> symbols = elf::symbols(cubin);
  std::map<std::uint64_t, std::string> found;
  for (const auto& [prefix, size] :
       {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
    const std::string_view entries = elf::section(cubin, prefix + section);
    for (std::size_t at = 0; at < entries.size(); at += size) {
      const auto entry = elf::read<Elf64_Rel>(entries, at);
      if (const std::size_t used = ELF64_R_SYM(entry.r_info); used < symbols.size())
        found[entry.r_offset] = symbols[used].name;
    }
  }
  return found;
}

/// The header of DWARF 2, which is what ptxas writes.
struct LineHeader {
  explicit LineHeader(ByteReader& in) {
    end = in.take<std::uint32_t>();
    end += in.position();
    if (in.take<std::uint16_t>() > 3)
      throw Error("the cubin's line table is of an unknown version");
    std::uint64_t program = in.take<std::uint32_t>();
    program += in.position();
    unit = in.take();
    in.take();
    line_base = in.take<std::int8_t>();  // NOLINT(bugprone-signed-char-misuse): it is a number
    line_range = in.take();
    first_special = in.take();
    if (line_range == 0) throw Error("the cubin's line table has no range");
    while (std::ssize(operands) < first_special) operands.push_back(in.take());

    std::vector<std::string> folders{""};
    for (std::string_view name; !(name = in.text()).empty();) {
      folders.push_back(std::string(name) + '/');
    }
    for (std::string_view name; !(name = in.text()).empty();) {
      const std::uint64_t folder = in.number();
      files.push_back((folder < folders.size() ? folders[folder] : "") + std::string(name));
      in.number();  // its time
      in.number();  // its size
    }
    in.seek(program);
  }

  std::uint64_t end, unit;
  int line_base, line_range, first_special;
  std::vector<int> operands{0};  // by opcode
  std::vector<std::string> files{""};
};

enum LineOpcode { extended, emit, add_offset, add_line, set_file, add_most = 8, add_fixed };
enum ExtendedOpcode { end_sequence = 1, set_address = 2, nvidia_inlined_call = 0x90 };

}  // namespace

std::map<std::string, std::vector<LineRow>> read_line_table(std::string_view cubin,
                                                            const std::string& section) {
  const std::string_view bytes = elf::section(cubin, section);
  std::map<std::uint64_t, std::string> names = relocated_names(cubin, section);
  std::map<std::string, std::vector<LineRow>> table;
  for (ByteReader in(bytes); in.position() < bytes.size();) {
    const LineHeader header(in);
    struct State {
      std::string function;
      std::uint64_t offset = 0, file = 1, line = 1, caller = 0;
    } state;
    const auto add_row = [&] {
      table[state.function].push_back(
          {state.offset, state.file < header.files.size() ? header.files[state.file] : "",
           static_cast<int>(state.line), state.caller});
    };
    while (in.position() < header.end) {
      const int opcode = in.take();
      if (const int special = opcode - header.first_special; special >= 0) {
        state.offset += special / header.line_range * header.unit;
        state.line += header.line_base + special % header.line_range;
        add_row();
        continue;
      }
      switch (opcode) {
        case extended: {
          std::uint64_t next = in.number();
          next += in.position();
          const int which = in.take();
          if (which == end_sequence) state = {};
          if (which == set_address) state.function = names[in.position()];
          if (which == nvidia_inlined_call) state.caller = in.number();
          in.seek(next);
          break;
        }
        case emit: add_row(); break;
        case add_offset: state.offset += in.number() * header.unit; break;
        case add_line: state.line += in.number(true); break;
        case set_file: state.file = in.number(); break;
        case add_most:
          state.offset += (255 - header.first_special) / header.line_range * header.unit;
          break;
        case add_fixed: state.offset += in.take<std::uint16_t>(); break;
        default:
          for (int left = header.operands[opcode]; left > 0; --left) in.number();
      }
    }
  }
  return table;
}

}  // namespace varitune
