// varitune-worker: compiles or runs variants for the process at the other end of its standard
// input.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "measure/workers/messages.hpp"
#include "measure/workers/service.hpp"

namespace {

/// Ends this process and its children once the tuner has gone, even in mid-kernel or mid-compile.
void die_with_parent(int socket) {
  pollfd hangup{socket, POLLRDHUP, 0};
  while (poll(&hangup, 1, -1) <= 0) {
  }
  kill(0, SIGKILL);
}

}  // namespace

int main() {
  using namespace varitune;
  struct stat input {};
  if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    fmt::print(stderr, "varitune-worker is started by `tune`, and does nothing on its own.\n");
    return 2;
  }
  const int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC),
       STDIN_FILENO);  // a compiler must not hold the socket
  std::thread(die_with_parent, socket).detach();

  // A scheduler signals every process of a job. Dying of that would look like a variant's fault.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) std::signal(signal, SIG_IGN);
  const rlimit no_core{0, 0};  // crashes are routine here
  setrlimit(RLIMIT_CORE, &no_core);

  // It queues all on one stream, and a context with one queue opens in half the time.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);

  Channel channel{Descriptor(socket)};
  Service service(channel);
  for (Json request; channel.receive(request) && request.at("do") != "quit";) {
    try {
      channel.send(service.answer(request));
    } catch (...) {
      channel.send(pack_current_error());
    }
  }
  channel.send(Json::object());
  std::exit(0);  // with no unwinding: the device may have crashed
}
