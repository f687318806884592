// The answers of the expression `file_shape`. They travel with a bundle, so that a worker, or a
// node that cannot see the files, reads a space exactly as the process that sent it does.
#pragma once

#include <map>
#include <string>

#include "core/data/element_type.hpp"
#include "core/support/files.hpp"

namespace varitune {

using FileShapes = std::map<std::string, Shape>;

/// The answer that was adopted for this path, or else the file's own shape.
Shape answer_file_shape(const Path& path);

/// The latest answer that this process has given or adopted for each path.
FileShapes file_shape_answers();
void adopt_file_shapes(const FileShapes& shapes);

}  // namespace varitune
