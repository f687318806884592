#include "tools/draft/guesses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"

namespace varitune::guess {
namespace {

/// Without case and underscores: "blocksizex".
std::string plain(const std::string& name) {
  std::string text = to_lower(name);
  std::erase(text, '_');
  return text;
}

bool is_one_of(const std::string& name, std::string_view list) {
  return is_among(plain(name), list);
}

bool has_one_of(const std::string& name, std::string_view list) {
  return std::ranges::any_of(split(list, ' '), [text = plain(name)](std::string_view part) {
    return text.find(part) != std::string::npos;
  });
}

std::vector<Value> starting_with(const Value& first, std::vector<Value> others) {
  std::erase(others, first);
  others.insert(others.begin(), first);
  return others;
}

bool is_flag(const Tunable& tunable) {
  const std::string name = to_lower(tunable.name);
  return name.starts_with("use_") || name.starts_with("enable_") || tunable.fallback == "0" ||
         (tunable.is_switch && (tunable.fallback.empty() || tunable.fallback == "1"));
}

}  // namespace

std::optional<int> block_axis(const std::string& name, const std::vector<std::string>& bound) {
  if (is_one_of(name, "blocky blocksizey blockdimy blockh blockheight blockrows threadsy bdy"))
    return 1;
  if (is_one_of(name,
                "block blocksize blockdim blockx blocksizex blockdimx blockw blockwidth "
                "blockthreads threads threadsx numthreads nthreads threadsperblock tpb bdx")) {
    return 0;
  }
  const auto factor = std::ranges::find(bound, name);
  if (factor == bound.end() || bound.size() > 2 || has_one_of(name, "max")) return std::nullopt;
  return static_cast<int>(factor - bound.begin());
}

bool is_problem_size(const std::string& name) {
  return is_one_of(name, "n m k size length len count") || is_width(name) || is_height(name);
}

bool may_be_size(const std::string& name) {
  return name.size() <= 2 || name.ends_with('W') || name.ends_with('H') ||
         has_one_of(name, "num count size len elem width height depth rows cols dim");
}

bool is_width(const std::string& name) {
  return is_one_of(name, "w nx cols ncols columns width imagewidth gridwidth");
}

bool is_height(const std::string& name) {
  return is_one_of(name, "h ny rows nrows height imageheight gridheight");
}

bool is_output(const std::string& name) {
  return has_one_of(name, "out dst dest result") && !has_one_of(name, "inout");
}

bool is_reference(const std::string& name) {
  return has_one_of(name, "reference naive golden") || to_lower(name).ends_with("_ref");
}

bool is_tile_size(const std::string& name) {
  if (has_one_of(name, "warpsize max min numblocks nblocks blockcount blocksper") ||
      is_problem_size(name))
    return false;
  return block_axis(name, {}) || is_one_of(name, "bm bn bk tm tn tk wm wn bs bx by tx ty ts") ||
         has_one_of(
             name,
             "tile block thread warps unroll chunk steps stages pad coarse items vecsize wgsize");
}

bool rounds_up_quotient(const std::string& function) {
  return is_one_of(
      function, "cdiv ceildiv divceil divup idivup updiv divroundup divideroundup divideup divru");
}

std::vector<Value> values(const Tunable& tunable, std::optional<int> axis) {
  const Value given = Value::parse(tunable.fallback);
  if (given.is_bool()) return {given, !given.as_bool()};
  std::vector<Value> list{1, 2, 4};
  if (is_flag(tunable)) {
    list = {0, 1};
  } else if (axis == 0) {
    list = {32, 64, 128, 256};
  } else if (!axis && given.is_integer() && given.as_double() > 1 && given.as_double() < 1e9) {
    list = {given.as_int() / 2, given.as_int() * 2};
  }
  return given.is_integer() ? starting_with(given, list) : list;
}

std::vector<Value> block_values(const Value& given, int axis, std::size_t axes, bool is_square) {
  if (is_square) return starting_with(given, {4, 8, 16, 32});
  if (axis > 0) return starting_with(given, {1, 2, 4, 8, 16, 32});
  if (axes > 1) return starting_with(given, {8, 16, 32, 64, 128});
  return starting_with(given, {32, 64, 128, 256, 512, 1024});
}

}  // namespace varitune::guess
