// What crosses between processes and between nodes. Both ends are of one build, so unlike the
// stored formats it may change freely.
#pragma once

#include <exception>

#include "core/support/wire.hpp"
#include "measure/trial/hard_case.hpp"
#include "measure/trial/piecewise_round.hpp"
#include "measure/workers/executor.hpp"

namespace varitune {

std::string encode(const Json& message);
Json decode(std::string_view bytes);

#define VARITUNE_DECLARE(Type)                 \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value); /* NOLINT(bugprone-macro-parentheses) */
VARITUNE_DECLARE(Capability)
VARITUNE_DECLARE(CaseRequest)
VARITUNE_DECLARE(CaseResult)
VARITUNE_DECLARE(Change)
VARITUNE_DECLARE(CompiledVariant)
VARITUNE_DECLARE(Examinees)
VARITUNE_DECLARE(Final)
VARITUNE_DECLARE(FinalRound)
VARITUNE_DECLARE(HardCase)
VARITUNE_DECLARE(Probe)
VARITUNE_DECLARE(RightPart)
VARITUNE_DECLARE(Screened)
VARITUNE_DECLARE(Screening)
VARITUNE_DECLARE(Task)
#undef VARITUNE_DECLARE

/// The exception being handled, as a message.
Json pack_current_error();
/// Where the message is an error, throws it with the type that it had.
void throw_if_error(const Json& message);

}  // namespace varitune
