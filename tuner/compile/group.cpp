#include "compile/group.hpp"

#include <fmt/core.h>

#include "compile/nvrtc_options.hpp"
#include "compile/unit.hpp"
#include "support/hash.hpp"
#include "variant/macros.hpp"

namespace varitune {
namespace {

std::string namespace_of(std::size_t index) { return fmt::format("varitune_variant_{}", index); }

std::string qualified(const std::string& entry, std::size_t index) {
  return namespace_of(index) + "::" + entry;
}

/// Text that compiles only where the headers know none of the members' names.
std::string claim_names(std::span<const GroupMember> members) {
  std::set<std::string> declared;
  std::set<std::string> all;
  for (const GroupMember& member : members) {
    declared.insert(member.enclosure.declared.begin(), member.enclosure.declared.end());
    all.insert(member.enclosure.macros.begin(), member.enclosure.macros.end());
  }
  all.insert(declared.begin(), declared.end());
  std::string text;
  for (const std::string& name : all) text += fmt::format("#ifdef {}\n#error\n#endif\n", name);
  for (const std::string& name : declared) text += fmt::format("namespace {} {{}}\n", name);
  return text;
}

}  // namespace

std::optional<GroupMember> as_group_member(const Program& program, int arch,
                                           const Toolkit& toolkit) {
  NvrtcOptions options = nvrtc_options(program.options, arch, toolkit);
  Program whole = program;
  whole.macros.insert(whole.macros.begin(), options.macros.begin(), options.macros.end());
  std::optional<Enclosure> enclosure = enclose(whole);
  if (!enclosure) return std::nullopt;
  TranslationUnit unit = assemble(whole, {}, toolkit);
  if (!unit.preamble_is_slow) return std::nullopt;
  for (const std::string& header : enclosure->includes) {
    if (unit.preamble.find('<' + header + '>') == std::string::npos) return std::nullopt;
  }

  std::string head;
  for (const Program::Macro& macro : whole.macros) {
    if (configures_toolkit(macro.name)) continue;  // it is in the preamble
    head += fmt::format("#define {} {}\n", macro.name, macro.value);
    enclosure->macros.insert(macro.name.substr(0, macro.name.find('(')));
  }
  enclosure->text.insert(0, head + first_line(program.main));

  Hash key;
  key.add(unit.preamble).add(program.sources->at(program.main));
  for (const std::string& flag : options.flags) key.add(flag);
  return GroupMember{key.hex(),
                     {unit.file, unit.preamble, std::move(unit.headers), std::move(options.flags),
                      program.entries},
                     std::move(*enclosure)};
}

nvrtc::Request group_request(std::span<const GroupMember> members) {
  nvrtc::Request request = members.front().request;
  request.source += "#pragma nv_hdrstop\n" + claim_names(members);
  request.names.clear();
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Enclosure& enclosure = members[i].enclosure;
    request.source += fmt::format("namespace {} {{\n{}\n\n", namespace_of(i), enclosure.text);
    for (const std::string& macro : enclosure.macros) request.source += "#undef " + macro + '\n';
    request.source += "}\n";
    for (const std::string& entry : members[i].request.names)
      request.names.push_back(qualified(entry, i));
  }
  return request;
}

Binary member_binary(const Binary& whole, const GroupMember& member, std::size_t index) {
  Binary binary{.image = whole.image, .alone = false};
  for (const std::string& entry : member.request.names)
    binary.lowered[entry] = whole.lowered.at(qualified(entry, index));
  return binary;
}

}  // namespace varitune
