// A recorded launch in the terms of a space file.
#pragma once

#include "core/space/writer.hpp"
#include "tools/draft/proposed_kernel.hpp"
#include "tools/injection/recording.hpp"

namespace varitune::capture {

using injection::Recording;

/// The key in a space file for a C++ type that is a view. Empty for any other.
std::string view_kind(const Interface& interface, const std::string& type);
/// Throws Error where a type is or holds a view, in a place where none is looked for.
void refuse_hidden_views(const Interface& interface, const std::string& type,
                         const std::string& name);

/// What the source or the PTX of a kernel tells of its parameters.
struct KernelParameters {
  std::vector<ParameterType> types;
  std::vector<std::string> names;
  std::vector<Variable> declared;  // it may be empty
  Interface interface;
  std::function<bool(std::string_view symbol)> reads;
  std::vector<Values::Entry> tunables;  // its own parameters in the space, with their first values
};

KernelParameters parameters_of(const ProposedKernel& kernel, const Proposal& proposal);

/// A recording's memory and arguments, as a space file has them.
class RecordedArguments {
 public:
  /// Throws Error where the kernel takes what cannot be recorded.
  RecordedArguments(const Recording& recording, KernelParameters kernel);

  /// Moves the data into a space's folder, with the source of any generator.
  void move_files(const Path& folder) const;

  /// The buffers that changed.
  std::set<std::string> changed() const;
  /// Those among `outputs` are `out`, and the others that changed are `inout`.
  Json list(const std::set<std::string>& outputs) const;
  /// The launch's arguments.
  const std::vector<std::string>& passed() const { return passed_; }
  /// The value of `reference`.
  Json reference() const;
  std::uint64_t bytes() const;
  /// The name of a region's buffer. Empty where it has none.
  std::string name_of(const Recording::Region& region) const;

 private:
  struct Buffer {
    const Recording::Region* region;
    std::string name;
    ElementType type;
    Shape shape;  // empty, unless a view gives it one

    std::uint64_t bytes() const {
      return shape.empty() ? region->size : element_count(shape) * type.size();
    }
    bool can_be_pointed_to() const { return region->symbol.empty() && region->address != 0; }
  };

  std::string unique(std::string name);
  std::optional<std::string> buffer_at(const std::byte* pointer, const std::string& name,
                                       const std::string& type);
  void add_buffer(const Recording::Region& region, const std::string& name,
                  const std::string& type);
  void add_parameter(std::size_t position, const ParameterType& type);
  Json fields(const Bytes& bytes, const std::string& name, const std::string& type);
  const Recording::View* find_view(std::string_view kind, std::span<const std::byte> value) const;
  std::string add_view(const std::string& kind, std::span<const std::byte> value,
                       const std::string& wanted_name);
  std::string mapped_buffer(const Recording::View& map, const std::string& name);
  Json box_of(const Recording::View& map) const;
  std::map<std::size_t, std::string> add_views_in_struct(const Bytes& bytes,
                                                         const std::string& name,
                                                         const std::vector<Variable>& declared);
  void add_symbol(const Recording::Region& region);
  bool has_pointers() const;
  std::string relinking_source() const;
  Json relinking_fill(const Buffer& table) const;

  const Recording& recording_;
  const KernelParameters kernel_;
  std::vector<Buffer> buffers_;
  std::vector<Json> values_;  // the scalars, views, structs and symbols with pointers
  std::vector<std::string> passed_;
  std::set<std::string> names_;
};

/// The launch as the host code computes it, where that agrees with the recording. Adds the
/// parameters that its block calls for.
ProposedLaunch propose_launch(const Recording& recording, ProposedKernel& kernel,
                              Proposal& proposal);

}  // namespace varitune::capture
