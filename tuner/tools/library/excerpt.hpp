// A worker holds several copies of each array, for which a program with large ones has neither the
// memory nor the time. So the search and the hard cases get an excerpt: the start of each array,
// with one size cut down. The finalists then meet on the whole arrays, as lent_round.hpp describes.
#pragma once

#include "core/variant/instance.hpp"
#include "launch/device/device.hpp"

namespace varitune {

/// Where a program's inputs lie on the device, by name.
using LentArrays = std::map<std::string, Address>;

/// Whether some input may hold indices.
bool reads_integers(const Instance& instance);

/// Whether its buffers are large enough to be worth cutting.
bool wants_excerpt(const Instance& whole);

/// Nothing where no cut leaves the work much as it was, or where an
/// output cannot be compared piece by piece.
std::optional<Problem> excerpt_of(const Instance& whole);

/// Copies the inputs of the excerpt. Throws Error where they would not be like the whole ones.
GivenData::Contents read_excerpt(Device& device, const Instance& whole, const LentArrays& lent,
                                 const Problem& excerpt);

}  // namespace varitune
