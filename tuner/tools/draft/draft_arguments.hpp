#pragma once

#include "core/space/writer.hpp"
#include "tools/draft/launch_reader.hpp"

namespace varitune {

/// The `arguments` of a draft, for one kernel or for several that do the same job.
class DraftArguments {
 public:
  explicit DraftArguments(Proposal& proposal) : proposal_(proposal) {}

  /// Adds what a kernel takes, and returns the names to pass to it. A later kernel shares the
  /// first one's by position where their types agree, and otherwise by name.
  std::vector<std::string> add(const ProposedKernel& kernel, LaunchReader& reader, bool is_2d);

  /// The problem's width and, for an image, its height: the shape of a buffer that no allocation
  /// shows, slowest first. They join the problem when this is first called.
  const std::vector<std::string>& guessed_shape(const ProposedKernel& kernel, bool is_2d);

  const Json& list() const { return list_; }
  const SideNotes& notes() const { return notes_; }
  /// What a launch gets by default: all but the symbols.
  const std::vector<std::string>& names() const { return names_; }

 private:
  struct Source;

  void append(Json argument, const std::string& todo = "");
  void add_parameter(const Source& source, std::size_t position, const ParameterType& type);
  void add_buffer(const Source& source, const std::string& name, const ParameterType& type,
                  const std::optional<std::string>& bytes);
  void add_view(const Source& source, const std::string& name, const std::string& type);
  /// Adds the buffers that the fields point to.
  Json field_list(const Source& source, const std::string& owner,
                  const std::vector<Variable>& fields, int depth);
  void add_symbol(const Interface& interface, const Variable& constant);
  Json scalar(const Source& source, const std::string& name, const std::string& type,
              std::optional<std::string> value);
  std::string extent(const Interface& interface, std::string_view text, int depth = 0) const;

  Proposal& proposal_;
  Json list_ = Json::array();
  SideNotes notes_;
  int reals_ = 0, integers_ = 0;  // the scalars whose values were made up
  std::vector<std::string> names_, symbols_, shape_;
  std::vector<std::string> first_types_, first_names_;
};

}  // namespace varitune
