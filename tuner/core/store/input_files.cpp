#include "core/store/input_files.hpp"

#include <fmt/format.h>
#include <varitune/error.hpp>

#include <algorithm>

#include "core/space/file_shapes.hpp"
#include "core/store/winners.hpp"
#include "core/variant/instance.hpp"

namespace varitune {
namespace {

/// Whether writing to `a` would replace `b`, which need not exist yet.
bool is_same_file(const Path& a, const Path& b) {
  std::error_code error;
  if (exists(a, error)) return is_regular_file(a, error) && equivalent(a, b, error);
  const Path resolved = weakly_canonical(absolute(a, error), error);
  return !error && resolved == weakly_canonical(absolute(b, error), error);
}

}  // namespace

void InputFiles::add(const CacheEntry& entry) {
  files_.insert(files_.end(), {entry.winners, entry.journal, entry.explanations});
}

void InputFiles::add(Bundle bundle) {
  const auto shared = std::make_shared<const Bundle>(std::move(bundle));
  const Space& space = shared->space;
  files_.emplace_back(space.file);
  for (const auto& [key, text] : *shared->sources) add(space.folder / key);
  try {
    for (const Problem& problem : space.problems) {
      for (const std::string& name : Instance(shared, problem, {}).data_files())
        add(shared->data_file(name));
    }
  } catch (const Error&) {
    return;
  }
}

void InputFiles::add_space_of(const CacheEntry& entry) {
  try {
    const std::optional<Winners> winners = read_winners(entry.winners, {});
    if (!winners) return;
    add(entry.cache() / ".." / winners->space_file);
    if (auto bundle = bundle_at_hand(*winners, entry.cache())) add(*std::move(bundle));
  } catch (const Error&) {
    return;
  }
}

void InputFiles::refuse_replacing(const Path& output, std::string_view who) const {
  std::vector<Path> inputs = files_;
  for (const auto& [path, shape] : file_shape_answers()) inputs.push_back(path);
  if (std::ranges::any_of(inputs, [&](const Path& input) { return is_same_file(output, input); })) {
    throw InputError(
        fmt::format("{}: {} is a file being read; choose another", who, output.string()));
  }
}

}  // namespace varitune
