#include <varitune/tuner.hpp>

#include <fmt/format.h>

#include "core/space/reader.hpp"
#include "tools/formats/load_space.hpp"
#include "tools/library/host_data.hpp"

namespace varitune {

struct Tuner::State {
  std::shared_ptr<const Bundle> bundle;
  Path worker;
  HostData data;
};

Tuner::Tuner(const std::filesystem::path& space, const std::filesystem::path& worker)
    : state_(std::make_unique<State>(
          State{std::make_shared<Bundle>(make_bundle(load_space(space.string()))), worker})) {}

Tuner::Tuner(const SpaceBuilder& space, const std::filesystem::path& folder,
             const std::filesystem::path& worker)
    : state_(std::make_unique<State>(State{std::make_shared<Bundle>(make_bundle(parse_space(
                                               space.json(), "SpaceBuilder", absolute(folder)))),
                                           worker})) {}

Tuner::Tuner(Tuner&&) noexcept = default;
Tuner& Tuner::operator=(Tuner&&) noexcept = default;
Tuner::~Tuner() = default;

void Tuner::set_input(const std::string& name, const void* data, std::size_t size) {
  const std::span bytes(static_cast<const std::byte*>(data), size);
  const Space& space = state_->bundle->space;
  const std::optional<std::size_t> position = space.find_argument(name);
  const auto has_role = [&](Role role) { return space.arguments[*position].has_role(role); };
  if (!position || !(has_role(Role::in) || has_role(Role::inout))) {
    throw InputError(fmt::format("{}: there is no input buffer '{}'", space.file, name));
  }
  state_->data.inputs[name] = std::make_shared<const Bytes>(bytes.begin(), bytes.end());
}

std::vector<std::byte>& HostBuffers::bytes(std::string_view name, std::size_t element_size) const {
  const auto buffer = buffers_.find(name);
  if (buffer == buffers_.end()) throw InputError(fmt::format("the space has no buffer '{}'", name));
  if (buffer->second.size() % element_size != 0) {
    throw InputError(fmt::format("'{}' has {} bytes, which is no whole number of elements of {}",
                                 name, buffer->second.size(), element_size));
  }
  return buffer->second;
}

void Tuner::set_reference(std::function<void(const HostBuffers&)> reference) {
  state_->data.reference = nullptr;
  if (!reference) return;
  state_->data.reference = [reference = std::move(reference)](const Instance& instance,
                                                              const HostData::Inputs& inputs) {
    std::vector<Argument> arguments = instance.shared_arguments();
    std::erase_if(arguments, [](const Argument& argument) { return !argument.present; });
    std::map<std::string, Bytes, std::less<>> buffers;
    for (const Argument& argument : arguments) {
      buffers[argument.name] = argument.has_role(Role::out) ? Bytes(argument.buffer().bytes())
                                                            : *inputs.at(argument.name);
    }
    reference(HostBuffers(instance.problem(), buffers));
    GivenData::Contents expected;
    for (const Argument& argument : arguments) {
      if (argument.has_role(Role::in)) continue;
      expected[argument.name] = std::make_shared<const Bytes>(std::move(buffers[argument.name]));
    }
    return expected;
  };
}

std::optional<Explanation> Tuner::explain(const TuneOptions& options,
                                          const ExplainOptions& asked) const {
  return explain_with(state_->bundle, state_->data, options, asked, state_->worker);
}

std::vector<ProblemResult> Tuner::run(const TuneOptions& options) const {
  return tune_with(state_->bundle, state_->data, options, state_->worker);
}

}  // namespace varitune
