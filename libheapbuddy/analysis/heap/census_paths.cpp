#include "libheapbuddy/analysis/heap/census_paths.h"

#include <algorithm>

#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {
namespace {

bool is_array(const CensusType& type) { return type.name.ends_with(']'); }

// The steps by which most of a node's objects were found from others of that node, if they were.
std::vector<CensusLink> loop_of(const Census& census, const CensusLink& closing) {
  std::vector<CensusLink> steps{closing};
  for (uint32_t node = closing.from; node != closing.to;) {
    if (!census.nodes[node].parent) return {};
    const auto parent = static_cast<uint32_t>(*census.nodes[node].parent);
    steps.push_back({parent, census.nodes[node].field, node});
    node = parent;
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

std::string root_text(const Census& census, uint32_t root) {
  const CensusNode& node = census.nodes[root];
  return text_of_root(node.root_kind,
                      node.static_owner ? census.types[*node.static_owner].name : "",
                      std::string(node.field));
}

std::vector<Amount> held_amounts(const Census& census) {
  std::vector<Amount> held(census.nodes.size());
  for (size_t index = held.size(); index-- > 0;) {
    const CensusNode& node = census.nodes[index];
    (held[index] += node.own) += node.unlisted;
    if (node.parent) held[*node.parent] += held[index];
  }
  return held;
}

std::vector<uint64_t> estimate_retained(const Census& census) {
  std::vector<bool> is_shared(census.nodes.size());
  for (const CensusLink& link : census.links) {
    // A link from beneath is a loop or a back pointer, and holds nothing by itself.
    std::optional<uint64_t> above = link.from;
    while (above && *above != link.to) above = census.nodes[*above].parent;
    if (!above && link.references * 2 >= census.nodes[link.to].own.objects) {
      is_shared[link.to] = true;
    }
  }
  std::vector<uint64_t> retained(census.nodes.size());
  for (size_t index = retained.size(); index-- > 0;) {
    const CensusNode& node = census.nodes[index];
    retained[index] += node.own.bytes + node.unlisted.bytes;
    if (!node.parent) continue;
    retained[*node.parent] += node.retained_bytes.value_or(is_shared[index] ? 0 : retained[index]);
  }
  return retained;
}

CensusPaths::CensusPaths(const Census& census) {
  std::vector<const CensusLink*> closing(census.nodes.size());
  for (const CensusLink& link : census.links) {
    const CensusLink*& main = closing[link.to];
    if (link.first_references > (main != nullptr ? main->first_references : 0)) main = &link;
  }
  const auto extend = [&](ShapeId shape, const CensusLink& step) {
    return shape == ShapeTable::kNoPath ? shape
                                        : table_.extend(shape, census.type_of(step.from).name,
                                                        step.field, census.type_of(step.to).name);
  };
  for (uint32_t index = 0; index < census.nodes.size(); ++index) {
    const CensusNode& node = census.nodes[index];
    ShapeId shape = ShapeTable::kNoPath;
    if (node.parent) {
      const auto parent = static_cast<uint32_t>(*node.parent);
      shape = extend(shapes_[parent], {parent, node.field, index});
    } else if (node.field != kNoPathRoot) {
      shape = table_.start(root_text(census, index),
                           node.static_owner && is_array(census.type_of(index)));
    }
    if (closing[index] != nullptr && closing[index]->first_references * 2 > node.own.objects) {
      const std::vector<CensusLink> loop = loop_of(census, *closing[index]);
      for (size_t step = 0; step < 2 * loop.size(); ++step) {
        shape = extend(shape, loop[step % loop.size()]);
      }
    }
    shapes_.push_back(shape);
    roots_.push_back(node.parent ? roots_[*node.parent] : index);
  }
}

std::map<std::string, Amount> amounts_by_holder(const Census& census) {
  std::map<std::string, Amount> amounts;
  std::vector<Amount*> sums;
  for (uint32_t index = 0; index < census.nodes.size(); ++index) {
    const CensusNode& node = census.nodes[index];
    if (!node.parent) {
      const bool is_named = node.static_owner || !node.field.empty();
      const std::string type(census.type_of(index).name);
      sums.push_back(
          &amounts[root_text(census, index) + (is_named ? "" : " -> " + brief_type(type))]);
    } else if (const CensusType& owner = census.type_of(*node.parent);
               census.nodes[*node.parent].own.objects == 1 && !owner.is_plumbing &&
               !is_framework_type(owner.name, owner.assembly)) {
      sums.push_back(&amounts[brief_type(std::string(owner.name)) + "." + std::string(node.field)]);
    } else {
      sums.push_back(sums[*node.parent]);
    }
    (*sums.back() += node.own) += node.unlisted;
  }
  return amounts;
}

}  // namespace heapbuddy
