#include "core/space/file_shapes.hpp"

#include <mutex>

#include "core/data/array_file.hpp"

namespace varitune {
namespace {

struct Answers {
  std::mutex mutex;
  FileShapes given, adopted;
};

Answers& answers() {
  static Answers all;
  return all;
}

}  // namespace

Shape answer_file_shape(const Path& path) {
  const std::lock_guard lock(answers().mutex);
  const auto adopted = answers().adopted.find(path);
  if (adopted != answers().adopted.end()) return adopted->second;
  const Shape shape = file_shape(path);
  return answers().given[path] = shape;
}

FileShapes file_shape_answers() {
  const std::lock_guard lock(answers().mutex);
  FileShapes all = answers().adopted;
  all.insert(answers().given.begin(), answers().given.end());
  return all;
}

void adopt_file_shapes(const FileShapes& shapes) {
  const std::lock_guard lock(answers().mutex);
  for (const auto& [path, shape] : shapes) {
    if (!answers().given.contains(path)) answers().adopted[path] = shape;
  }
}

}  // namespace varitune
