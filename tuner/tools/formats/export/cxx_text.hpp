// Names, values and conditions as C++ source.
#pragma once

#include "core/space/space.hpp"

namespace varitune::cxx {

std::string identifier(std::string name);

/// Each can hold all that those before it can, but for negative numbers in `uint64`.
enum class Type { boolean, int32, int64, uint64, real, string };

/// A struct with a member for each name of the values that it has been shown.
class Record {
 public:
  void cover(const Values& values);

  std::string definition(std::string_view name) const;
  std::string initializer(const Values& values) const;

 private:
  struct Member {
    std::string name;
    Type type = Type::boolean;
    bool has_negative = false;
  };

  std::vector<Member> members_;
};

/// A condition on `p`, a struct of the problem's whole numbers. `constants` has all its other
/// names. It calls `floor_div`, `modulo`, `least` and `most`. Nothing where it is more than integer
/// arithmetic.
std::optional<std::string> condition(const Space& space, const Expression& expression,
                                     const Scope& constants);

}  // namespace varitune::cxx
