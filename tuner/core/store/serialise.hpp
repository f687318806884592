// Measurements as JSON, with every digit. A field that has its default is left out.
#pragma once

#include <varitune/outcome.hpp>

#include "core/support/json.hpp"

namespace varitune {

struct Finalist;

void to_json(Json& json, const Timing& timing);
void to_json(Json& json, const Resources& resources);
void to_json(Json& json, const BlindSpot& spot);
void to_json(Json& json, const Rival& rival);
/// These two are flat: the keys of their Timing and Resources stand beside their own.
void to_json(Json& json, const Outcome& outcome);
void to_json(Json& json, const Finalist& finalist);

void from_json(const Json& json, Timing& timing);
void from_json(const Json& json, Resources& resources);
void from_json(const Json& json, BlindSpot& spot);
void from_json(const Json& json, Rival& rival);
void from_json(const Json& json, Outcome& outcome);
void from_json(const Json& json, Finalist& finalist);

/// Throws Json::exception, or InputError where it is nested too deeply.
Json parse_stored(std::string_view text);

std::optional<Status> parse_status(std::string_view name);

/// To so many significant digits.
double rounded(double number, int digits);
/// As stored files keep them.
Timing rounded(Timing timing);
Resources rounded(Resources resources);

/// Throws the InputError that refuses a file whose format is above `known`.
void refuse_newer(std::string_view place, std::uint64_t format, std::uint64_t known);

}  // namespace varitune
