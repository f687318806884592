#include "core/variant/program.hpp"

#include "core/source/includes.hpp"
#include "core/support/hash.hpp"
#include "core/support/wire.hpp"

namespace varitune {

std::string Program::hash() const {
  Hash hash;
  hash.add(main).add(sources->size());
  for (const auto& [key, text] : *sources) hash.add(key).add(text);
  hash.add(macros.size());
  for (const Macro& macro : macros) hash.add(macro.name).add(macro.value);
  for (const auto* list : {&options, &include_dirs, &pre_includes, &entries, &symbols}) {
    hash.add(list->size());
    for (const std::string& item : *list) hash.add(item);
  }
  if (with_nvcc) hash.add("nvcc");
  return hash.hex();
}

std::optional<std::string> Program::resolve(const std::string& from, std::string_view name,
                                            bool quoted) const {
  for (const std::string& key : include_candidates(from, name, quoted, include_dirs)) {
    if (sources->contains(key)) return key;
  }
  return std::nullopt;
}

VARITUNE_WIRE(Program::Macro, name, value, from_parameter)
VARITUNE_WIRE(Program, sources, main, macros, options, include_dirs, entries, symbols, pre_includes,
              with_nvcc)

}  // namespace varitune
