#pragma once

#include "core/source/source_index.hpp"

namespace varitune {

/// The code that a kernel reaches by name, as against the host code around it.
class KernelCode {
 public:
  KernelCode(const SourceIndex& index, std::string_view kernel);

  /// Whether it has the word, or stands under or around an `#if` that does.
  bool reads(std::string_view word) const { return words_.contains(word); }
  /// Whether it has a word that starts so.
  bool reads_any(std::string_view prefix) const;
  /// Whether it has, say, `blockDim.y`.
  bool reads(std::string_view built_in, int axis) const;
  /// The names that `blockIdx` is multiplied by along an axis. "blockDim" stands for that axis's.
  std::vector<std::string_view> block_strides(int axis) const;

  enum class Access { reads, writes, unknown };
  /// What the kernel's own body does with the elements of a pointer.
  Access access(std::string_view pointer) const;

 private:
  void add(const SourceIndex& index, TokenSpan tokens);
  void note(TokenSpan part);
  bool meets_code(const Token& first, const Token& last) const;
  void read_conditions(const SourceIndex& index, const Outline& file);

  TokenSpan body_;
  std::vector<TokenSpan> parts_;
  std::map<const char*, const char*> starts_by_end_;  // the text of the parts, without overlaps
  Words words_;
};

/// "x", "y" or "z".
inline std::string_view axis_name(int axis) { return std::string_view("xyz").substr(axis, 1); }

}  // namespace varitune
