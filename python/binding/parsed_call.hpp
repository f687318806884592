#pragma once

#include "array_reader.hpp"

namespace varitune::python {

/// What an array library has to see of a call, beyond its effect on the arrays.
enum class Watch {
  nothing,
  gradients,  // it records them, and every array is one of its own
  more,       // it traces the call, or records gradients beside another library's arrays
};

Watch watch_of(const nb::tuple& positional, const nb::dict& named);

/// A call's Python objects, and what the library makes of them. The interpreter's lock is held.
class ParsedCall {
 public:
  /// Throws InputError, naming the argument.
  ParsedCall(const CallForm& form, const nb::tuple& positional, const nb::dict& named);
  ParsedCall(const ParsedCall&) = delete;
  ~ParsedCall();

  nb::dict by_name() const;
  /// The stated one, or else the first array's.
  Stream find_stream() const;
  /// The streams but `own` on which its arrays are in use.
  std::vector<Stream> other_streams(Stream own) const;
  /// Whether the caller has no way to wait for the launch.
  bool has_to_wait() const;
  /// For an output that was allocated for this call, of which nobody has to be told.
  void mark_as_new(std::size_t slot) { passed_[slot].is_new = true; }
  void note_writes() const;

  Call call;
  const ArrayLibrary* library = nullptr;  // of the first array
  int device = on_host;
  nb::handle stream;

 private:
  struct Passed {
    nb::handle object;
    const ArrayLibrary* library = nullptr;
    nb::object owner;
    std::optional<Stream> stream;
    bool is_new = false;
  };

  /// The memory of the latest call, which the next takes over. The interpreter's lock guards it.
  struct Spare {
    std::vector<Passed> passed;
    std::vector<Given> given;
  };
  static Spare& spare();

  void take_named(const nb::dict& named);
  Given read_array(std::size_t slot);
  Given read_numbers(std::size_t slot) const;
  [[noreturn]] void refuse_type(std::size_t slot, std::string_view wanted) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  const CallForm& form_;
  std::vector<Passed> passed_;  // by slot
  std::optional<Stream> first_stream_;
};

}  // namespace varitune::python
