#pragma once

#include "core/variant/instance.hpp"

namespace varitune {

/// Writes a copy of a space that has one problem, and an application's data in the place of its
/// fills and scalars. Nothing that the source fingerprint covers changes, so the winners of the
/// copy are winners of the original.
class CapturedSpace {
 public:
  /// `running` is the configuration that the application uses, and so trusts.
  CapturedSpace(const Instance& instance, Configuration running, const Path& root);
  CapturedSpace(const CapturedSpace&) = delete;
  CapturedSpace& operator=(const CapturedSpace&) = delete;
  ~CapturedSpace();

  /// Arguments go by their position in the space. This one is a scalar or a struct.
  void set_value(std::size_t index, std::span<const std::byte> bytes);
  /// Without content, an input keeps the space's fill.
  void set_buffer(std::size_t index, const arg::Buffer& buffer,
                  const std::optional<Bytes>& content);

  /// Writes the sources and the space file, and returns the file's path.
  Path finish();

 private:
  void set_scalar(Json& scalar, ElementType type, const std::byte* bytes);
  void warn(const std::string& message) const;

  const Instance& instance_;
  Configuration running_;
  Scope scope_;
  Path folder_;
  std::unique_ptr<Json> document_;
};

}  // namespace varitune
