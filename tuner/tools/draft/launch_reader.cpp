#include "tools/draft/launch_reader.hpp"

#include <algorithm>

#include "core/support/text.hpp"
#include "tools/draft/guesses.hpp"

namespace varitune {

LaunchReader::LaunchReader(ProposedKernel& kernel, Proposal& proposal, const LaunchSite* site)
    : kernel_(kernel), proposal_(proposal), site_(site) {
  if (site == nullptr) return;
  translator_.emplace(kernel.file.index(), kernel.interface, *site);
  for (const Proposal::Parameter& parameter : proposal.parameters) {
    if (parameter.define) translator_->bound[{parameter.name}] = parameter.name;
  }
  const std::vector<Variable>& declared = kernel.signature.template_parameters;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const std::optional<HostExpression> given = part(&LaunchSite::template_arguments, i);
    if (!given || !kernel.parameters.contains(declared[i].name)) continue;
    for (const HostName& name : translator_->aliases(*given))
      translator_->bound[name] = declared[i].name;
  }
}

std::optional<HostExpression> LaunchReader::part(const std::vector<TokenSpan> LaunchSite::*list,
                                                 std::size_t position, int axis) const {
  if (site_ == nullptr || position >= (site_->*list).size()) return std::nullopt;
  return HostExpression{(site_->*list)[position], site_->function, axis};
}

std::optional<std::string> LaunchReader::translate(const std::optional<HostExpression>& expression,
                                                   Adds adds) {
  if (!expression) return std::nullopt;
  translator_->name_size = [&](const std::string& name, const std::optional<std::string>& value) {
    return name_size(name, value,
                     adds == Adds::all || (adds == Adds::sizes && guess::may_be_size(name)));
  };
  Values kept = proposal_.sizes;
  std::optional<std::string> text = translator_->translate(*expression);
  if (text && !proposal_.evaluate(*text)) text.reset();

  // Sizes that were met along paths that led nowhere go again.
  for (const std::string_view word : text ? words_in(*text) : std::vector<std::string_view>{}) {
    const Value* size = proposal_.sizes.find(word);
    if (size == nullptr) continue;
    const std::string name(word);
    kept.set(name, *size);
    if (kernel_.file.index().macros.contains(name) && kernel_.code.reads(name))
      proposal_.defines[name] = name;
  }
  proposal_.sizes = std::move(kept);
  return text;
}

std::optional<std::string> LaunchReader::name_size(const std::string& name,
                                                   const std::optional<std::string>& value,
                                                   bool adds) {
  constexpr int guessed_size = 1024;
  const std::optional<Value> number = value ? proposal_.evaluate(*value) : std::nullopt;
  if (const Value* known = proposal_.sizes.find(name)) {
    return !value || number == *known ? std::optional(name) : std::nullopt;
  }
  if (!adds || proposal_.find(name) != nullptr || (value && !(number && number->is_integer())))
    return std::nullopt;
  proposal_.sizes.set(name, number.value_or(guessed_size));
  return name;
}

void LaunchReader::know_argument(std::size_t position, const Value& value) {
  const std::optional<HostExpression> passed = part(&LaunchSite::arguments, position);
  if (!passed || !value.is_integer()) return;
  if (const std::optional<HostName> name = as_name(*passed))
    translator_->bound.emplace(*name, value.text());
}

std::optional<std::vector<std::string>> LaunchReader::block(const std::optional<Dim3>& observed) {
  const auto written = [&](int axis) { return translate(part(&LaunchSite::shape, 1, axis)); };
  Dim3 extents = observed.value_or(Dim3{});
  for (int axis = 0; axis < 3 && !observed; ++axis) {
    const std::optional<std::string> text = written(axis);
    if (site_ == nullptr || (!text && axis > 0)) return std::nullopt;
    // A block size that comes from the command line gets a usual one.
    const Value value = text ? proposal_.evaluate(*text).value_or(0) : 256;
    if (!value.is_integer() || value < 1) return std::nullopt;
    extents[axis] = value.as_uint();
  }

  if (!observed && volume(extents) == 1) return std::nullopt;  // it says nothing of a good shape

  const int axes = extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
  std::vector<std::string> block;
  for (int axis = 0; axis < axes; ++axis) {
    const std::optional<std::string> text = written(axis);
    // A macro that the program was built with takes its value from the launch.
    Proposal::Parameter* whole = text ? proposal_.find(*text) : nullptr;
    if (whole != nullptr && observed) whole->values.front() = extents[axis];
    const bool follows =
        text && proposal_.varies(*text) && proposal_.evaluate(*text) == extents[axis];
    block.push_back(follows ? *text : vary_extent(axis, extents[axis], axes == 1));
  }
  for (int axis = 0; axis < axes; ++axis) {
    if (Proposal::Parameter* parameter = proposal_.find(block[axis])) {
      parameter->values = guess::block_values(parameter->values.front(), axis, block.size(),
                                              std::ranges::count(block, block[axis]) > 1);
      kernel_.parameters.insert(parameter->name);
    }
  }
  return block;
}

/// A parameter for an extent that the host code fixes, where the kernel allows others.
std::string LaunchReader::vary_extent(int axis, std::uint64_t extent, bool is_alone) {
  const std::optional<HostExpression> given = part(&LaunchSite::shape, 1, axis);
  const std::vector<HostName> aliases =
      given ? translator_->aliases(*given) : std::vector<HostName>{};
  const SourceIndex& index = kernel_.file.index();
  const std::string origin = aliases.empty() ? "" : aliases.back().name;
  const bool is_macro = index.macros.contains(origin) && !guess::is_problem_size(origin);

  std::optional<std::string> name = is_macro ? origin : parameter_of_value(axis, extent);
  if (!name) {
    const bool is_constant = index.others.contains(origin) && kernel_.code.reads(origin);
    // Cooperative groups tell a kernel its block's size too.
    const bool adapts = kernel_.code.reads("blockDim", axis) ||
                        (axis == 0 && kernel_.code.reads("this_thread_block"));
    if (is_constant || !adapts) return std::to_string(extent);
    name = is_alone ? "BLOCK" : std::string("BLOCK_") + static_cast<char>('X' + axis);
    while (kernel_.parameters.contains(*name) || index.macros.contains(*name) ||
           index.others.contains(*name))
      *name += '_';
  }
  if (proposal_.find(*name) == nullptr) proposal_.parameters.push_back({*name, {extent}, is_macro});
  for (const HostName& alias : aliases) translator_->bound[alias] = *name;
  return *name;
}

/// One of the kernel's own, such as a tile's side, that an extent seems to be.
std::optional<std::string> LaunchReader::parameter_of_value(int axis, std::uint64_t extent) const {
  std::optional<std::string> found;
  for (const Proposal::Parameter& parameter : proposal_.parameters) {
    if (!kernel_.parameters.contains(parameter.name) || parameter.values.front() != extent)
      continue;
    if (guess::block_axis(parameter.name, kernel_.signature.bound) == axis) return parameter.name;
    if (!found && guess::is_tile_size(parameter.name) && !kernel_.code.reads("blockDim", axis))
      found = parameter.name;
  }
  return found;
}

std::optional<std::string> LaunchReader::grid(int axis) {
  return translate(part(&LaunchSite::shape, 0, axis));
}

std::optional<std::string> LaunchReader::shared_bytes() {
  return translate(part(&LaunchSite::shape, 2));
}

std::optional<std::string> LaunchReader::scalar(std::size_t position) {
  std::optional<std::string> text = translate(part(&LaunchSite::arguments, position), Adds::sizes);
  return text && proposal_.find(*text) == nullptr ? proposal_.frozen(*text) : text;
}

std::optional<std::string> LaunchReader::buffer_bytes(std::size_t position) {
  const std::optional<HostExpression> pointer = part(&LaunchSite::arguments, position);
  std::optional<std::string> bytes;
  for (const HostExpression& factor :
       pointer ? find_allocation(kernel_.file.index(), *pointer) : std::vector<HostExpression>{}) {
    const std::optional<std::string> text = translate(factor, Adds::all);
    if (!text) return std::nullopt;
    bytes = bytes ? as_factor(*text) + " * " + as_factor(*bytes) : *text;
  }
  return bytes ? proposal_.frozen(*bytes) : bytes;
}

}  // namespace varitune
