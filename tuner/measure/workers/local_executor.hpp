#pragma once

#include "measure/workers/cards.hpp"
#include "measure/workers/executor.hpp"

namespace varitune {

/// An executor on this machine: one compile pool, running ahead of a worker for each card.
/// The cards are of one model. No process is started until there is a trial for it.
std::unique_ptr<Executor> make_local_executor(std::shared_ptr<const Bundle> bundle,
                                              const std::vector<Card>& cards,
                                              const WorkerSettings& settings);

}  // namespace varitune
