#include "measure/workers/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "measure/workers/messages.hpp"

namespace varitune {

bool Channel::send(const Json& message, const Idle& idle) {
  std::string body = encode(message);
  const std::uint64_t size = body.size();
  body.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  return transfer(body.data(), body.size(), true, idle);
}

bool Channel::receive(Json& message, const Idle& idle) {
  std::uint64_t size = 0;
  if (!transfer(reinterpret_cast<char*>(&size), sizeof size, false, idle)) return false;
  std::string body(size, '\0');
  if (!transfer(body.data(), size, false, idle)) return false;
  message = decode(body);
  return true;
}

bool Channel::transfer(char* data, std::size_t size, bool sending, const Idle& idle) {
  constexpr int moment_ms = 20;
  while (size > 0) {
    const ssize_t moved = sending ? ::send(socket_.get(), data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : ::recv(socket_.get(), data, size, MSG_DONTWAIT);
    if (moved > 0) {
      data += moved;
      size -= moved;
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
      return false;
    } else {
      pollfd ready{socket_.get(), static_cast<short>(sending ? POLLOUT : POLLIN), 0};
      if (poll(&ready, 1, idle ? moment_ms : -1) == 0) idle();
    }
  }
  return true;
}

}  // namespace varitune
