#include "tools/arrays/streams.hpp"

#include "launch/runtime/context.hpp"

namespace varitune {

bool is_in_graph(int device, Stream stream) {
  if (stream == nullptr) return false;  // the default stream cannot be captured
  const UseContext use(ContextRef::primary(device));
  return is_capturing(stream);
}

void order_streams(int device, Stream earlier, Stream later) {
  constexpr std::string_view action = "ordering the arrays' streams";
  const UseContext use(ContextRef::primary(device));
  cuda::Owned<CUevent, &cuda::Driver::cuEventDestroy> event;
  cuda::check(cuda::driver().cuEventCreate(event.put(), CU_EVENT_DISABLE_TIMING), action);
  cuda::check(cuda::driver().cuEventRecord(event.get(), earlier), action);
  cuda::check(cuda::driver().cuStreamWaitEvent(later, event.get(), 0), action);
}

void wait_for_stream(int device, Stream stream) {
  const UseContext use(ContextRef::primary(device));
  cuda::check(cuda::driver().cuStreamSynchronize(stream), "waiting for the stream");
}

}  // namespace varitune
