#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "core/source/signature.hpp"
#include "tools/arrays/strided_view.hpp"

namespace varitune {

bool is_name_of_seed(const std::string& name);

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
  bool has_symbols() const { return !symbols_.empty(); }
  bool may_have_symbol(const std::string& name) const {
    return symbols_.contains(unqualified(name));
  }

  struct SymbolType {
    std::string type;
    Shape shape;

    bool operator==(const SymbolType&) const = default;
  };
  /// Which sizes the extents and strides of a call's arrays were taken to be.
  struct Naming {
    /// Of the contiguous arrays that `shapes` lacks.
    std::map<std::string, std::vector<std::string>> extents;
    /// The arrays that the space knows as flat runs of memory.
    std::map<std::string, StridedView> views;

    bool operator==(const Naming&) const = default;
  };
  /// What earlier calls have shown.
  struct Learnt {
    std::map<std::string, SymbolType> symbols;
    Names no_sizes;  // see Draft::free_integers
    Names sizes;     // the numbers that a warm-up has settled as sizes
    /// A call takes the first that suits it, so that numbers which happen to be equal do not make
    /// it a call of another kind.
    std::vector<Naming> namings;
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
    Naming naming;
    /// Whole numbers that are seeds, or too large to be sizes. They are data, as reals are.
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
  /// With no `earlier`, these guess. Nothing where that does not suit the call.
  std::optional<Draft> draft_like(const Naming* earlier, const Call& call, const Learnt& learnt,
                                  const Names& read) const;
  std::optional<Json> shape_of(std::size_t slot, const Array& array, const Naming* earlier,
                               Draft& draft) const;
  Problem possible_strides(std::size_t slot, const Problem& problem) const;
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
