// What crosses between processes and between nodes. Both ends are of one build, so unlike the
// stored formats it may change freely.
#pragma once

#include <exception>

#include "workers/executor.hpp"

namespace varitune {

std::string encode(const Json& message);
Json decode(std::string_view bytes);

void to_json(Json& json, const FinalRound& round);
void from_json(const Json& json, FinalRound& round);
void to_json(Json& json, const Capability& capability);
void from_json(const Json& json, Capability& capability);

Json pack(const Order& order);
Order unpack_order(const Json& json);
Json pack(const Event& event);
Event unpack_event(const Json& json);

/// The exception being handled, as a message.
Json pack_current_error();
/// Where the message is an error, throws it with the type that it had.
void throw_if_error(const Json& message);

}  // namespace varitune
