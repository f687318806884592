#include "core/store/size_tree.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/support/checked_json.hpp"

namespace varitune {

double SizeTree::product(std::uint32_t factors, std::span<const double> sizes) {
  double result = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) result *= (factors >> i & 1) != 0 ? sizes[i] : 1;
  return result;
}

bool SizeTree::Node::holds(std::span<const double> sizes) const {
  const double value = product(factors, sizes);
  return divisor > 0 ? std::fmod(value, divisor) == 0 : value <= limit;
}

const std::vector<std::uint8_t>& SizeTree::order_at(std::span<const double> sizes) const {
  const Node* node = nodes.data();
  while (node->order.empty()) node = node->holds(sizes) ? node + 1 : &nodes[node->above];
  return node->order;
}

void SizeTree::check(std::size_t sizes, std::size_t variants) const {
  bool sound = !nodes.empty();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    sound &= node.order.empty()
                 ? node.above > i + 1 && node.above < nodes.size() && node.factors >> sizes == 0
                 : node.order.size() == variants && std::ranges::max(node.order) < variants;
  }
  if (!sound) throw InputError("a rule's tree leads to a node or a variant that it does not have");
}

void to_json(Json& json, const SizeTree& tree) {
  json = Json::array();
  for (const SizeTree::Node& node : tree.nodes) {
    json.push_back(node.order.empty() ? Json::array({node.factors, node.limit, node.above})
                                      : Json::array({node.order}));
    if (node.divisor > 0) json.back().push_back(node.divisor);
  }
}

void from_json(const Json& json, SizeTree& tree) {
  tree.nodes.clear();
  for (const Json& node : json) {
    if (node.at(0).is_array()) {
      tree.nodes.push_back({.order = checked_get<std::vector<std::uint8_t>>(node[0])});
    } else {
      tree.nodes.push_back({checked_get<std::uint32_t>(node[0]), node.at(1).get<double>(),
                            checked_get<std::uint32_t>(node.at(2))});
      if (node.size() > 3) tree.nodes.back().divisor = checked_get<std::uint32_t>(node[3]);
    }
  }
}

}  // namespace varitune
