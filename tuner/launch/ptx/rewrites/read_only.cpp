// Sends loads through the read-only path, which also lets ptxas move them above stores.
//
// Condition: every store goes through a known pointer, and the load through others.
// Assumption: the buffers that are only read overlap none that is written.
#include "launch/ptx/analysis/origins.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {

void use_read_only_path(Kernel& kernel, Rewritten& result) {
  const Flow flow(kernel.entry);
  const Origins origins(kernel, flow);
  if ((origins.stored & Origins::elsewhere) != 0)
    throw Declined(
        "it stores to an address that comes from none of its parameters, so any buffer may change");
  Marks read = 0;
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    Statement& load = kernel.entry.body[at];
    if (load.name() != "ld" || !load.has(".global") || load.has(".nc") || is_ordered(load) ||
        load.has(".weak") || load.has(".lu") ||
        (origins.of(at) & (origins.stored | Origins::elsewhere)) != 0)
      continue;
    load.text.insert(load.text.find(".global") + std::string_view(".global").size(), ".nc");
    read |= origins.of(at);
  }
  if (read == 0) throw Declined("it has no ordinary load from a buffer that it only reads");
  assume_separate(result, origins.fields(read), origins.fields(origins.stored));
}

}  // namespace varitune::ptx
