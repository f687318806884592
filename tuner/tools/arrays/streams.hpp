// Ordering a launch among the streams that array libraries use. `device` is a GPU's index.
#pragma once

#include <varitune/kernel.hpp>

namespace varitune {

/// Whether a CUDA graph is being captured on the stream.
bool is_in_graph(int device, Stream stream);
/// What is queued on `later` from now on waits for what is on `earlier` so far.
void order_streams(int device, Stream earlier, Stream later);
void wait_for_stream(int device, Stream stream);

}  // namespace varitune
