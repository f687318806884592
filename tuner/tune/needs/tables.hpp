// A table is a caller's large input that indices read, and whose extent no kernel is told. So a
// check at other sizes may cut it down, and need not make the whole of it anew.
#pragma once

#include "core/variant/instance.hpp"

namespace varitune {

/// The sizes that are just the extents of tables, each with one that has room for all indices.
std::map<std::string, std::int64_t> find_tables(const Instance& tuned);

}  // namespace varitune
