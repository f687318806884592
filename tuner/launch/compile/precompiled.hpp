// Parsing the toolkit's headers takes several times as long as compiling a kernel, so it is done
// once. A precompiled header holds addresses, and is of use only in the process that made it.
#pragma once

#include <list>

#include "launch/compile/nvrtc.hpp"

namespace varitune {

class PrecompiledHeaders {
 public:
  /// Compiles a request whose source starts with `preamble` and `#pragma nv_hdrstop`. Where the
  /// preamble cannot be precompiled, it compiles the request as it is.
  nvrtc::Result compile(const nvrtc::Request& request, const std::string& preamble);

 private:
  struct Entry {
    std::string key;
    Descriptor file;  // unlinked, so it ends with the process; none where it could not be made
  };

  std::list<Entry> entries_;  // the latest used first
};

}  // namespace varitune
