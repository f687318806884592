// Any bytes are either a space or an InputError. A space's document reads back, and a small one
// has as many points as it counts.
#include <cstdlib>

#include <varitune/error.hpp>

#include "core/space/domain.hpp"
#include "core/space/reader.hpp"

using namespace varitune;

namespace {

void check_document(const Space& space) noexcept {
  const std::string text = dump(*space.document);
  if (dump(*parse_space(text, "again.json", space.folder).document) != text) std::abort();
}

void check_domain(const Space& space) {
  if (cartesian_size(space, space.problems[0], {}) > 500) return;
  const auto domain = make_domain(space, space.problems[0], {});
  double count = 0;
  for (auto walk = domain->walk(); auto point = walk(); ++count) {
    if (domain->locate(domain->configuration(*point)) != point) std::abort();
  }
  if (domain->size().exact && domain->size().count != count) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    const Space space = parse_space({data, size}, "fuzz.json", {});
    check_document(space);
    check_domain(space);
  } catch (const InputError&) {
  }
  return 0;
}
