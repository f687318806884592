#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "core/source/signature.hpp"
#include "tools/arrays/call.hpp"

namespace varitune {

/// Reads a space that a program gives as a document. Its paths start at the working directory.
Space parse_given_space(Json document);

/// A space that lacks its arguments and its problem. The kernel's signature gives their names, and
/// each call their types and shapes.
class DraftedSpace {
 public:
  using Names = std::set<std::string>;

  /// `keys` has those of a space file, with `outputs`, `inouts` and `shapes`. Throws InputError.
  explicit DraftedSpace(Json keys);

  const CallForm& form() const { return form_; }

  struct Draft {
    Json document;
    /// Equal for calls that differ only in their sizes and in the values of their real numbers.
    std::string kind;
    Problem problem;
    /// Whether an array's extent follows from no named size. Nothing then says how large that array
    /// has to be at other sizes.
    bool has_unnamed_extent = false;
  };
  /// `read` are outputs that turn out to be inputs too. Throws InputError, naming the argument.
  Draft draft(const Call& call, const Names& read = {}) const;

 private:
  void read_signature();
  void name_template_arguments();
  bool is_template_type(const std::string& name) const;
  Problem sizes_of(const Call& call) const;
  std::string type_of(std::size_t slot, const Call& call, Problem& problem) const;

  Json keys_, shapes_;
  Names outputs_, inouts_;
  KernelSignature signature_;
  std::vector<std::string> types_;  // by slot; empty where the signature does not tell
  CallForm form_;
};

}  // namespace varitune
