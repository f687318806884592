#pragma once

#include <stdexcept>

namespace varitune {

/// Something in the environment failed: a file, the driver, a process. A variant that fails is
/// not an exception but a trial with a status.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's input is at fault. The message names the file, the place and the cause.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The device that was asked for does not exist.
class NoDeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace varitune
