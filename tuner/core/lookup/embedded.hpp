// What varitune_embed compiles into an application. It is one JSON document:
//   {"format": 1, "bundle": the space and its sources, "winners": [each file's text],
//    "precompiled": [{"arch", "program", "lowered", "bytes"}]}
// A zero byte follows it, and then each cubin.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <varitune/lookup.hpp>

#include "core/store/winners.hpp"
#include "core/variant/bundle.hpp"

namespace varitune {

/// A cubin that was compiled when the application was built.
struct Precompiled {
  int arch = 0;
  std::string program;  // see Program::hash
  std::map<std::string, std::string> lowered;
  std::string_view image;
};

/// The content of an Embedded. It leaves out the results of `host`. A damaged file is an
/// InputError.
std::string pack(const Bundle& bundle, std::span<const Path> winner_files,
                 std::span<const Precompiled> precompiled = {});

struct Unpacked {
  Bundle bundle;
  std::vector<Winners> winners;
  std::vector<Precompiled> precompiled;  // their images lie in the Embedded
};

/// Throws InputError where the content is not what `pack` of this version gives.
Unpacked unpack(Embedded embedded);

}  // namespace varitune
