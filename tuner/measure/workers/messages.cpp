#include "measure/workers/messages.hpp"

#include "core/store/serialise.hpp"

namespace varitune {

std::string encode(const Json& message) {
  std::string bytes;
  Json::to_cbor(message, bytes);
  return bytes;
}

Json decode(std::string_view bytes) { return Json::from_cbor(bytes); }

namespace buffer_kernel {
VARITUNE_WIRE(Variation, kind, seed, low, high, every)
}  // namespace buffer_kernel

VARITUNE_WIRE(CaseRequest, hard_case, variants, blind, guarded)
VARITUNE_WIRE(CaseResult, soundness, has_teeth, failed, outcome, checksum, bits)
VARITUNE_WIRE(Change, position, variation, copied)
VARITUNE_WIRE(Examinees, finalists, scheduled, stand_in)
VARITUNE_WIRE(HardCase, changes, scalars, seeks_bias, fence, schedule, in_place)
VARITUNE_WIRE(Capability, device, compiler, width)
VARITUNE_WIRE(CompiledVariant, configuration, binary)
VARITUNE_WIRE(Final, finalists, sanitize, seek_hazards, upcoming)
VARITUNE_WIRE(FinalRound, outcomes, copy_gb_per_s, warnings, blind, sanitizer, sanitized, refusal,
              needs)
VARITUNE_WIRE(Probe, task, variants, pointers)
VARITUNE_WIRE(RightPart, position, offset, shape, right)
VARITUNE_WIRE(Screened, id, outcome, code, notices, warnings)
VARITUNE_WIRE(Screening, id, configuration, best_us, compile_limit_s)

void to_json(Json& json, const Task& value) {
  json = Json::array({value.problem, value.optional, value.with_nvcc});
}

void from_json(const Json& json, Task& value) {
  value = {json.at(0).get<Problem>(), json.at(1).get<bool>(), json.at(2).get<bool>()};
}

Json pack_current_error() {
  const auto packed = [](const char* kind, const std::exception& error) {
    return Json{{"error", kind}, {"message", error.what()}};
  };
  try {
    throw;
  } catch (const InputError& error) {
    return packed("input", error);
  } catch (const NoDeviceError& error) {
    return packed("no_device", error);
  } catch (const WatchdogTimeout& error) {
    return packed("watchdog", error);
  } catch (const HardwareFault& error) {
    return packed("hardware", error);
  } catch (const DeviceFault& error) {
    return packed("fault", error);
  } catch (const TooSlowForHost& error) {
    return packed("too_slow", error);
  } catch (const NeedsNvcc& error) {
    return packed("needs_nvcc", error);
  } catch (const PartlyWritten& error) {
    return {{"error", "partly_written"}, {"message", error.what()}, {"output", error.output}};
  } catch (const std::bad_alloc&) {
    return packed("other", Error("the problem needs more memory than the machine has to spare"));
  } catch (const std::exception& error) {
    return packed("other", error);
  }
}

void throw_if_error(const Json& message) {
  if (!message.contains("error")) return;
  const Json& kind = message["error"];
  const auto text = message.at("message").get<std::string>();
  if (kind == "input") throw InputError(text);
  if (kind == "no_device") throw NoDeviceError(text);
  if (kind == "watchdog") throw WatchdogTimeout(text);
  if (kind == "hardware") throw HardwareFault(text);
  if (kind == "fault") throw DeviceFault(text);
  if (kind == "too_slow") throw TooSlowForHost(text);
  if (kind == "needs_nvcc") throw NeedsNvcc(text);
  if (kind == "partly_written") throw PartlyWritten(text, message.at("output"));
  throw Error(text);
}

}  // namespace varitune
