#include "xla_handler.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <shared_mutex>

#include "launch/runtime/context.hpp"
#include "tools/arrays/array_kernel.hpp"
#include "tools/arrays/streams.hpp"
#include "xla_abi.hpp"

namespace varitune::python {
namespace {

struct Offered {
  ArrayKernel* kernel;
  bool tunes;
};

struct OfferedKernels {
  std::shared_mutex mutex;
  std::map<std::string, Offered, std::less<>> by_key;

  static OfferedKernels& get() {
    static auto& all = *new OfferedKernels;  // XLA's threads may outlast the statics
    return all;
  }
};

Offered find_offered(std::string_view key) {
  OfferedKernels& all = OfferedKernels::get();
  const std::shared_lock lock(all.mutex);
  const auto found = all.by_key.find(key);
  if (found != all.by_key.end()) return found->second;
  throw InputError(fmt::format(
      "the program launches '{}', and this process has not called that kernel with JAX's arrays",
      key.substr(0, key.find(':'))));
}

/// By XLA's number for it.
std::optional<ElementType> element_type(int dtype) {
  using enum NumberKind;
  if (dtype >= 2 && dtype <= 5) return ElementType{signed_integer, 1U << (dtype - 2)};
  if (dtype >= 6 && dtype <= 9) return ElementType{unsigned_integer, 1U << (dtype - 6)};
  if (dtype >= 10 && dtype <= 12) return ElementType{ieee, 2U << (dtype - 10)};
  switch (dtype) {
    case 1: return ElementType{boolean, 1};
    case 15: return ElementType{ieee, 4, 2};
    case 16: return ElementType{bfloat, 2};
    case 18: return ElementType{ieee, 8, 2};
    case 19: return ElementType{e5m2, 1};
    case 20: return ElementType{e4m3, 1};
    default: return std::nullopt;
  }
}

std::string_view take_word(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

/// A letter for its kind, and then its 64 bits in decimal.
Value read_constant(std::string_view word) {
  std::uint64_t bits = 0;
  if (word.empty() ||
      std::from_chars(word.data() + 1, word.data() + word.size(), bits).ec != std::errc{})
    throw InputError("the program holds a call that is not Varitune's");
  switch (word.front()) {
    case 'b': return bits != 0;
    case 'i': return static_cast<std::int64_t>(bits);
    case 'f': return std::bit_cast<double>(bits);
    default: return bits;
  }
}

/// One launch. Its attribute `layout` has a word for each of the kernel's arguments: "in" or "out"
/// for the next operand or result, "read" for a number in the next operand, "none", or constants.
class XlaCall {
 public:
  XlaCall(const xla::Frame& frame, int device, Stream stream)
      : frame_(frame), device_(device), stream_(stream) {}

  void launch() {
    const auto [kernel, tunes] = find_offered(attribute("kernel"));
    Call call{.has_values = false};
    if (const std::string_view problem = attribute("problem"); !problem.empty())
      call.problem = Values::parse(problem);
    std::string_view layout = attribute("layout");
    for (std::size_t slot = 0; slot < kernel->form().slots.size(); ++slot)
      call.given.push_back(read(take_word(layout, ' '), kernel->form(), slot));
    std::shared_ptr<const BoundLaunch> bound = kernel->find(call);
    // A search would call the reference, and JAX cannot be entered from within its own program.
    const Autotuning no_search{.may_search = false};
    if (!bound) bound = kernel->bind(call, tunes ? &no_search : nullptr);
    bound->launch(call, stream_, nullptr);
  }

 private:
  std::string_view attribute(std::string_view name) const {
    const xla::Attributes& all = frame_.attributes;
    for (std::int64_t i = 0; i < all.count; ++i) {
      if (std::string_view(all.names[i]->start, all.names[i]->size) != name ||
          all.kinds[i] != xla::text_attribute)
        continue;
      const auto* text = static_cast<const xla::Text*>(all.each[i]);
      return {text->start, text->size};
    }
    return {};
  }

  Given read(std::string_view word, const CallForm& form, std::size_t slot) {
    if (word == "none") return {};
    if (word != "in" && word != "out" && word != "read") {
      std::vector<Value> lanes{read_constant(take_word(word, ','))};
      while (!word.empty()) lanes.push_back(read_constant(take_word(word, ',')));
      return lanes.size() == 1 ? Given(lanes[0]) : Given(lanes);
    }
    const xla::Buffers& buffers = word == "out" ? frame_.results : frame_.operands;
    std::int64_t& taken = word == "out" ? results_ : operands_;
    if (taken == buffers.count) form.refuse(slot, "is missing from the program");
    const xla::Buffer& buffer = *buffers.each[taken++];
    const std::optional<ElementType> type = element_type(buffer.dtype);
    if (!type) form.refuse(slot, "has a dtype that Varitune does not know");
    Array array{.address = reinterpret_cast<Address>(buffer.data),
                .type = *type,
                .shape = {buffer.extents, buffer.extents + buffer.rank},
                .device = device_};
    if (word == "read") return number_in(array);
    return array;
  }

  /// A kernel takes its numbers by value, so the launch has to wait for one that a GPU computes.
  Value number_in(const Array& array) const {
    if (device_ == on_host) return array.type.decode(reinterpret_cast<std::byte*>(array.address));
    Bytes bytes(array.type.size());
    const UseContext use(ContextRef::primary(device_));
    cuda::check(
        cuda::driver().cuMemcpyDtoHAsync(bytes.data(), array.address, bytes.size(), stream_),
        "reading a number");
    wait_for_stream(device_, stream_);
    return array.type.decode(bytes.data());
  }

  const xla::Frame& frame_;
  const int device_;
  const Stream stream_;
  std::int64_t operands_ = 0, results_ = 0;
};

void* make_error(const xla::Frame& frame, int code, const char* message) {
  xla::NewError error{{sizeof error}, message, code};
  return frame.api->make_error(&error);
}

template <bool on_gpu>
void* handle(const xla::Frame* frame) noexcept {
  const auto* extension = static_cast<const xla::Extension*>(frame->head.extension);
  if (extension != nullptr && extension->kind == xla::metadata_extension) {
    extension->metadata->version = {{sizeof(xla::Version)}, xla::major_version, xla::minor_version};
    extension->metadata->traits = 0;  // so XLA captures it in no graph, where it could not wait
    return nullptr;
  }
  xla::Query<void*> stream{{sizeof stream}, frame->context, nullptr};
  xla::Query<std::int32_t> device{{sizeof device}, frame->context, on_host};
  if constexpr (on_gpu) {
    if (frame->api->head.size < sizeof(xla::Api))
      return make_error(*frame, xla::internal_error, "Varitune needs a later JAX");
    if (void* error = frame->api->find_stream(&stream)) return error;
    if (void* error = frame->api->find_device(&device)) return error;
  }
  try {
    XlaCall(*frame, device.answer, static_cast<Stream>(stream.answer)).launch();
    leave_warnings();
    return nullptr;
  } catch (const InputError& error) {
    return make_error(*frame, xla::invalid_argument, error.what());
  } catch (const std::exception& error) {
    return make_error(*frame, xla::internal_error, error.what());
  }
}

}  // namespace

void offer_to_xla(ArrayKernel& kernel, const std::string& key, bool tunes) {
  OfferedKernels& all = OfferedKernels::get();
  const std::lock_guard lock(all.mutex);
  all.by_key[key] = {&kernel, tunes};
}

nb::capsule xla_handler(bool on_gpu) {
  return nb::capsule(reinterpret_cast<void*>(on_gpu ? &handle<true> : &handle<false>));
}

}  // namespace varitune::python
