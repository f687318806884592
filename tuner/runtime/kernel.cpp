#include <varitune/kernel.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <shared_mutex>

#include "lookup/choose.hpp"
#include "runtime/plan.hpp"
#include "support/locations.hpp"
#include "support/text.hpp"

namespace varitune {
namespace {

/// Plans are forgotten beyond this many, so that ever new sizes do not fill the memory.
/// Their compiled code stays.
constexpr std::size_t most_plans = 4096;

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
  explicit State(Catalog catalog) : catalog_(std::move(catalog)) { catalog_.require_sources(); }

  std::shared_ptr<const Plan> plan(const Problem& problem, CUstream stream) {
    const ContextRef context = ContextRef::current(stream);
    const PlanKey key{context.id, problem.key()};
    if (auto known = find(key)) return known;

    const std::lock_guard building(build_mutex_);
    if (auto known = find(key)) return known;
    std::shared_ptr<Plan> made = make_plan(context, problem);
    if (capture_folder_ && captured_.insert(key.second).second) {
      made->capture_next_launch(*capture_folder_);
    }
    const std::lock_guard writing(plans_mutex_);
    if (plans_.size() >= most_plans) plans_.clear();
    return plans_[key] = std::move(made);
  }

  void set_symbol(std::string_view name, Bytes bytes) {
    const Space& space = catalog_.space();
    const spec::Argument& symbol = space.arguments[argument_index(space, name, true)];
    if (is_tuned(space, symbol)) {
      throw InputError(fmt::format("{}: the symbol {} depends on a parameter, so it cannot be set",
                                   space.file, name));
    }
    const std::lock_guard building(build_mutex_);
    for (const auto& [id, state] : contexts_) state->check_symbol_fits(name, bytes.size());
    for (const auto& [id, state] : contexts_) {
      if (state->context().is_alive()) state->set_symbol(name, bytes);
    }
    symbols_[symbol.name] = std::move(bytes);
  }

 private:
  using ContextId = decltype(ContextRef::id);
  using PlanKey = std::pair<ContextId, std::string>;

  std::shared_ptr<const Plan> find(const PlanKey& key) {
    const std::shared_lock reading(plans_mutex_);
    const auto found = plans_.find(key);
    return found == plans_.end() ? nullptr : found->second;
  }

  std::shared_ptr<Plan> make_plan(const ContextRef& context, const Problem& problem) {
    const AllowDuringCapture allow;
    if (!contexts_.contains(context.id)) {
      contexts_.emplace(context.id, std::make_shared<ContextState>(context));
    }
    const std::shared_ptr<ContextState>& state = contexts_.at(context.id);
    std::shared_ptr<Plan> made;
    const auto build = [&](const Instance& instance, const Choice& choice) {
      Variant variant = instance.variant(choice.parameters);
      require_launch_values(instance.space(), variant, problem);
      made = std::make_shared<Plan>(state, instance, choice, std::move(variant), symbols_);
    };
    // What was never tuned gets its compiler by the tuner's own rule.
    const auto build_untuned = [&](const Instance& instance, const Choice& choice) {
      try {
        build(instance, choice);
      } catch (const CompileError&) {
        if (!instance.may_turn_to_nvcc() || !has_nvcc()) throw;
        build(instance.with_nvcc(), choice);
      }
    };
    const auto attempt = [&](const Instance& instance,
                             const Choice& choice) -> std::optional<std::string> {
      try {
        if (choice.compiler.starts_with("nvcc") || choice.compiler.starts_with("NVRTC")) {
          build(instance.with_nvcc(choice.compiler.starts_with("nvcc")), choice);
        } else {
          build_untuned(instance, choice);
        }
        return std::nullopt;
      } catch (const OutOfMemory&) {
        throw;  // no fault of the configuration's, and it may pass
      } catch (const LaunchError& error) {
        return error.what();
      }
    };
    choose(catalog_, {state->device(), problem, /*accept_stale=*/false, attempt});
    return made;
  }

  const Catalog catalog_;
  const std::optional<std::string> capture_folder_ = environment("VARITUNE_CAPTURE");

  // Launches of known problems take only the first, so a compile does not hold them up.
  std::shared_mutex plans_mutex_;
  std::map<PlanKey, std::shared_ptr<const Plan>> plans_;

  std::mutex build_mutex_;
  std::map<ContextId, std::shared_ptr<ContextState>> contexts_;
  SymbolValues symbols_;
  std::set<std::string> captured_;
};

Kernel::Kernel(std::string_view space, const Path& cache_dir)
    : state_(std::make_shared<State>(Catalog::open(space, cache_dir))) {}

Kernel::Kernel(Embedded space, const Path& cache_dir)
    : state_(std::make_shared<State>(Catalog(space, cache_dir))) {}

Kernel::Kernel(const Catalog& catalog) : state_(std::make_shared<State>(catalog)) {}

Prepared Kernel::prepare(const Problem& problem, ScratchMemory scratch) const {
  Prepared prepared = prepare_for(problem, nullptr);
  if (scratch == ScratchMemory::owned) prepared.plan_->reserve_scratch();
  return prepared;
}

Prepared Kernel::prepare_for(const Problem& problem, Stream stream) const {
  return Prepared(state_->plan(problem, stream));
}

void Kernel::set_symbol(std::string_view name, const void* data, std::size_t size) {
  if (data == nullptr || size == 0) {
    throw InputError(fmt::format("set_symbol was given no data for {}", name));
  }
  const auto* bytes = static_cast<const std::byte*>(data);
  state_->set_symbol(name, {bytes, bytes + size});
}

void Prepared::launch_list(Stream stream, std::span<const KernelArgument> arguments,
                           const Workspace* workspace) const {
  plan_->launch(stream, arguments, workspace);
}

const Choice& Prepared::choice() const { return plan_->choice(); }

bool Prepared::uses(std::string_view argument) const {
  return plan_->uses(argument_index(plan_->instance().space(), argument, false));
}

std::size_t Prepared::workspace_bytes() const { return plan_->scratch_bytes(); }

void* Prepared::symbol_address(std::string_view name) const {
  const Space& space = plan_->instance().space();
  const auto* symbol =
      plan_->program().find(space.arguments[argument_index(space, name, true)].name);
  return symbol == nullptr ? nullptr : reinterpret_cast<void*>(symbol->address);
}

}  // namespace varitune
