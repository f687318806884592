// Sends loads through the read-only path, which also lets ptxas move them above stores.
//
// Condition: every store goes through a known pointer, and the load through others.
// Assumption: the buffers that are only read overlap none that is written.
#include "launch/ptx/analysis/origins.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {

std::vector<Field> mark_read_only(Kernel& kernel, const std::vector<Field>& pointers) {
  const Flow flow(kernel.entry);
  const Origins origins(kernel, flow);
  Marks read = 0;
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    Statement& load = kernel.entry.body[at];
    if (load.name() != "ld" || !load.has(".global") || is_ordered(load) || load.has(".weak") ||
        load.has(".lu") || (origins.of(at) & Origins::elsewhere) != 0 ||
        !std::ranges::includes(pointers, origins.fields(origins.of(at))))
      continue;
    read |= origins.of(at);
    if (load.has(".nc")) continue;
    // A cache operator comes before `.nc`, and every other modifier after it.
    std::size_t end = load.text.find(".global") + std::string_view(".global").size();
    if (load.has(".ca") || load.has(".cg") || load.has(".cs")) end += 3;
    load.text.insert(end, ".nc");
  }
  return origins.fields(read);
}

bool use_read_only_path(Kernel& kernel, Rewritten& result) {
  const Flow flow(kernel.entry);
  const Origins origins(kernel, flow);
  if ((origins.stored & Origins::elsewhere) != 0)
    throw Declined(
        "it stores to an address that comes from none of its parameters, so any buffer may change");
  const std::vector<Field> read =
      mark_read_only(kernel, origins.fields(origins.loaded & ~origins.stored));
  assume_separate(result, read, origins.fields(origins.stored));
  return !read.empty();
}

}  // namespace varitune::ptx
