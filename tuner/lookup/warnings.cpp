#include "lookup/warnings.hpp"

#include <mutex>

#include <varitune/lookup.hpp>

namespace varitune {
namespace {

struct Hook {
  std::mutex mutex;
  std::function<void(const std::string&)> handler;
};

/// Made on first use, since a Kernel may be a global of the application's.
Hook& hook() {
  static Hook instance;
  return instance;
}

}  // namespace

void set_warning_handler(std::function<void(const std::string&)> handler) {
  const std::lock_guard lock(hook().mutex);
  hook().handler = std::move(handler);
}

void warn_application(const std::string& message) {
  const std::lock_guard lock(hook().mutex);
  if (hook().handler) hook().handler(message);
}

}  // namespace varitune
