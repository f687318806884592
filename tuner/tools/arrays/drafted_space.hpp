#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "core/source/signature.hpp"
#include "tools/arrays/strided_view.hpp"

namespace varitune {

/// Reads a space that a program gives as a document. Its paths start at `folder`.
Space parse_given_space(Json document, const Path& folder);

/// A space that lacks its arguments and its problem. The kernel's signature gives their names, and
/// each call their types and shapes.
class DraftedSpace {
 public:
  using Names = std::set<std::string>;

  /// `keys` has those of a space file, with `outputs`, `inouts`, `shapes` and `strides`. Its paths
  /// start at `folder`. Throws InputError.
  DraftedSpace(Json keys, Path folder);

  const CallForm& form() const { return form_; }
  bool may_have_symbol(const std::string& name) const {
    return symbols_.contains(unqualified(name));
  }

  struct SymbolType {
    std::string type;
    Shape shape;

    bool operator==(const SymbolType&) const = default;
  };
  /// What earlier calls have shown.
  struct Learnt {
    std::map<std::string, SymbolType> symbols;
    Names no_sizes;  // see Draft::free_integers
    /// What a warm-up has settled, so that no size in its range makes a call of another kind: the
    /// numbers that stay sizes, and the ways in which each array's extents are named.
    Names sizes;
    std::map<std::string, std::set<std::vector<std::string>>> extents;
  };
  struct Draft {
    Json arguments = Json::array();
    std::vector<std::string> constraints;  // beside those of the keys
    /// Equal for calls that differ only in their sizes and in the values of their free numbers,
    /// wherever the sources lie.
    std::string kind;
    std::string kind_with_folders;  // the same, as the first releases stored it
    Problem problem;
    /// The problem values that stand for an array's extent which follows from no named size.
    Names unnamed_extents;
    /// The names that were guessed for the extents of contiguous arrays.
    std::map<std::string, std::vector<std::string>> guessed_extents;
    /// The arrays that the space knows as flat runs of memory.
    std::map<std::string, StridedView> views;
    /// Whole numbers that are too large to be sizes, such as a seed. They are data, as reals are.
    Names free_integers;
  };
  /// `read` are outputs that turn out to be inputs too. Throws InputError, naming the argument.
  Draft draft(const Call& call, const Learnt& learnt, const Names& read = {}) const;
  /// Reads the sources anew.
  Bundle bundle_of(const Draft& draft) const;

 private:
  /// The keys as a draft's two kinds have them.
  struct KeysAsText {
    std::string without_folders, with_folders;
  };

  Json keys_with(const std::vector<std::string>& constraints) const;
  KeysAsText as_text(const std::vector<std::string>& constraints) const;
  void read_signature();
  void name_template_arguments();
  bool is_template_type(const std::string& name) const;
  Names free_integers(const Call& call, const Learnt& learnt) const;
  Problem sizes_of(const Call& call, const Names& free) const;
  std::string type_of(std::size_t slot, const Call& call, Problem& problem) const;
  Json shape_of(std::size_t slot, const Array& array, const Learnt& learnt, Draft& draft) const;
  StridedView view_of_array(std::size_t slot, const Array& array, Problem& problem) const;

  Json keys_, shapes_, strides_;
  KeysAsText plain_text_;  // without further constraints
  Path folder_;
  Names outputs_, inouts_, symbols_;
  KernelSignature signature_;
  std::vector<std::string> types_;  // by slot; empty where the signature does not tell
  CallForm form_;
};

}  // namespace varitune
