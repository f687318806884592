#pragma once

#include <string>

namespace varitune {

/// Passes a warning to the handler that the application has set, if any.
void warn_application(const std::string& message);

}  // namespace varitune
