#pragma once

#include "core/space/formulas.hpp"
#include "launch/runtime/plan.hpp"

namespace varitune {

/// Serves other sizes with a plan that was made for one, by evaluating again just the grids,
/// blocks, scratch buffers and scalars that read the problem. All else that reads it, such as a
/// macro or a step's condition, has to come out as it did for the plan.
class Resizer {
 public:
  enum class Fit { fits, needs_other_plan, past_limits };

  /// Null where the plan cannot serve other sizes.
  static std::shared_ptr<const Resizer> of(std::shared_ptr<const Plan> plan);
  explicit Resizer(std::shared_ptr<const Plan> plan);

  const Plan& plan() const { return *plan_; }
  /// Whether a problem gives every value that the launch reads.
  bool has_values_for(ProblemView asked) const;
  /// Allocates nothing where `sizing` has been used before.
  Fit resize(ProblemView problem, Sizing& sizing) const;

 private:
  using Id = Formulas::Id;
  struct Call {
    std::vector<Id> grid, block;
    std::optional<Id> shared_bytes;
    bool reads_occupancy;
    const Step* made;
  };
  struct Buffer {
    std::size_t argument, element_bytes;
    std::vector<Id> shape;
  };
  struct Scalar {
    std::size_t offset;
    ElementType type;
    Id value;
  };

  std::vector<Id> add(std::span<const Expression> expressions);
  void keep(const Expression& expression);
  void keep_placeholders(const std::string& text);
  void keep_code();
  void add_argument(std::size_t index);
  void add_tensor_map(std::size_t index, const spec::TensorMap& map);
  void add_buffer(std::size_t index);
  void add_scalar(std::size_t offset, ElementType type, std::span<const Expression> value);
  void add_steps();
  bool resize_call(Formulas::Evaluation& at, std::size_t index, Sizing& sizing) const;

  const std::shared_ptr<const Plan> plan_;
  const Space& space_;
  const Scope scope_;
  Formulas formulas_;
  std::vector<std::pair<Id, Value>> kept_;
  std::vector<bool> required_;  // by problem value
  std::vector<Call> calls_;
  std::vector<std::size_t> tensor_maps_;  // their offsets in the frame
  std::vector<Buffer> buffers_;
  std::vector<Scalar> scalars_;
};

}  // namespace varitune
