// The recorded results of one problem on one device, whatever file they came from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <varitune/value.hpp>

namespace varitune {

struct Recording {
  struct Row {
    std::vector<Value> values;      // one for each parameter
    std::optional<double> time_us;  // nothing where it failed
  };

  std::vector<std::string> parameters;
  std::vector<Row> rows;
};

}  // namespace varitune
