// What varitune_embed compiles into an application. It is one JSON document:
//   {"format": 1, "bundle": the space and its sources, "winners": [each file's text]}
#pragma once

#include <span>
#include <string>
#include <vector>

#include <varitune/lookup.hpp>

#include "store/winners.hpp"
#include "variant/bundle.hpp"

namespace varitune {

/// The content of an Embedded. It leaves out the results of `host`. A damaged file is an
/// InputError.
std::string pack(const Bundle& bundle, std::span<const Path> winner_files);

struct Unpacked {
  Bundle bundle;
  std::vector<Winners> winners;
};

/// Throws InputError where the content is not what `pack` of this version gives.
Unpacked unpack(Embedded embedded);

}  // namespace varitune
