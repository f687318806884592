// The memory layout of what XLA passes to a foreign function, as far as a launch needs it. It is
// stated here so that the package builds without JAX. XLA keeps it stable within a major version,
// and only appends to it. tests/python/test_jax.py holds it to the header that jaxlib ships.
#pragma once

#include <cstddef>
#include <cstdint>

namespace varitune::python::xla {

/// What nearly every struct starts with. A struct's size says which members its writer knew.
struct Head {
  std::size_t size;
  const void* extension = nullptr;
};

struct Version {
  Head head;
  int major, minor;
};
constexpr int major_version = 0, minor_version = 1;

/// A frame with this extension is no call: it asks which version the function was written for.
struct Extension {
  std::size_t size;
  int kind;
  const void* next;
  struct Metadata {
    std::size_t size;
    Version version;
    std::uint32_t traits;
  }* metadata;
};
constexpr int metadata_extension = 1;

struct Buffer {
  Head head;
  int dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* extents;
};

struct Buffers {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* each;
};

struct Text {
  const char* start;
  std::size_t size;
};

/// In the order of their names.
struct Attributes {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* each;
};
constexpr int text_attribute = 4;

struct NewError {
  Head head;
  const char* message;
  int code;
};
constexpr int invalid_argument = 3, internal_error = 13;

template <typename Answer>
struct Query {
  Head head;
  void* context;
  Answer answer;
};

/// Each function returns an error, or null.
struct Api {
  Head head;
  Version version;
  const void* internal;
  void* (*make_error)(NewError*);
  const void* unused_before_stream[3];
  void* (*find_stream)(Query<void*>*);
  const void* unused_before_device[12];
  void* (*find_device)(Query<std::int32_t>*);
};

struct Frame {
  Head head;
  const Api* api;
  void* context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
};

}  // namespace varitune::python::xla
