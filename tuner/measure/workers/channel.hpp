#pragma once

#include <functional>
#include <optional>

#include "core/support/files.hpp"
#include "core/support/json.hpp"

namespace varitune {

/// One end of a socket that carries JSON documents, each as its length and then CBOR.
class Channel {
 public:
  /// Called whenever the socket has not been ready for a moment. It throws to give up.
  using Idle = std::function<void()>;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Both return false once the other end has gone.
  bool send(const Json& message, const Idle& idle = {});
  bool receive(Json& message, const Idle& idle = {});

 private:
  bool transfer(char* data, std::size_t size, bool sending, const Idle& idle);

  Descriptor socket_;
};

}  // namespace varitune
