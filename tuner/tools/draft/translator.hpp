#pragma once

#include <functional>

#include "tools/draft/host_code.hpp"
#include "tools/draft/source_file.hpp"

namespace varitune {

/// Turns the host code's arithmetic at one launch into expressions of a space file.
class Translator {
 public:
  Translator(const SourceIndex& index, const Interface& interface, const LaunchSite& site)
      : index_(index), interface_(interface), site_(site.function) {}

  /// Nothing where it is more than plain arithmetic on names that can be followed.
  std::optional<std::string> translate(const HostExpression& expression);

  /// The names through which an expression merely passes a value on, the outermost first.
  std::vector<HostName> aliases(HostExpression expression) const;

  /// What names stand for in the launching function, and wherever they are macros.
  std::map<HostName, std::string> bound;
  /// Is told of each name that is a constant, or that cannot be followed (with no value). It may
  /// give an expression to put in its place.
  std::function<std::optional<std::string>(const std::string& name,
                                           const std::optional<std::string>& value)>
      name_size;

 private:
  struct Term;
  class Parser;

  std::optional<Term> term_of(const HostExpression& expression);
  std::optional<Term> look_up(const HostName& name, const HostExpression& use);

  const SourceIndex& index_;
  const Interface& interface_;
  const Declaration* site_;
  std::vector<const Token*> open_;  // the expressions being read, since definitions may form cycles
  int steps_ = 0;
};

}  // namespace varitune
