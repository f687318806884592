#include "stopwatch.hpp"

#include "measure/trial/statistics.hpp"

namespace varitune {

using cuda::check;

Stopwatch::Stopwatch() {
  check(api_.cuStreamCreate(stream_.put(), CU_STREAM_NON_BLOCKING), "making a stream");
  check(api_.cuEventCreate(start_.put(), CU_EVENT_DEFAULT), "making an event");
  check(api_.cuEventCreate(stop_.put(), CU_EVENT_DEFAULT), "making an event");
}

double Stopwatch::time(const std::function<void()>& enqueue) {
  enqueue();  // a library loads its kernels on the first call, which a capture may not allow
  const double rough_us = sample(record(enqueue, 1));
  const int batch = batch_for(rough_us, Stage::final);
  const Graph graph = record(enqueue, batch);
  std::vector<double> samples(final_samples(rough_us * batch));
  for (double& one : samples) one = sample(graph) / batch;
  return summarise(samples, batch, false).time_us;
}

Stopwatch::Graph Stopwatch::record(const std::function<void()>& enqueue, int batch) {
  cuda::Owned<CUgraph, &cuda::Driver::cuGraphDestroy> captured;
  check(api_.cuStreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_RELAXED), "capturing a graph");
  for (int i = 0; i < batch; ++i) enqueue();
  check(api_.cuStreamEndCapture(stream(), captured.put()), "capturing a graph");
  Graph graph;
  check(api_.cuGraphInstantiateWithFlags(graph.put(), captured.get(), 0), "instantiating a graph");
  return graph;
}

// The untimed launch keeps the GPU busy while the rest is queued, so the host is not in the time.
double Stopwatch::sample(const Graph& graph) {
  check(api_.cuGraphLaunch(graph.get(), stream()), "launching a graph");
  check(api_.cuEventRecord(start_.get(), stream()), "recording an event");
  check(api_.cuGraphLaunch(graph.get(), stream()), "launching a graph");
  check(api_.cuEventRecord(stop_.get(), stream()), "recording an event");
  check(api_.cuStreamSynchronize(stream()), "waiting for the GPU");
  float milliseconds = 0;
  check(api_.cuEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the time");
  return 1e3 * milliseconds;
}

}  // namespace varitune
