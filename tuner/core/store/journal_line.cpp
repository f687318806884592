#include "core/store/journal_line.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/store/serialise.hpp"

namespace varitune {
namespace {

/// Keeps the start, where a compiler puts the cause, and the end, where it sums up.
std::string bounded(std::string message) {
  constexpr std::size_t most = 4096, head = 3400, tail = 600;
  if (message.size() <= most) return message;
  const auto character_start = [&](std::size_t at) {
    for (int back = 0; back < 3 && (message[at] & 0xC0) == 0x80; ++back) --at;
    return at;
  };
  const std::size_t from = character_start(head), to = character_start(message.size() - tail);
  return message.replace(from, to - from, fmt::format("\n[{} bytes left out]\n", to - from));
}

template <typename T>
T& made(std::optional<T>& part) {
  return part ? *part : part.emplace();
}

// Each `take` stores a value in a field, or says that it does not fit.

bool take(Value& value, std::string& field) {
  if (value.is_string()) field = value.as_string();
  return value.is_string();
}

bool take(Value& value, bool& field) {
  field = value.as_bool();
  return value.is_bool();
}

bool take(Value& value, double& field) {
  if (value.is_string() || value.is_bool()) return false;
  field = value.as_double();
  return field >= 0;
}

template <std::integral T>
bool take(Value& value, T& field) {
  if (!value.is_integer() || value < 0 || Value(std::numeric_limits<T>::max()) < value) {
    return false;
  }
  field = static_cast<T>(value.as_uint());
  return true;
}

/// Fills a trial straight from the parser's events, several times faster than through a document.
class LineReader {
 public:
  ParsedLine finish(bool well_formed) {
    const bool timed = trial_.outcome.status != Status::ok || has_time_;
    if (!well_formed || !sound_ || format_ == 0 || !has_status_ || !has_parameters_ || !timed) {
      return {format_, std::nullopt};
    }
    for (const auto& [name, value] : measurements_) {
      if (!value.is_string()) trial_.outcome.measurements[name] = value.as_double();
    }
    // The release that wrote no `check` also blamed variants for the machine's own faults.
    trial_.outcome.retry |= trial_.outcome.status == Status::fault && trial_.check.empty();
    return {format_, std::move(trial_)};
  }

  bool null() { return values_ == nullptr || damaged(); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(std::int64_t value) { return scalar(value); }
  bool number_unsigned(std::uint64_t value) { return scalar(value); }
  bool number_float(double value, const std::string& /*text*/) { return scalar(value); }
  bool string(std::string& value) { return scalar(std::string_view(value)); }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }

  bool key(std::string& name) {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t size) {
    Values* named = key_ == "problem"        ? &trial_.problem
                    : key_ == "parameters"   ? &trial_.parameters
                    : key_ == "measurements" ? &measurements_
                                             : nullptr;
    if (depth_ != 1 || named == nullptr) return start_array(size);
    has_parameters_ |= key_ == "parameters";
    values_ = named;
    values_->reserve(key_ == "problem" ? 3 : 8);
    ++depth_;
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    ++depth_;
    return values_ == nullptr || damaged();
  }
  bool end_object() { return end_array(); }
  bool end_array() {
    if (--depth_ == 1) values_ = nullptr;
    return true;
  }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

 private:
  /// Parsing goes on, because a later `format` may show that the line is newer and not damaged.
  bool damaged() {
    sound_ = false;
    return true;
  }

  bool scalar(Value value) {
    if (values_ != nullptr)
      values_->set(key_, std::move(value));
    else if (depth_ == 1 && !field(key_, value))
      return damaged();
    return true;
  }

  // Inlined, comparing a key with a literal is mostly comparing their lengths.
  [[gnu::flatten]] bool field(std::string_view key, Value& value) {
    Outcome& outcome = trial_.outcome;
    if (key == "format") return take(value, format_);
    if (key == "status") return status(value);
    if (key == "time_us") return has_time_ = take(value, made(outcome.timing).time_us);
    if (key == "spread_us") return take(value, made(outcome.timing).spread_us);
    if (key == "samples") return take(value, made(outcome.timing).samples);
    if (key == "batch") return take(value, made(outcome.timing).batch);
    if (key == "cold") return take(value, made(outcome.timing).cold);
    if (key == "validated") return take(value, outcome.validated);
    if (key == "registers") return take(value, made(outcome.resources).registers);
    if (key == "shared_bytes") return take(value, made(outcome.resources).shared_bytes);
    if (key == "local_bytes") return take(value, made(outcome.resources).local_bytes);
    if (key == "threads") return take(value, made(outcome.resources).threads);
    if (key == "occupancy") return take(value, made(outcome.resources).occupancy);
    if (key == "message") return take(value, outcome.message);
    if (key == "retry") return take(value, outcome.retry);
    if (key == "seconds") return take(value, trial_.seconds);
    if (key == "timeout_s") return take(value, trial_.timeout_s);
    if (key == "finished") return take(value, trial_.finished);
    if (key == "context") return take(value, trial_.context);
    if (key == "fingerprint") return take(value, trial_.fingerprint);
    if (key == "check") return take(value, trial_.check);
    if (key == "sustained_s") return take(value, made(outcome.timing).sustained_s);
    return key != "problem" && key != "parameters";
  }

  bool status(const Value& value) {
    const auto status = parse_status(value.text());
    if (status) trial_.outcome.status = *status;
    return has_status_ = status.has_value();
  }

  Trial trial_;
  Values measurements_;
  std::uint64_t format_ = 0;
  std::string key_;
  Values* values_ = nullptr;  // the object being read, if it is one of named values
  int depth_ = 0;
  bool sound_ = true, has_status_ = false, has_parameters_ = false, has_time_ = false;
};

}  // namespace

std::string format_line(const Trial& trial) {
  Outcome outcome = trial.outcome;
  outcome.message = bounded(std::move(outcome.message));
  std::erase_if(outcome.measurements, [](const auto& each) { return !std::isfinite(each.second); });
  if (outcome.timing) outcome.timing = rounded(*outcome.timing);
  if (outcome.resources) outcome.resources = rounded(*outcome.resources);

  Json line = Json::object();
  line["format"] = journal_format;
  line["problem"] = trial.problem;
  line["parameters"] = trial.parameters;
  line.update(Json(outcome));
  if (trial.seconds > 0) line["seconds"] = rounded(trial.seconds, 3);
  if (trial.timeout_s > 0) line["timeout_s"] = trial.timeout_s;
  if (trial.finished > 0) line["finished"] = trial.finished;
  if (!trial.context.empty()) line["context"] = trial.context;
  if (!trial.fingerprint.empty()) line["fingerprint"] = trial.fingerprint;
  if (!trial.check.empty()) line["check"] = trial.check;
  return dump(line);
}

ParsedLine parse_line(std::string_view line) {
  LineReader reader;
  // The parser takes a zero byte for the end, which would hide whatever follows it.
  const bool well_formed = line.find('\0') == std::string_view::npos &&
                           Json::sax_parse(line.data(), line.data() + line.size(), &reader);
  return reader.finish(well_formed);
}

}  // namespace varitune
