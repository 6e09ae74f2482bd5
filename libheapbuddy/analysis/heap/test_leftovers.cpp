#include "libheapbuddy/analysis/heap/test_leftovers.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "libheapbuddy/analysis/heap/census_paths.h"
#include "libheapbuddy/base/glob.h"
#include "libheapbuddy/base/test_runners.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/census/path_tree.h"

namespace heapbuddy {
namespace {

// A collection whose count is not known is taken to be empty if its insides are smaller than this.
constexpr uint64_t kEmptyCollectionBytes = 4096;

// Who answers for the objects of a node.
enum class Keeper : uint8_t {
  kFramework,
  kProgram,
  kCompiler,  // its static fields cache lambdas and call sites
  kNobody,    // the test runner, a stack, the finalizer queue or a disposed timer, which all let go
};

bool has_count(std::string_view type) {
  return std::ranges::any_of(state_fields(), [&](const StateField& field) {
    return field.meaning == StateField::Meaning::kItems &&
           field.type == type.substr(0, type.find('<'));
  });
}

// By stack: whether one of its methods matches.
std::vector<bool> stacks_beneath(const Symbols& symbols, std::string_view pattern) {
  std::vector<bool> methods(symbols.method_count());
  for (MethodId id = 0; id < methods.size(); ++id) {
    methods[id] = matches_glob(pattern, symbols.method(id).name);
  }
  std::vector<bool> stacks(symbols.stack_count());
  for (StackId stack = kFirstStack; stack < stacks.size(); ++stack) {
    const auto [caller, frame] = symbols.stack(stack);
    stacks[stack] = stacks[caller] || methods[symbols.frame(frame).method];
  }
  return stacks;
}

class Division {
 public:
  Division(const Census& census, const Symbols& symbols, const OwnCode& own_code)
      : census_(census),
        symbols_(symbols),
        own_code_(own_code),
        paths_(census),
        nodes_(census.nodes.size()),
        is_in_initializer_(stacks_beneath(symbols, "*:.cctor ()")),
        is_in_lazy_(stacks_beneath(symbols, "System.Lazy`1<*")) {
    const auto is_for_leases = stacks_beneath(symbols, "*.Remoting.Lifetime.LeaseManager:*");
    for (const CensusOrigin& origin : census.origins) {
      if (!origin.context) continue;
      Node& node = nodes_[origin.node];
      if (is_made_by_program(*origin.context)) node.program_bytes += origin.amount.bytes;
      if (is_for_leases[symbols.context(*origin.context).stack]) {
        node.lease_objects += origin.amount.objects;
      }
    }
    for (uint32_t index = 0; index < nodes_.size(); ++index) study(index);
  }

  // `origins` are those of one test.
  Leftovers divide(const std::vector<const CensusOrigin*>& origins) const {
    Leftovers left;
    std::vector<const CensusOrigin*> retained;
    std::vector<const CensusOrigin*> insides;
    std::set<uint32_t> own_nodes;
    std::set<uint32_t> used_nodes;  // those, and all above them
    for (const CensusOrigin* origin : origins) {
      const Node& node = nodes_[origin->node];
      if (node.keeper == Keeper::kNobody) continue;
      const StackId stack = symbols_.context(*origin->context).stack;
      const bool is_set_up_once =
          is_in_initializer_[stack] || (is_in_lazy_[stack] && node.is_in_static_lazy);
      const bool is_retained =
          !is_set_up_once &&
          (node.keeper == Keeper::kProgram ||
           (node.keeper == Keeper::kFramework && is_made_by_program(*origin->context)));
      if (!is_retained) {
        left.cached_bytes += origin->amount.bytes;
      } else if (node.collection) {
        insides.push_back(origin);
      } else {
        retained.push_back(origin);
        own_nodes.insert(origin->node);
        std::optional<uint64_t> above = origin->node;
        while (above && used_nodes.insert(*above).second) above = census_.nodes[*above].parent;
      }
    }
    for (const CensusOrigin* origin : insides) {
      const uint32_t collection = nodes_[origin->node].collection.value_or(0);
      if (used_nodes.contains(collection) || holds_values(collection)) {
        retained.push_back(origin);
      } else {
        left.cached_bytes += origin->amount.bytes;
      }
    }
    describe(retained, own_nodes, left);
    return left;
  }

 private:
  struct Node {
    Keeper keeper = Keeper::kFramework;
    bool is_in_static_lazy = false;
    uint64_t program_bytes = 0;
    uint64_t lease_objects = 0;
    std::optional<uint32_t> collection;  // of which this is the inside
    uint64_t inside_bytes = 0;           // these two are for a collection
    bool has_listed_elements = false;
  };

  bool is_own(const CensusType& type) const {
    return is_tested_code(std::string(type.name), std::string(type.assembly), own_code_);
  }

  // Mono makes literals and Type objects on behalf of the line that first needs them.
  bool is_made_by_program(ContextId context) const {
    const auto [type, stack] = symbols_.context(context);
    const std::string& name = symbols_.type_name(type);
    if (stack < kFirstStack || name == "System.String" || name == "System.RuntimeType" ||
        is_in_initializer_[stack]) {
      return false;
    }
    const MethodDefinition& method =
        symbols_.method(symbols_.frame(symbols_.stack(stack).frame).method);
    return is_tested_code(method.name, method.assembly, own_code_);
  }

  Keeper keeper_of_root(const CensusNode& root) const {
    if (tier_of(root.root_kind, root.field) != RootTier::kLasting) return Keeper::kNobody;
    if (!root.static_owner) {
      // Only the program's own thread statics are named.
      const bool is_named = root.root_kind == RootKind::kThreadStatic && !root.field.empty();
      return is_named && !is_test_runner_assembly(census_.types[root.type].assembly)
                 ? Keeper::kProgram
                 : Keeper::kFramework;
    }
    const CensusType& owner = census_.types[*root.static_owner];
    if (is_test_runner_assembly(owner.assembly)) return Keeper::kNobody;
    if (root.field.starts_with("<>") || is_generated_type(std::string(owner.name))) {
      return Keeper::kCompiler;
    }
    return is_own(owner) ? Keeper::kProgram : Keeper::kFramework;
  }

  // Mono's timer thread keeps disposed timers until it next wakes. Beside them is the one that
  // remoting runs for a test runner's AppDomain.
  bool has_only_disposed_timers(uint32_t index) const {
    const CensusNode& entry = census_.nodes[index];
    return census_.type_of(index).name == kTimerType &&
           entry.states.disposed + nodes_[index].lease_objects >= entry.own.objects;
  }

  // The first of the program's or the runner's objects on a path settles all that lies beneath.
  // Reflection caches attributes and arrays of the program's types, so those do not.
  void study(uint32_t index) {
    const CensusNode& entry = census_.nodes[index];
    const CensusType& type = census_.type_of(index);
    Node& node = nodes_[index];
    node.keeper = entry.parent ? nodes_[*entry.parent].keeper : keeper_of_root(entry);
    node.is_in_static_lazy = entry.parent ? nodes_[*entry.parent].is_in_static_lazy
                                          : type.name.starts_with("System.Lazy<");
    if (node.keeper == Keeper::kFramework) {
      if (is_test_runner_assembly(type.assembly) || has_only_disposed_timers(index)) {
        node.keeper = Keeper::kNobody;
      } else if (node.program_bytes * 2 > entry.own.bytes ||
                 (is_own(type) && !type.is_plumbing && !type.name.ends_with("Attribute"))) {
        node.keeper = Keeper::kProgram;
      }
    }
    if (!entry.parent) return;
    const auto holder = nodes_[*entry.parent].collection.value_or(*entry.parent);
    if (paths_.table().is_inside_collection(paths_.shape_of(index))) {
      node.collection = holder;
      nodes_[holder].inside_bytes += entry.own.bytes;
    } else {
      nodes_[holder].has_listed_elements = true;
    }
  }

  // Whether a collection has elements that are no objects, or too small to be listed.
  bool holds_values(uint32_t collection) const {
    const Node& node = nodes_[collection];
    return !node.has_listed_elements && (has_count(census_.type_of(collection).name)
                                             ? census_.nodes[collection].states.items != 0
                                             : node.inside_bytes >= kEmptyCollectionBytes);
  }

  void describe(const std::vector<const CensusOrigin*>& retained,
                const std::set<uint32_t>& own_nodes, Leftovers& left) const {
    std::map<uint32_t, uint64_t> bytes_by_head;
    for (const CensusOrigin* origin : retained) {
      uint32_t head = origin->node;
      for (std::optional<uint64_t> above = head; above; above = census_.nodes[*above].parent) {
        if (own_nodes.contains(*above) && !census_.type_of(*above).is_plumbing) head = *above;
      }
      bytes_by_head[head] += origin->amount.bytes;
      left.retained += origin->amount;
    }
    if (retained.empty()) return;
    const uint32_t head = std::ranges::max_element(bytes_by_head, {}, [](const auto& one) {
                            return one.second;
                          })->first;
    left.held_by = paths_.text_of(head);
    uint64_t largest = 0;
    for (const CensusOrigin* origin : retained) {
      if (origin->node != head) continue;
      left.held += origin->amount;
      if (origin->amount.bytes < largest) continue;
      largest = origin->amount.bytes;
      left.context = origin->context.value_or(0);
    }
  }

  const Census& census_;
  const Symbols& symbols_;
  const OwnCode& own_code_;
  const CensusPaths paths_;
  std::vector<Node> nodes_;
  const std::vector<bool> is_in_initializer_;  // these two are by stack
  const std::vector<bool> is_in_lazy_;
};

}  // namespace

std::map<uint32_t, Leftovers> find_leftovers(const Census& census, const Symbols& symbols,
                                             const TestStacks& tests, const OwnCode& own_code) {
  std::map<uint32_t, std::vector<const CensusOrigin*>> origins;
  for (const CensusOrigin& origin : census.origins) {
    if (!origin.context) continue;
    origins[tests.owners[symbols.context(*origin.context).stack].method].push_back(&origin);
  }
  const Division division(census, symbols, own_code);
  std::map<uint32_t, Leftovers> all;
  for (const auto& [test, own] : origins) all[test] = division.divide(own);
  return all;
}

}  // namespace heapbuddy
