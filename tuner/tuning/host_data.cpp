#include "tuning/host_data.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "space/reader.hpp"
#include "workers/compile_pool.hpp"
#include "workers/device_worker.hpp"

namespace varitune {
namespace {

/// A space being rewritten. Its files have names that do not change between runs, which lets a
/// later run on the same data resume.
class Rewrite {
 public:
  Rewrite(const Bundle& bundle, Path folder)
      : bundle_(bundle), document_(*bundle.space.document), folder_(std::move(folder)) {}

  Json& document() { return document_; }

  std::string add_file(const std::string& name, const Bytes& bytes) {
    const Path path = folder_ / (std::to_string(bundle_.relocated.size()) + ".bin");
    write_file(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    bundle_.relocated[name] = path;
    return name;
  }

  std::shared_ptr<const Bundle> bundle() const {
    auto rewritten = std::make_shared<Bundle>(bundle_);
    rewritten->space = parse_space(dump(document_), bundle_.space.file, bundle_.space.folder);
    return rewritten;
  }

 private:
  Bundle bundle_;
  Json document_;
  Path folder_;
};

std::map<std::string, Bytes> fill_inputs(const Instance& instance, const Card& card,
                                         const WorkerSettings& settings) {
  const std::atomic<bool> never = false;
  CompilePool pool(card.info, settings);
  return DeviceWorker(card, settings, never)
      .inputs(std::make_shared<Assignment>(Assignment{instance, pool.compile_setup(instance)}));
}

}  // namespace

std::span<std::byte> HostBuffers::bytes(std::string_view name, std::size_t element_size) const {
  const auto buffer = buffers_.find(name);
  if (buffer == buffers_.end()) throw InputError(fmt::format("the space has no buffer '{}'", name));
  if (buffer->second.size() % element_size != 0) {
    throw InputError(fmt::format("'{}' has {} bytes, which is no whole number of elements of {}",
                                 name, buffer->second.size(), element_size));
  }
  return buffer->second;
}

std::shared_ptr<const Bundle> with_host_data(const Bundle& bundle, const HostData& data,
                                             const Problem& problem, const Card& card,
                                             const WorkerSettings& settings, const Path& folder) {
  Rewrite rewrite(bundle, folder);
  const std::vector<Argument> arguments =
      Instance(std::make_shared<Bundle>(bundle), problem, card.info).shared_arguments();
  for (const auto& [name, bytes] : data.inputs) {
    const std::size_t position = *bundle.space.find_argument(name);
    if (!arguments[position].present) continue;
    if (bytes.size() != arguments[position].bytes()) {
      throw InputError(fmt::format("{}: '{}' was given {} bytes, and has {} in {{{}}}",
                                   bundle.space.file, name, bytes.size(),
                                   arguments[position].bytes(), problem.text(", ")));
    }
    rewrite.document()["arguments"][position]["fill"] = {
        {"file", rewrite.add_file(name + ".given.bin", bytes)}};
  }
  if (!data.reference) return rewrite.bundle();

  rewrite.document()["reference"] = "none";
  std::map<std::string, Bytes, std::less<>> buffers;
  buffers.merge(fill_inputs(Instance(rewrite.bundle(), problem, card.info), card, settings));
  for (const Argument& argument : arguments) {
    if (argument.role == Role::out && argument.present)
      buffers[argument.name].resize(argument.bytes());
  }
  data.reference(HostBuffers(problem, buffers));

  Json files = Json::object();
  for (const Argument& argument : arguments) {
    if (argument.role == Role::in || !buffers.contains(argument.name)) continue;
    files[argument.name] =
        rewrite.add_file(argument.name + ".expected.bin", buffers[argument.name]);
  }
  rewrite.document()["reference"] = {{"files", std::move(files)}};
  return rewrite.bundle();
}

}  // namespace varitune
