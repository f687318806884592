#include <varitune/kernel.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <shared_mutex>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/runtime/planner.hpp"

namespace varitune {
namespace {

std::size_t argument_index(const Space& space, std::string_view name, bool symbol) {
  std::vector<std::string> known;
  for (std::size_t index = 0; index < space.arguments.size(); ++index) {
    const spec::Argument& argument = space.arguments[index];
    if (symbol && !argument.symbol) continue;
    if (argument.name == name) return index;
    known.push_back(argument.name);
  }
  throw InputError(fmt::format("{}: there is no {} named '{}'; the space has {}", space.file,
                               symbol ? "symbol" : "argument", name,
                               known.empty() ? "none" : join(known, ", ")));
}

bool is_tuned(const Space& space, const spec::Argument& symbol) {
  std::vector<Expression> values;
  if (const auto* scalar = symbol.as<spec::Scalar>()) values = scalar->value;
  for (const spec::Operand& field : symbol.fields()) {
    values.insert(values.end(), field.value.begin(), field.value.end());
  }
  return std::ranges::any_of(
      values, [&](const Expression& value) { return space.depends_on_parameters(value); });
}

}  // namespace

class Kernel::State {
 public:
  explicit State(const Catalog& catalog) : shared_{catalog, environment("VARITUNE_CAPTURE")} {
    catalog.require_sources();
  }

  /// That of the current context.
  Planner& planner(CUstream stream) {
    const ContextRef context = ContextRef::current(stream);
    {
      const std::shared_lock reading(planners_mutex_);
      if (const auto found = planners_.find(context.id); found != planners_.end())
        return found->second;
    }
    const std::lock_guard building(shared_.building);
    const std::lock_guard writing(planners_mutex_);
    return planners_.try_emplace(context.id, shared_, context).first->second;
  }

  void set_symbol(std::string_view name, Bytes bytes) {
    const Space& space = shared_.catalog.space();
    const spec::Argument& symbol = space.arguments[argument_index(space, name, true)];
    if (is_tuned(space, symbol)) {
      throw InputError(fmt::format("{}: the symbol {} depends on a parameter, so it cannot be set",
                                   space.file, name));
    }
    const std::lock_guard building(shared_.building);
    for (const auto& [id, each] : planners_) each.state().check_symbol_fits(name, bytes.size());
    for (const auto& [id, each] : planners_) {
      if (each.state().context().is_alive()) each.state().set_symbol(name, bytes);
    }
    shared_.note_symbol(name, bytes);
    shared_.symbols[symbol.name] = std::move(bytes);
  }

  std::atomic<bool>& compiles_in_background() { return shared_.compiles_in_background; }

 private:
  Planner::Shared shared_;
  std::shared_mutex planners_mutex_;  // a writer holds `building` too
  std::map<decltype(ContextRef::id), Planner> planners_;
};

Kernel::Kernel(std::string_view space, const Path& cache_dir)
    : state_(std::make_shared<State>(Catalog::open(space, cache_dir))) {}

Kernel::Kernel(Embedded space, const Path& cache_dir)
    : state_(std::make_shared<State>(Catalog(space, cache_dir))) {}

Kernel::Kernel(const Catalog& catalog) : state_(std::make_shared<State>(catalog)) {}

void Kernel::queue(const Problem& problem, Stream stream, const KernelArgument* first,
                   std::size_t count) const {
  const std::span arguments(first, count);
  state_->planner(stream).launch(problem, stream, arguments,
                                 !state_->compiles_in_background().load(std::memory_order_relaxed));
}

Prepared Kernel::prepare(const Problem& problem, ScratchMemory scratch,
                         std::size_t alignment) const {
  const std::shared_ptr<Planner> planner(state_, &state_->planner(nullptr));
  std::shared_ptr<const Route> route =
      planner->route(problem, {.aligned = alignment >= wide_alignment});
  if (scratch == ScratchMemory::owned) planner->state().scratch().reserve(route->scratch_bytes());
  return {planner, std::move(route)};
}

std::optional<Prepared> prepare_by_resizing(const Kernel& kernel, const Problem& problem,
                                            std::size_t alignment) {
  const std::shared_ptr<Planner> planner(kernel.state_, &kernel.state_->planner(nullptr));
  std::shared_ptr<const Route> route = planner->resized_route(problem, alignment >= wide_alignment);
  return route ? std::optional(Prepared(planner, std::move(route))) : std::nullopt;
}

void Kernel::warm_up() const { state_->planner(nullptr).warm_up(); }

void Kernel::compile_in_background(bool enabled) { state_->compiles_in_background() = enabled; }

void Kernel::set_symbol(std::string_view name, const void* data, std::size_t size) {
  if (data == nullptr || size == 0) {
    throw InputError(fmt::format("set_symbol was given no data for {}", name));
  }
  const auto* bytes = static_cast<const std::byte*>(data);
  state_->set_symbol(name, {bytes, bytes + size});
}

void Prepared::queue(Stream stream, const KernelArgument* first, std::size_t count,
                     const Workspace* workspace) const {
  const std::span arguments(first, count);
  planner_->launch(*route_, stream, arguments, workspace);
}

bool keeps_to_its_buffers(const Prepared& prepared, Stream stream,
                          Span<const KernelArgument> arguments) {
  return prepared.planner_->keeps_to_its_buffers(*prepared.route_, stream,
                                                 {arguments.data(), arguments.size()});
}

const Choice& Prepared::choice() const { return route_->plan().choice(); }

bool Prepared::uses(std::string_view argument) const {
  return route_->uses(argument_index(route_->plan().instance().space(), argument, false));
}

std::size_t Prepared::workspace_bytes() const { return route_->scratch_bytes(); }

void* Prepared::symbol_address(std::string_view name) const {
  const Space& space = route_->plan().instance().space();
  const std::string& own = space.arguments[argument_index(space, name, true)].name;
  const auto* symbol = route_->pin(own).program().find(own);
  return symbol == nullptr ? nullptr : reinterpret_cast<void*>(symbol->address);
}

}  // namespace varitune
