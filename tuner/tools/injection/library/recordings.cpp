#include "tools/injection/library/recordings.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "tools/injection/fatbin.hpp"
#include "tools/injection/protocol.hpp"

namespace varitune::injection {
namespace {

std::set<std::string> read_names(const Path& file) {
  std::set<std::string> names;
  std::ifstream stream(file);
  for (std::string name; stream >> name;) names.insert(name);
  return names;
}

/// "_ZN5image7weightsE" for "image::weights".
std::string mangled_variable(const std::string& name) {
  if (name.find(':') == std::string::npos) return name;
  std::string symbol = "_ZN";
  for (std::size_t from = 0; from < name.size();) {
    const std::size_t end = std::min(name.find(':', from), name.size());
    symbol += std::to_string(end - from) + name.substr(from, end - from);
    from = end + 2;
  }
  return symbol + 'E';
}

/// nvcc gives a variable that only its own file can see a name with a hash in it. These are those
/// names, by the ones in the source.
std::map<std::string, std::string> private_variables(const LoadedKernel& kernel) {
  std::map<std::string, std::string> names;
  for (const Code& code : kernel.image ? list_code(kernel.image->bytes()) : std::vector<Code>{}) {
    const std::string text = code.unpack();
    constexpr std::string_view mark = "_INTERNAL_";
    for (std::size_t at = 0; (at = text.find(mark, at + 1)) != text.npos;) {
      const std::size_t start = text.rfind("_ZN", at);
      if (start == text.npos || at - start > 6) continue;
      const auto is_end = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; };
      const std::string symbol(
          text.begin() + static_cast<std::ptrdiff_t>(start),
          std::find_if(text.begin() + static_cast<std::ptrdiff_t>(at), text.end(), is_end));
      const std::string name = read_kernel_name(symbol).name;
      if (const std::size_t scope = name.find("::"); scope != name.npos)
        names[name.substr(scope + 2)] = symbol;
    }
  }
  return names;
}

}  // namespace

Recordings::Recordings(const Path& folder, std::uint64_t limit)
    : folder_(folder),
      limit_(limit),
      with_source_(read_names(folder / "kernels")),
      symbols_(read_names(folder / "symbols")) {
  for (WantedLaunch& launch : read_wanted(folder)) wanted_.push_back({std::move(launch)});
}

template <typename Work>
void Recordings::guarded(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    leave_out(error.what());
  }
}

void Recordings::leave_out(const std::string& reason) {
  const std::string line = symbol_ + '\t' + reason + '\n';
  if (said_.insert(line).second) std::ofstream(folder_ / "left_out", std::ios::app) << line;
}

void Recordings::before_launch(const LoadedKernel* kernel, const LaunchCall& call,
                               CUcontext context) {
  turn_.lock();
  if (kernel == nullptr) return;
  symbol_ = kernel->name;
  if (wanted_.empty()) guarded([&] { capture(*kernel, call, context); });
  for (Wanted& wanted : wanted_) guarded([&] { record_if_wanted(wanted, *kernel, call, context); });
}

void Recordings::after_launch(CUresult result) {
  if (recorder_) {
    guarded([&] {
      const std::unique_ptr<Recorder> recorder = std::move(recorder_);
      require(result, "the launch failed");
      try {
        recorder->finish(symbol_, /*after_launch=*/true);
      } catch (const ChangedNothing&) {  // a solver's first steps often start from zeros
        Captured& kernel = captured_[symbol_];
        kernel.shapes.erase(shape_);
        kernel.next_try = 2 * kernel.launches;
        throw;
      }
    });
  }
  turn_.unlock();
}

void Recordings::capture(const LoadedKernel& kernel, const LaunchCall& call, CUcontext context) {
  constexpr std::size_t most_shapes = 4;
  Captured& known = captured_[symbol_];
  shape_ = call.shape();
  if (known.is_done || known.shapes.contains(shape_) || ++known.launches < known.next_try) return;
  if (call.api == LaunchCall::Api::node) throw LeftOut("it is a node that was added to a graph");
  if (graphs_being_built_ > 0) throw LeftOut("it was launched while a graph was being built");
  const bool has_source = with_source_.contains(read_kernel_name(symbol_).name);
  known.is_done = !has_source || known.shapes.size() == most_shapes;
  if (!has_source) throw LeftOut(no_source);
  if (known.is_done) throw LeftOut("its launches of further shapes, after the first four");
  known.shapes.insert(shape_);

  RecordedCall recorded{shape_, kernel.layout.copy(call)};
  std::optional<std::map<std::string, std::string>> hidden;
  for (const std::string& name : symbols_) {
    auto found = kernel.variable(mangled_variable(name));
    if (found.first == 0 && !hidden) hidden = private_variables(kernel);
    if (found.first == 0 && hidden->contains(name)) found = kernel.variable(hidden->at(name));
    if (found.first != 0) recorded.variables.push_back({found.first, found.second, name});
  }
  const std::string name = std::to_string(getpid()) + '-' + std::to_string(++recorded_);
  recorder_ = std::make_unique<Recorder>(recorded, views_, context, folder_ / name, room());
}

void Recordings::record_if_wanted(Wanted& wanted, const LoadedKernel& kernel,
                                  const LaunchCall& call, CUcontext context) {
  if (wanted.is_done || wanted.node || wanted.name != kernel.name ||
      wanted.image != kernel.image_hash() || call.is_in_graph() != wanted.call.in_graph)
    return;
  const bool is_early =
      !wanted.call.in_graph && (wanted.launches++ < wanted.call.ordinal || graphs_being_built_ > 0);
  if (is_early || call.launch != wanted.call.launch) return;
  RecordedCall recorded{call.shape(), kernel.layout.copy(call)};
  for (const std::string& name : wanted.variables) {
    const auto [address, size] = kernel.variable(name);
    wanted.is_done = address == 0;
    if (wanted.is_done) throw LeftOut("its variable " + name + " was not found");
    const auto* bytes = reinterpret_cast<const std::byte*>(&address);
    recorded.arguments.emplace_back(bytes, bytes + sizeof address);
    recorded.variables.push_back({address, size});
  }
  if (wanted.call.in_graph) {
    wanted.node = std::move(recorded);
  } else {
    record(wanted, recorded, context);
  }
}

void Recordings::record(Wanted& wanted, const RecordedCall& call, CUcontext context) {
  wanted.is_done = true;
  symbol_ = wanted.name;
  const Path own = folder_ / std::to_string(&wanted - wanted_.data());
  if (!create_directory(own)) return;  // another process has it
  Recorder(call, views_, context, own, room()).finish(wanted.name, /*after_launch=*/false);
}

void Recordings::observe(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool returns = call.callbackSite == CUPTI_API_EXIT;
  const bool succeeded =
      returns && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
  const std::string_view function = call.functionName;
  if (function.starts_with("cuStreamBeginCapture")) {
    const std::lock_guard lock(turn_);  // so that it waits for a recording that is under way
    graphs_being_built_ += !returns ? 1 : succeeded ? 0 : -1;
  } else if (function.starts_with("cuStreamEndCapture") && returns) {
    const std::lock_guard lock(turn_);
    graphs_being_built_ = std::max(graphs_being_built_ - 1, 0);
  } else if (function.starts_with("cuGraphLaunch") && succeeded) {
    // A node's own inputs cannot be seen, but those that a whole run leaves are much like them.
    const std::lock_guard lock(turn_);
    for (Wanted& wanted : wanted_) {
      if (wanted.node && !wanted.is_done && graphs_being_built_ == 0)
        guarded([&] { record(wanted, *wanted.node, call.context); });
    }
  } else if (succeeded) {
    views_.observe(id, call.functionParams, call.context);
  }
}

/// The limit is for all of the program's processes. Half of the disk's free space stays its own.
std::uint64_t Recordings::room() const {
  std::uint64_t used = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder_)) {
    if (file.path().extension() == ".before" || file.path().extension() == ".after")
      used += file.file_size();
  }
  return std::min(limit_ - std::min(used, limit_), std::filesystem::space(folder_).available / 2);
}

}  // namespace varitune::injection
