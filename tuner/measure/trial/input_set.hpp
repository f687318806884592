#pragma once

#include "measure/trial/runner.hpp"

namespace varitune {

/// Compiled programs, by Program::hash.
using Binaries = std::map<std::string, std::shared_ptr<const Binary>>;

/// Fills the buffers that kernels read. `binaries` holds the instance's setup programs.
void fill_inputs(Runner& runner, const Binaries& binaries, Draw draw);

/// The reference leaves a part of an output unwritten.
class PartlyWritten : public Error {
 public:
  PartlyWritten(const std::string& message, std::string name)
      : Error(message), output(std::move(name)) {}

  std::string output;
};

/// One draw of a problem's inputs, with the right outputs for it, all on the device.
class InputSet {
 public:
  struct Output {
    std::unique_ptr<Memory> memory;  // an output of few scalars has further draws after the first
    Expectation expectation;
  };

  /// Leaves the runner's buffers filled with it. Throws Error where the reference cannot be
  /// trusted. `stash` is a file, empty at first, in which a slow reference's outputs outlive this
  /// process, so that a crash does not cost another run of it.
  InputSet(Runner& runner, const Binaries& binaries, Draw draw, const Path& stash);
  /// One that is empty until `take`, for variations of `usual`.
  InputSet(Runner& runner, const InputSet& usual);

  /// Turns it to other inputs. Throws Error where the reference cannot be trusted on them.
  void take(std::shared_ptr<const Buffers::Originals> originals, LoadedVariant& reference);
  /// Allows each scalar of an output the float at `noise` on top of its tolerance.
  void allow_noise(std::size_t position, Address noise);

  const Buffers::Originals& originals() const { return *originals_; }
  /// Fills the runner's buffers with it again.
  void use() const { runner_.buffers().use(originals_); }
  /// Those that are compared, by position.
  const std::map<std::size_t, Output>& outputs() const { return outputs_; }
  /// The right content of an output.
  View right(std::size_t position, std::size_t draw = 0) const;
  /// How many of the compared scalars are NaN, or unless `nan_alone`, infinite.
  std::uint64_t count_non_finite(bool nan_alone = false) const;
  /// Whether the originals and the right outputs are still as its constructor made them.
  bool is_intact() const { return seal() == seal_; }
  std::uint64_t checksum() const;

 private:
  std::vector<const Memory*> memories() const;
  /// As `checksum`, but with the device's stamps where it has them.
  std::uint64_t seal() const;
  void allocate_outputs(bool can_draw_again);
  void take_given_outputs();
  void run_reference(LoadedVariant& reference, std::uint8_t poison);
  void keep_outputs(std::size_t draw);
  void draw_again(LoadedVariant& reference, const Binaries& binaries, Draw draw);
  void check_reference(LoadedVariant& reference);
  void expect(std::size_t position);
  std::vector<std::size_t> comparing_order() const;
  std::size_t draws(std::size_t position) const;
  bool unstash(const Path& stash);
  void keep_in(const Path& stash) const;

  Runner& runner_;
  std::shared_ptr<const Buffers::Originals> originals_;
  std::map<std::size_t, Output> outputs_;
  std::map<std::size_t, double> usual_sizes_;  // of a variation: each output's in the usual set
  Activity activity_ = Activity::reference;
  std::uint64_t seal_ = 0;
};

}  // namespace varitune
