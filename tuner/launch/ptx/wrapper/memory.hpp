// The memory that the wrapper reaches through C++ pointers, and so lets the optimiser reason about.
//
// A base is a pointer among the kernel's parameters, or its one local array. Beside each register
// that comes from a base, the variable `o<id>` holds its distance from that base, and accesses go
// through the base plus that distance. The optimiser drops whichever of the two is not needed.
#pragma once

#include "launch/ptx/analysis/origins.hpp"

namespace varitune::ptx {

class WrappedMemory {
 public:
  struct Pointer {
    Field field;
    bool is_read_only = false;  // nothing changes its buffer while the kernel runs
    bool is_restricted = false;
  };

  /// With `separate`, the kernel's written buffers are taken to overlap no other.
  WrappedMemory(const Kernel& kernel, const Flow& flow, bool separate);

  /// The wrapper's parameters, `p0` and so on.
  const std::vector<Pointer>& pointers() const { return pointers_; }
  /// The local array that C++ now declares, or null.
  const Variable* local_array() const { return local_; }
  /// Those of the local array and of the distances.
  std::string declarations() const;

  /// C++ for an ordinary access through a base, or for taking the address of one.
  std::optional<std::string> restate(std::size_t at) const;
  /// What keeps the distances of a statement's results right. The first part goes before the
  /// statement and the second after it.
  std::pair<std::string, std::string> follow(std::size_t at) const;

 private:
  using Base = std::size_t;  // among the pointers, and after them the local array

  void find_pointers(const Kernel& kernel, bool separate);
  void find_registers();
  bool is_ordinary(std::size_t at) const;
  std::optional<Base> base_of_access(std::size_t at) const;
  std::optional<Base> base_taken_by(const Statement& statement) const;
  std::string name_of(Base base) const;
  std::string address(Base base) const;
  std::string distance(const Operand& operand, Base base) const;

  const Function& entry_;
  const Flow& flow_;
  const Origins origins_;
  const Variable* local_ = nullptr;
  std::vector<Pointer> pointers_;
  std::vector<std::optional<Base>> bases_;  // by register
};

}  // namespace varitune::ptx
