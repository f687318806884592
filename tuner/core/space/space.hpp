// A search space as its file describes it. docs/space-files.md explains each key.
// `reader` makes a Space of a file and `writer` prints one, `expression` evaluates its formulas,
// and `domain` lists the configurations that its constraints allow.
// Every `place` is for messages, as "blur.json:12:18: arguments[1]".
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/data/element_type.hpp"
#include "core/space/device_info.hpp"
#include "core/space/expression.hpp"
#include "core/space/ranges.hpp"
#include "core/support/json.hpp"

namespace varitune {

enum class Role { in, out, inout, scratch };
enum class CacheMode { warm, cold };
enum class CompilerKind { automatic, nvrtc, nvcc };

struct TextureStyle {
  enum class Layout { linear, pitched, array, surface } layout = Layout::linear;
  enum class Address { clamp, border, wrap, mirror } address = Address::clamp;
  enum class Filter { point, linear } filter = Filter::point;
  bool normalized = false;  // coordinates in [0, 1), which wrap and mirror need
  bool flat = false;        // an array of three dimensions is read as 2D, with the last two as one

  bool is_surface() const { return layout == Layout::surface; }
  /// Whether it has a third dimension, over a buffer of this shape.
  bool is_volume(const Shape& shape) const {
    return shape.size() == 3 && !flat && (layout == Layout::array || is_surface());
  }
  bool operator==(const TextureStyle&) const = default;
};

/// The file's parts, with expressions and `{X}` placeholders still in them.
namespace spec {

struct Parameter {
  std::string name;
  std::string place;
  /// Literal values, or an expression for them, which may name problem values and `device.*`.
  std::variant<std::vector<Value>, Expression> values;
  std::optional<Expression> when;
  std::optional<Value> default_value;
  bool define = true;

  /// Its values for the problem and device in `scope`, each once. There is at least one.
  std::vector<Value> list(const Scope& scope) const;
  /// Its stated default, or else the first of those values.
  Value default_in(const Scope& scope) const;
};

struct Define {
  std::string name;
  Expression value;
};

/// A scalar, or in its place the name of an argument: a struct's field, or what a step passes.
struct Operand {
  std::string place;
  std::string name;
  std::string type;               // empty where `name` refers to an argument, or is `seed`
  std::vector<Expression> value;  // one for all lanes, or one for each

  // The rest is for fields. Those of a nested struct are listed among the outer one's.
  std::optional<Expression> count;  // of an array
  int opens = 0, closes = 0;        // how many nested structs start with it, and end with it
  std::string path;                 // within its argument's JSON: "/fields/1/fields/0"
};

struct Step {
  std::string place;
  std::vector<std::string> clear;  // buffers to zero; where there are any, nothing is launched
  std::string entry;               // the kernel's, unless the step names another
  std::vector<Expression> block, grid, cluster;
  std::optional<Expression> shared_bytes;
  std::optional<Expression> cooperative;
  std::optional<Expression> overlap;
  std::optional<Expression> when;
  /// Left out: every argument but the symbols, in order.
  std::optional<std::vector<Operand>> arguments;
};

/// Steps whose kernels come from one source file.
struct Pipeline {
  std::string source;  // the kernel's, unless it names another
  std::vector<Step> steps;
};

struct Fill {
  enum class Kind { constant, uniform, normal, values, expression, file, kernel, given } kind{};
  std::string place;
  /// The constant; the two bounds; mean and deviation; the values; or the expression in `i`.
  /// For `values`, each may give a list, and the lists are joined.
  std::vector<Expression> operands;
  std::string file;
  Pipeline kernel;
  std::shared_ptr<const Bytes> given;  // the content, from a program and never from a space file
  /// Fills with the same seed draw the same numbers. Left out, the argument's name decides.
  std::optional<std::uint64_t> seed;
};

struct Tolerance {
  Expression abs, rel;
};

struct Scalar {
  std::string type;
  std::vector<Expression> value;  // one for all lanes, or one for each
};

struct Struct {
  std::vector<Operand> fields;
};

struct Buffer {
  std::string type;
  std::vector<Expression> shape;
  Role role = Role::in;
  std::optional<Fill> fill;
  std::optional<Tolerance> tolerance;     // its own, or else the space's
  bool compared = true;                   // false under `"compare": "none"`
  std::vector<Expression> compare_shape;  // empty: all of it
  bool any_order = false;
};

/// Or a surface, which is a texture that kernels can write.
struct Texture {
  std::string buffer;  // the one that it reads
  TextureStyle style;
};

struct TensorMap {
  std::string buffer;
  std::vector<Expression> box;  // slowest first
  std::optional<Expression> swizzle;
  bool fills_with_nan = false;
};

struct PointerList {
  std::vector<std::string> buffers;
  bool is_field = false;  // it was written inside a struct, and no step gets it by default
};

struct Argument {
  std::string name;
  std::string place;
  /// Source fingerprints hash the index, so a new kind goes last.
  std::variant<Scalar, Struct, Buffer, Texture, TensorMap, PointerList> kind;
  std::optional<Expression> when;
  bool symbol = false;

  /// Null where it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  const Buffer& buffer() const { return std::get<Buffer>(kind); }
  /// None unless it is a struct.
  std::span<const Operand> fields() const {
    return as<Struct>() ? as<Struct>()->fields : std::span<const Operand>();
  }
  bool is_passed_by_default() const {
    return !symbol && !(as<PointerList>() && as<PointerList>()->is_field);
  }
  bool has_role(Role role) const { return as<Buffer>() != nullptr && buffer().role == role; }
  bool is_output() const { return has_role(Role::out) || has_role(Role::inout); }
};

struct Reference {
  enum class Kind { none, launch, parameters, files } kind = Kind::none;
  std::string place;
  Pipeline launch;
  Values parameters;
  std::map<std::string, std::string> files;  // by buffer
  std::map<std::string, Fill> fills;         // by buffer: outputs given as a formula
};

/// How the file asks to be searched. The command line overrides each.
struct Search {
  std::optional<std::string> strategy;
  std::optional<std::uint64_t> trials;
  std::optional<double> seconds;
  std::optional<double> fraction;  // of the valid configurations
};

}  // namespace spec

struct Space {
  std::string file;  // as messages name it
  Path folder;       // what its paths are relative to
  /// The file as plain JSON, with `name` filled in. Reading it again gives this same space.
  std::shared_ptr<const Json> document;

  std::string name;
  std::string description;
  std::optional<std::string> code;  // the text of `launch.source`, where the space holds it
  std::string entry;
  std::vector<std::string> options;
  std::vector<std::string> include_dirs;
  CompilerKind compiler = CompilerKind::automatic;
  std::vector<Problem> problems;  // expanded; one empty problem where the file has none
  std::vector<ProblemRange> ranges;
  std::vector<spec::Parameter> parameters;
  std::vector<spec::Define> defines;  // in dependency order
  std::vector<Expression> constraints;
  std::vector<spec::Argument> arguments;
  spec::Pipeline launch;
  spec::Reference reference;
  std::optional<Expression> bytes, flops;
  CacheMode cache = CacheMode::warm;
  double sustained_s = 0;  // how long each finalist runs before it is timed
  spec::Search search;
  std::vector<std::string> automatic;  // the rewrites that the tuner may use
  bool inexact = false;
  std::vector<std::string> varying;  // the scalars, or "grid", that must not become constants

  /// The position of an argument in `arguments`.
  std::optional<std::size_t> find_argument(std::string_view argument) const;
  /// Whether the problems have a value of this name.
  bool is_problem_value(std::string_view word) const;
  /// Whether an expression reads a parameter, directly or through defines.
  bool depends_on_parameters(const Expression& expression) const;
  /// The problem values that it reads, directly or through defines.
  std::vector<std::string> problem_values_read(const Expression& expression) const;
  /// Binds the problem, `device.*`, the configuration and the defines. Defines that read a value
  /// which is not given, as with an empty configuration, stay unbound. A define with a problem
  /// value's name only sets the macro: in expressions, the name still means the problem's value.
  Scope scope(const Problem& problem, const DeviceInfo& device,
              const Configuration& configuration = {}) const;
  /// `given` with its missing values from the first problem. Unknown names are an InputError.
  /// A whole number becomes 2 or 2.0 as the space has it, because as a macro the two differ.
  Problem complete(const Problem& given) const;
};

/// Whether it is a buffer of the caller's that a wide load could read. One of a single element,
/// such as a counter, often lies within another array, and no such load fits it.
bool may_need_alignment(const spec::Argument& argument);

/// Throws InputError, starting with `place`, unless a parameter or a problem can have this value.
void check_value(const Value& value, std::string_view place);

/// Those of a problem's values that are no sizes, such as an element type.
Problem string_values(const Problem& problem);

/// The `device.*` names of expressions.
Values device_values(const DeviceInfo& device);

/// `text` with each `{X}` replaced by the value of X. Errors start with `place`.
std::string substitute(std::string_view text, const Scope& scope, std::string_view place);
/// The names X of the `{X}` in `text`.
std::vector<std::string> placeholders(std::string_view text);

/// The problem values that the buffers' shapes follow from.
std::set<std::string> sizes_in_shapes(const Space& space);

}  // namespace varitune
