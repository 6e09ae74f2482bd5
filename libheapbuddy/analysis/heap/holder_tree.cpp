#include "libheapbuddy/analysis/heap/holder_tree.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace heapbuddy {
namespace {

constexpr size_t kMaxNamedRoots = 3;
constexpr size_t kMaxSingledOut = 5;

// Which roots lead to each top-level node of the dominator tree.
class SharingRoots {
 public:
  SharingRoots(const HeapGraph& graph, const Dominators& dominators)
      : graph_(graph), dominators_(dominators), top_of_(graph.size(), kNotTop) {
    dominators.for_each_child(0, [&](uint32_t child) {
      top_of_[dominators.nodes[child].object] = static_cast<uint32_t>(tops_.size());
      tops_.push_back({.position = child});
    });
    for (const Root& root : dominators.holding_roots) spread(root);
  }

  // The text lasts as long as this does.
  std::string_view text_of(ObjectId object) {
    const Top& top = tops_[top_of_[object]];
    const auto [entry, is_new] = texts_.try_emplace({top.count, top.places});
    std::string& text = entry->second;
    if (!is_new) return text;
    text = top.count > 1 ? "shared by " : "shared by several roots";
    if (top.count == 1) text += " of one place: ";
    for (size_t index = 0; index < std::min<size_t>(top.count, kMaxNamedRoots); ++index) {
      if (index > 0) text += index + 1 == top.count ? " and " : ", ";
      text += graph_.root_places[top.places.at(index)].text;
    }
    if (top.count > kMaxNamedRoots) text += " and others";
    return text;
  }

 private:
  static constexpr uint32_t kNotTop = UINT32_MAX;
  using Places = std::array<uint32_t, kMaxNamedRoots>;

  struct Top {
    uint32_t position = 0;
    uint32_t count = 0;  // stops at one more than are named
    Places places = {};
  };

  // A node takes only a few places, so its subtree's references are followed only that often.
  void spread(const Root& root) {
    std::vector<uint32_t> pending;
    const auto reach = [&](ObjectId object) {
      if (top_of_[object] == kNotTop) return;
      Top& top = tops_[top_of_[object]];
      if (add_place(top, root)) pending.push_back(top.position);
    };
    reach(root.object);
    while (!pending.empty()) {
      const uint32_t first = pending.back();
      pending.pop_back();
      for (uint32_t position = first; position < dominators_.nodes[first].end; ++position) {
        for (const Edge& edge : graph_.edges_of(dominators_.nodes[position].object)) {
          reach(edge.target);
        }
      }
    }
  }

  // Roots come in the order of their tiers, and only the first tier to reach a node holds it.
  bool add_place(Top& top, const Root& root) const {
    if (top.count > kMaxNamedRoots) return false;
    const auto known = std::span(top.places).first(top.count);
    if (std::ranges::find(known, root.place) != known.end()) return false;
    if (!known.empty() && graph_.tier_of({root.object, known[0]}) != graph_.tier_of(root)) {
      return false;
    }
    if (top.count < kMaxNamedRoots) top.places.at(top.count) = root.place;
    ++top.count;
    return true;
  }

  const HeapGraph& graph_;
  const Dominators& dominators_;
  std::vector<uint32_t> top_of_;  // by object
  std::vector<Top> tops_;
  std::map<std::pair<uint32_t, Places>, std::string> texts_;
};

class TreeBuilder {
 public:
  TreeBuilder(const HeapGraph& graph, const Dominators& dominators, const HolderTreeLimits& limits)
      : graph_(graph), dominators_(dominators), limits_(limits), sharing_(graph, dominators) {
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

  uint64_t retained_at(uint32_t position) const {
    return dominators_.nodes[position].retained_bytes;
  }
  bool is_listed(uint64_t retained_bytes) const {
    return static_cast<double>(retained_bytes) >=
           limits_.min_share * static_cast<double>(graph_.total_bytes);
  }

  std::string_view root_of(uint32_t position) {
    if (position >= dominators_.first_without_path) return "no path from a root";
    const ObjectId object = dominators_.nodes[position].object;
    const auto root = roots_.find(object);
    return root == roots_.end() ? sharing_.text_of(object) : root->second;
  }

  uint32_t largest_of(const Group& group) const {
    return std::ranges::max(group.positions, {}, [&](uint32_t one) { return retained_at(one); });
  }

  // Takes out the siblings that a sum would hide: those that are large, and above the average.
  std::vector<Group> single_out(Group& group) const {
    std::vector<Group> singles;
    while (singles.size() < kMaxSingledOut) {
      const uint32_t largest = largest_of(group);
      const uint64_t bytes = retained_at(largest);
      if (!is_listed(bytes) || bytes * group.positions.size() <= group.retained_bytes) break;
      std::erase(group.positions, largest);
      group.retained_bytes -= bytes;
      singles.push_back({{largest}, bytes});
    }
    return singles;
  }

  void add(Groups& groups, uint32_t position, std::string_view root) const {
    Group& group = groups[{type_at(position), root}];
    group.positions.push_back(position);
    group.retained_bytes += retained_at(position);
  }

  std::vector<HolderNode> nodes_of(Groups& groups, size_t depth) const {
    std::vector<HolderNode> nodes;
    HolderNode rest;
    for (auto& [key, group] : groups) {
      for (Group& single : single_out(group)) {
        nodes.push_back(node_of(key, std::move(single), depth));
      }
      if (is_listed(group.retained_bytes)) {
        nodes.push_back(node_of(key, std::move(group), depth));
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

  HolderNode node_of(const Groups::key_type& key, Group group, size_t depth) const {
    const ClassId type = key.first;
    const Dominators::Node& largest = dominators_.nodes[largest_of(group)];
    HolderNode node{.type = graph_.classes[type].name,
                    .root = std::string(key.second),
                    .retained_bytes = group.retained_bytes,
                    .children = {},
                    .largest = largest.object,
                    .largest_retained_bytes = largest.retained_bytes};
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
  SharingRoots sharing_;
  std::unordered_map<ObjectId, std::string_view> roots_;
};

}  // namespace

HolderNode holder_tree(const HeapGraph& graph, const Dominators& dominators,
                       const HolderTreeLimits& limits) {
  return TreeBuilder(graph, dominators, limits).build();
}

}  // namespace heapbuddy
