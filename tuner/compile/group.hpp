// Several variants as one translation unit, so that their headers are parsed once.
#pragma once

#include <optional>

#include "compile/enclosure.hpp"
#include "compile/nvrtc.hpp"
#include "compile/toolkit.hpp"

namespace varitune {

/// A program as one part of a unit.
struct GroupMember {
  std::string key;         // equal for those that can share a unit
  nvrtc::Request request;  // whose source is just the preamble
  Enclosure enclosure;     // with the variant's macros defined at its start
};

/// Nothing where the program has no slow headers, or cannot safely share a unit.
std::optional<GroupMember> as_group_member(const Program& program, int arch,
                                           const Toolkit& toolkit);

/// The unit of members that have one key. It fails to compile where one of them takes a name that
/// the headers have.
nvrtc::Request group_request(std::span<const GroupMember> members);

/// The part of a unit's binary that is the member's at `index`: the whole image, and its own names.
Binary member_binary(const Binary& whole, const GroupMember& member, std::size_t index);

}  // namespace varitune
