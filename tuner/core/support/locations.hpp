// Where things are on this machine. Paths relative to the running program come first, so that a
// build or an installation still works after it has been moved.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/files.hpp"

namespace varitune {

std::string_view version();

/// An environment variable that is set and not empty.
std::optional<std::string> environment(const char* name);

Path executable_dir();
/// Has that stand for another folder, where the program is an interpreter. Call it before all else.
void set_executable_dir(Path folder);

/// The folder that holds search_spaces/, kernel_templates/ and cache/: installed, or the checkout.
std::optional<Path> data_dir();
/// Names the installed folder, in an application that lives elsewhere. The text must stay.
void suggest_data_dir(const char* folder);

/// `$XDG_CACHE_HOME/varitune`, for what is safe to delete. It may not exist, or not be writable.
Path user_cache_dir();

/// Folders that may be a CUDA toolkit, with include/ and lib/ or lib64/, the likeliest first.
std::vector<Path> toolkit_roots();

/// A program on PATH.
std::optional<Path> find_program(std::string_view name);
/// A program in the bin/ of one of toolkit_roots(), or else on PATH.
std::optional<Path> find_toolkit_program(std::string_view name);

}  // namespace varitune
