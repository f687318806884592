#pragma once

#include "core/store/winners_file.hpp"

namespace varitune::test {

/// As WinnersFile::update, written at once.
inline void update_winners(const Path& cache, const DeviceInfo& device, const Space& space,
                           const Problem& problem, const Warn& warn,
                           const std::function<Result(const Result* stored)>& decide) {
  WinnersFile file(cache, device, space, warn);
  file.update(problem, decide);
  file.flush();
}

}  // namespace varitune::test
