#include "tools/injection/library/driver_test.hpp"

#include <cstring>
#include <future>

#include "launch/runtime/context.hpp"

namespace varitune::injection {
namespace {

thread_local const LaunchCall* launch_under_test = nullptr;

using Graph = cuda::Owned<CUgraph, &cuda::Driver::cuGraphDestroy>;

/// A graph with one launch of one thread, made through the call's own interface.
Graph graph_of(const LaunchCall& call, CUfunction function, void** arguments) {
  const cuda::Driver& driver = cuda::driver();
  Graph graph;
  if (call.api == LaunchCall::Api::node) {
    const CUDA_KERNEL_NODE_PARAMS parameters{function, 1, 1, 1, 1, 1, 1, 0, arguments};
    CUgraphNode node = nullptr;
    require(VARITUNE_DRIVER(cuGraphCreate)(graph.put(), 0), "no graph could be made");
    VARITUNE_DRIVER(cuGraphAddKernelNode)(&node, graph.get(), nullptr, 0, &parameters);
    return graph;
  }
  cuda::Owned<CUstream, &cuda::Driver::cuStreamDestroy> stream;
  require(driver.cuStreamCreate(stream.put(), CU_STREAM_NON_BLOCKING), "no stream could be made");
  require(driver.cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_RELAXED),
          "no graph could be made");
  if (call.api == LaunchCall::Api::extended) {
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream.get()};
    driver.cuLaunchKernelEx(&config, function, arguments, nullptr);
  } else if (call.api == LaunchCall::Api::cooperative) {
    VARITUNE_DRIVER(cuLaunchCooperativeKernel)
    (function, 1, 1, 1, 1, 1, 1, 0, stream.get(), arguments);
  } else {
    driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream.get(), arguments, nullptr);
  }
  require(driver.cuStreamEndCapture(stream.get(), graph.put()), "no graph could be made");
  return graph;
}

bool run_test(const LaunchCall& original, LaunchCall wanted, std::size_t count) {
  constexpr std::size_t largest_argument = 32 << 10;
  std::vector<unsigned char> zeros(largest_argument, 0), ones(largest_argument, 1);
  std::vector<void*> given(count + 1, zeros.data()), changed(count + 1, ones.data());
  wanted.launch.grid = {3, 2, 1};
  wanted.arguments = changed.data();
  launch_under_test = &wanted;
  const AllowDuringCapture allow;
  const Graph graph = graph_of(original, original.function, given.data());
  CUgraphNode node = nullptr;
  std::size_t nodes = 1;
  CUDA_KERNEL_NODE_PARAMS got{};
  if (cuda::driver().cuGraphGetNodes(graph.get(), &node, &nodes) != CUDA_SUCCESS || nodes != 1 ||
      VARITUNE_DRIVER(cuGraphKernelNodeGetParams)(node, &got) != CUDA_SUCCESS)
    return false;
  const ptx::Launch launch{{got.gridDimX, got.gridDimY, got.gridDimZ},
                           {got.blockDimX, got.blockDimY, got.blockDimZ}};
  return got.func == wanted.function && launch == wanted.launch &&
         (count == 0 || std::memcmp(got.kernelParams[count - 1], ones.data(), 1) == 0);
}

}  // namespace

// The test runs on another thread, since CUPTI does not call back from within a callback.
bool driver_obeys(const LaunchCall& original, const LaunchCall& replaced, std::size_t arguments) {
  CUcontext context = nullptr;
  cuda::driver().cuCtxGetCurrent(&context);
  return std::async(std::launch::async,
                    [&] {
                      cuda::driver().cuCtxSetCurrent(context);
                      return run_test(original, replaced, arguments);
                    })
      .get();
}

const LaunchCall* tested_launch() { return launch_under_test; }

}  // namespace varitune::injection
