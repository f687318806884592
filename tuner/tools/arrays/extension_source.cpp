#include "tools/arrays/extension_source.hpp"

#include <algorithm>
#include <list>

#include "core/source/declarations.hpp"
#include "core/source/includes.hpp"
#include "core/source/scan.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

bool starts_with_any(std::string_view text, std::string_view prefixes) {
  return std::ranges::any_of(split(prefixes, ' '),
                             [&](std::string_view each) { return text.starts_with(each); });
}

bool is_framework_header(std::string_view name) {
  return starts_with_any(name, "torch/ ATen/ c10/ THC/ pybind11/ Python.h");
}

/// The other headers declare device functions outside the framework's namespaces, so no name shows
/// that a kernel uses them.
bool is_host_interface(std::string_view name) {
  return starts_with_any(name,
                         "torch/ pybind11/ Python.h c10/ ATen/ATen.h ATen/Dispatch ATen/core/ "
                         "ATen/ops/ ATen/cuda/CUDAContext ATen/cuda/Exceptions.h");
}

/// What those headers bring along for device code.
constexpr const char* implied_name = "implied_by_pytorch.h";
constexpr const char* implied_text =
    "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n#include <algorithm>\n#include <cfloat>\n"
    "#include <cmath>\n#include <cstdint>\n#include <limits>\n#include <type_traits>\n";

bool is_device_code(const Declaration& declaration) {
  return contains(declaration.tokens, "__global__") || contains(declaration.tokens, "__device__");
}

/// Empty where it declares none, as `using namespace at;`.
std::string_view declared_name(const Declaration& declaration) {
  if (declaration.is_function()) return declaration.name();
  TokenSpan tokens = declaration.tokens;
  if (contains(tokens, "namespace") && !contains(tokens, "=")) return {};
  const std::size_t start = tokens.front().is("template") ? 2 : 0;
  for (std::size_t i = start; i + 1 < tokens.size(); ++i) {
    const bool is_type = is_among(tokens[i].text, "struct class") && i + 2 < tokens.size() &&
                         is_among(tokens[i + 2].text, "{ : < final");
    if (is_type) return tokens[i + 1].text;
    if (start == 0 && is_among(tokens[i + 1].text, "= ; [ {")) return tokens[i].text;
  }
  return {};
}

/// The declarations that need the framework, by themselves or through another.
class Bindings {
 public:
  explicit Bindings(const Sources& sources) {
    for (const auto& [key, text] : sources) {
      const Outline& file = files_.emplace_back(outline(text));
      for (const TokenSpan directive : file.directives) {
        if (directive.size() > 1 && directive[0].is("define")) macros_.push_back(directive);
      }
      std::ranges::copy(declarations(file.code), std::back_inserter(others_));
    }
    while (spread()) {
    }
  }

  /// Whether the kernel is among them. With no name, any kernel counts.
  bool hold(std::string_view kernel) const {
    return std::ranges::any_of(found_, [&](const Declaration& each) {
      return each.is_kernel() && (kernel.empty() || each.name() == kernel);
    });
  }

  /// Whether one brings names in that no token shows to be the framework's.
  bool open_a_namespace() const {
    return std::ranges::any_of(found_,
                               [](const auto& each) { return declared_name(each).empty(); });
  }

  std::vector<Token> tokens() const {
    std::vector<Token> all;
    for (const Declaration& each : found_)
      all.insert(all.end(), each.tokens.begin(), each.tokens.end());
    return all;
  }

 private:
  bool needs_framework(TokenSpan tokens, bool is_on_device) const {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view word = tokens[i].text;
      const bool is_scope = (i + 1 < tokens.size() && tokens[i + 1].is("::")) ||
                            (i > 0 && tokens[i - 1].is("namespace"));
      if ((is_scope && is_among(word, "at c10 torch py pybind11")) || names_.contains(word) ||
          starts_with_any(word, "AT_ C10_ TORCH_ PYBIND11_ CUDA_KERNEL_ PyObject PyMODINIT") ||
          (!is_on_device && host_functions_.contains(word)))
        return true;
    }
    return false;
  }

  bool spread() {
    const std::size_t before = macros_.size() + others_.size();
    std::erase_if(macros_, [&](TokenSpan macro) {
      if (!needs_framework(macro.subspan(2), true)) return false;
      names_.insert(macro[1].text);
      return true;
    });
    std::erase_if(others_, [&](const Declaration& each) {
      if (!needs_framework(each.tokens, is_device_code(each))) return false;
      // A binding often has the name of a device function, which could not call it.
      const bool is_host_function = each.is_function() && !is_device_code(each);
      (is_host_function ? host_functions_ : names_).insert(declared_name(each));
      found_.push_back(each);
      return true;
    });
    return macros_.size() + others_.size() < before;
  }

  std::list<Outline> files_;
  std::vector<TokenSpan> macros_;
  std::vector<Declaration> others_, found_;
  Words names_, host_functions_;
};

}  // namespace

Bundle make_bundle_without_bindings(Space space, const std::string& kernel) {
  Space bare = space;
  const std::size_t left_out = std::erase_if(bare.include_dirs, [&](const std::string& dir) {
    return std::ranges::any_of(split("ATen/ATen.h torch/all.h Python.h", ' '), [&](auto header) {
      std::error_code ignored;
      return exists(space.folder / dir / header, ignored);
    });
  });
  Bundle own = make_bundle(std::move(bare));
  Sources sources = *own.sources;
  bool has_bindings = false;
  for (const auto& [key, text] : *own.sources) {
    Edits edits;
    for (const Include& include : find_includes(tokenize(text)).named) {
      const auto is_own = [&](const std::string& each) { return own.sources->contains(each); };
      if (!is_framework_header(include.name()) ||
          std::ranges::any_of(
              include_candidates(key, include.name(), include.quoted(), own.space.include_dirs),
              is_own))
        continue;
      if (!is_host_interface(include.name())) return make_bundle(std::move(space));
      edits.emplace_back(include.spelling, '"' + std::string(implied_name) + '"');
    }
    if (edits.empty()) continue;
    has_bindings = true;
    sources[key] = edited(text, std::move(edits));
    sources[source_key(Path(key).parent_path() / implied_name)] = implied_text;
  }
  if (!has_bindings && left_out == 0) return own;
  const Bindings bindings(sources);
  const bool has_real_headers = left_out > 0;
  if (!has_bindings || bindings.hold(kernel) || (has_real_headers && bindings.open_a_namespace()))
    return make_bundle(std::move(space));
  blank(sources, bindings.tokens());
  // The folders that were left out may hold other libraries too, and those are read now.
  return make_bundle(std::move(space), std::move(sources));
}

}  // namespace varitune
