#include "libheapbuddy/analysis/heap/holder_tree.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace heapbuddy {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const HeapGraph& graph, const Dominators& dominators, const HolderTreeLimits& limits)
      : graph_(graph), dominators_(dominators), limits_(limits) {
    for (const Root& root : dominators.holding_roots) {
      roots_.try_emplace(root.object, graph.root_places[root.place].text);
    }
  }

  HolderNode build() {
    HolderNode heap{"", "", 0, 0, graph_.total_bytes, {}};
    Groups groups;
    dominators_.for_each_child(0, [&](uint32_t child) { add(groups, child, root_of(child)); });
    heap.children = nodes_of(groups, 1);
    return heap;
  }

 private:
  struct Group {
    std::vector<uint32_t> positions;
    uint64_t retained_bytes = 0;
  };
  using Groups = std::map<std::pair<ClassId, std::string_view>, Group>;

  const HeapObject& object_at(uint32_t position) const {
    return graph_.objects[dominators_.nodes[position].object];
  }
  ClassId type_at(uint32_t position) const {
    return graph_.classes[object_at(position).class_id].type;
  }

  std::string_view root_of(uint32_t position) const {
    if (position >= dominators_.first_without_path) return "no path from a root";
    const auto root = roots_.find(dominators_.nodes[position].object);
    return root == roots_.end() ? "shared by several roots" : root->second;
  }

  void add(Groups& groups, uint32_t position, std::string_view root) const {
    Group& group = groups[{type_at(position), root}];
    group.positions.push_back(position);
    group.retained_bytes += dominators_.nodes[position].retained_bytes;
  }

  std::vector<HolderNode> nodes_of(Groups& groups, size_t depth) const {
    const double min_bytes = limits_.min_share * static_cast<double>(graph_.total_bytes);
    std::vector<HolderNode> nodes;
    HolderNode rest;
    for (auto& [key, group] : groups) {
      if (static_cast<double>(group.retained_bytes) >= min_bytes) {
        nodes.push_back(node_of(key.first, std::move(group), depth));
        nodes.back().root = key.second;
        continue;
      }
      rest.objects += group.positions.size();
      rest.retained_bytes += group.retained_bytes;
      for (const uint32_t position : group.positions) {
        rest.shallow_bytes += object_at(position).bytes();
      }
    }
    std::stable_sort(nodes.begin(), nodes.end(), [](auto& one, auto& other) {
      return one.retained_bytes > other.retained_bytes;
    });
    if (rest.objects > 0) nodes.push_back(rest);
    return nodes;
  }

  HolderNode node_of(ClassId type, Group group, size_t depth) const {
    HolderNode node{graph_.classes[type].name, "", 0, 0, group.retained_bytes, {}};
    Groups children;
    while (!group.positions.empty()) {
      const uint32_t position = group.positions.back();
      group.positions.pop_back();
      ++node.objects;
      node.shallow_bytes += object_at(position).bytes();
      dominators_.for_each_child(position, [&](uint32_t child) {
        if (type_at(child) == type) {
          group.positions.push_back(child);
        } else if (depth < limits_.depth) {
          add(children, child, {});
        }
      });
    }
    group = {};
    node.children = nodes_of(children, depth + 1);
    return node;
  }

  const HeapGraph& graph_;
  const Dominators& dominators_;
  HolderTreeLimits limits_;
  std::unordered_map<ObjectId, std::string_view> roots_;
};

}  // namespace

HolderNode holder_tree(const HeapGraph& graph, const Dominators& dominators,
                       const HolderTreeLimits& limits) {
  return TreeBuilder(graph, dominators, limits).build();
}

}  // namespace heapbuddy
