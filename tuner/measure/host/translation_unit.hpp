#pragma once

#include <string>
#include <vector>

#include "core/support/files.hpp"
#include "core/support/resources.hpp"
#include "core/variant/program.hpp"

namespace varitune {

/// The files of builtins/.
EmbeddedFiles host_builtins();

namespace host {

/// A program laid out as files for the system's compiler.
struct TranslationUnit {
  Path folder;  // to compile in: it stands for the space's, so logs name files as the user does
  Path text;    // for standard input: built-ins, macros, the user's source, then the exports
  std::vector<std::string> flags;
};

TranslationUnit write_translation_unit(const Program& program, const Path& root);

/// The message for what only a GPU can do.
std::string needs_gpu(std::string_view feature);

/// What a module exports its entries and symbols as, by their positions in the program.
std::string kernel_export(std::size_t entry);
std::string variable_export(std::size_t symbol);

}  // namespace host
}  // namespace varitune
