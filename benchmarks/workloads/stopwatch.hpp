// Times work that is not a variant, such as a library's call, by the tuner's rules.
#pragma once

#include <functional>

#include "launch/device/cuda/driver.hpp"

namespace varitune {

/// Has a stream of its own in the current context.
class Stopwatch {
 public:
  Stopwatch();

  CUstream stream() const { return stream_.get(); }
  /// The median microseconds of `enqueue`, which puts work on the stream, in graph-batched samples.
  double time(const std::function<void()>& enqueue);

 private:
  using Graph = cuda::Owned<CUgraphExec, &cuda::Driver::cuGraphExecDestroy>;

  Graph record(const std::function<void()>& enqueue, int batch);
  double sample(const Graph& graph);

  const cuda::Driver& api_ = cuda::driver();
  cuda::Owned<CUstream, &cuda::Driver::cuStreamDestroy> stream_;
  cuda::Owned<CUevent, &cuda::Driver::cuEventDestroy> start_, stop_;
};

}  // namespace varitune
