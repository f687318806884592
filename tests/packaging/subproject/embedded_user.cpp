#include <cstdio>

#include <varitune/embedded/patches.hpp>

int main() {
  const auto choice = varitune::Lookup(varitune::embedded::patches).find({"Some GPU", 90}, {});
  std::puts(choice.parameters.text().c_str());
  return choice.stale.has_value() ? 0 : 1;  // known only where the sources came along
}
