#include "libheapbuddy/analysis/leaks/holding_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// A field that a path takes this often is a chain's link.
constexpr size_t kMinChainLinks = 4;
constexpr size_t kMaxSteps = 8;

// What a programmer does not think of as a step: the insides of collections, events and threading.
bool is_plumbing(const HeapGraph& graph, const HeapClass& one) {
  constexpr std::array<std::string_view, 5> kPrefixes = {
      "System.Collections.", "System.Threading.", "System.Runtime.CompilerServices.",
      "System.Text.StringBuilder", "System.IO.MemoryStream"};
  const bool is_delegate =
      one.parent && graph.classes[*one.parent].name == "System.MulticastDelegate";
  return one.kind == ClassKind::kArray || is_delegate ||
         std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return one.name.starts_with(prefix); });
}

// The field through which an async method's state machine reaches whatever awaits it.
bool is_async_builder(std::string_view field) {
  return field.starts_with("$builder") || field.starts_with("<>t__builder");
}

class PathBuilder {
 public:
  PathBuilder(const HeapGraph& graph, const HolderFields& fields)
      : graph_(graph), fields_(fields) {}

  void start(const Root& root) {
    const RootPlace& place = graph_.root_places[root.place];
    const HeapClass& owner = graph_.classes[place.class_id];
    const std::string type = brief_type(graph_.class_of(root.object).name);
    if (place.static_index && owner.name.starts_with("System.Threading.Timer")) {
      steps_ = {"the runtime's Timer list"};
      is_indexed_ = true;
    } else if (place.static_index) {
      steps_ = {brief_type(owner.name) + "." + source_name(owner.statics[*place.static_index])};
    } else if (place.kind == RootKind::kThreadStatic) {
      start_at_thread_static(graph_.objects[root.object].class_id);
    } else if (place.kind == RootKind::kStack) {
      steps_ = {"a local " + type};
    } else {
      steps_ = {place.text};
      // The runtime's hold on its AppDomain object is no news to a programmer.
      if (type == "AppDomain") steps_ = {"AppDomain.CurrentDomain"};
      if (place.kind == RootKind::kHandle || place.kind == RootKind::kPinnedHandle) {
        root_shape_ = Shape::kHandles;
      }
      if (place.kind == RootKind::kFinalizerQueue) root_shape_ = Shape::kFinalizerQueue;
      // An attached process does not name the runtime's tables, but only this one holds strings.
      if (place.text.find("String Pool") != std::string::npos ||
          (place.text == "runtime" && type == "String")) {
        root_shape_ = Shape::kInterned;
      }
    }
  }

  // `is_inside` says that the holder is part of the structure itself.
  void add(ObjectId holder, const Edge& edge, bool is_inside) {
    const HeapClass& one = graph_.class_of(holder);
    const Shape shape =
        edge.quarter_offset == Edge::kEphemeron ? Shape::kWeakTable : shape_of_type(one.name);
    if (is_inside && shape != Shape::kUnknown &&
        (shape_ == Shape::kUnknown || shape == Shape::kSubscription)) {
      shape_ = shape;
    }
    if (edge.quarter_offset == Edge::kEphemeron) return add_step("a ConditionalWeakTable's value");
    const std::string field =
        one.kind == ClassKind::kArray
            ? ""
            : field_name(graph_, graph_.objects[holder].class_id, edge.offset());
    const bool is_event = one.name.starts_with("System.Collections.") && field.ends_with("Changed");
    if (is_async_builder(field)) return add_step(brief_type(one.name));
    if (fields_.is_own_class(one.type) || is_event || !is_plumbing(graph_, one)) {
      return add_step(brief_type(one.name) + "." + readable_type(field));
    }
    // An event, a token or a task is written without an index, although it has an array.
    is_indexed_ |= shape != Shape::kUnknown && shape != Shape::kThreadLocal;
    const bool is_collection =
        one.kind == ClassKind::kArray || one.name.starts_with("System.Collections.");
    if (is_collection && !one.name.starts_with("System.Threading.") &&
        !std::exchange(is_indexed_, true)) {
      steps_.back() += "[*]";
    }
  }

  void add_step(const std::string& step) {
    is_indexed_ = false;
    if (std::ranges::none_of(steps_, [&](const std::string& earlier) {
          return earlier == step || earlier == step + "[*]";
        })) {
      steps_.push_back(step);
    }
  }

  void mark_repeated() { steps_.back() += " (repeated)"; }

  HoldingPath finish(Shape fallback) {
    if (steps_.size() > kMaxSteps) {
      steps_.erase(steps_.begin() + 3, steps_.end() - (kMaxSteps - 4));
      steps_.insert(steps_.begin() + 3, "...");
    }
    if (shape_ == Shape::kWeakTable && !collector_traits(graph_.process).has_ephemerons) {
      shape_ = Shape::kStrongTable;
    }
    const bool is_root_the_cause =
        root_shape_ == Shape::kThreadLocal || root_shape_ == Shape::kFinalizerQueue ||
        (root_shape_ != Shape::kUnknown && steps_.size() == 1 && !is_indexed_);
    return {fmt::format("{}", fmt::join(steps_, " -> ")), is_root_the_cause           ? root_shape_
                                                          : shape_ != Shape::kUnknown ? shape_
                                                                                      : fallback};
  }

 private:
  void start_at_thread_static(ClassId type) {
    root_shape_ = Shape::kThreadLocal;
    const std::string name = brief_type(graph_.classes[type].name);
    std::vector<std::string> fields;
    for (std::optional<uint64_t> one = type; one && fields.empty();
         one = graph_.classes[*one].parent) {
      for (const ThreadStaticField& field : graph_.thread_statics) {
        if (field.type == graph_.classes[*one].name && field.type != "System.Object") {
          fields.push_back(brief_type(field.owner) + "." + field.name);
        }
      }
    }
    // The framework keeps its per-thread values in these two.
    constexpr std::string_view kSlots = "LinkedSlotVolatile<";
    is_indexed_ = name == "Thread" || name.starts_with(kSlots);
    const std::string value =
        name.starts_with(kSlots) ? name.substr(kSlots.size(), name.rfind('>') - kSlots.size()) : "";
    if (name == "Thread") {
      steps_ = {"a thread's AsyncLocal or call context"};
    } else if (value.starts_with("WorkStealingQueue<")) {
      steps_ = {"a thread's part of a ConcurrentBag" + value.substr(value.find('<'))};
    } else if (!value.empty()) {
      steps_ = {"a ThreadLocal<" + value + ">"};
    } else {
      steps_ = {fields.empty() ? "a [ThreadStatic] " + name
                               : fmt::format("[ThreadStatic] {}", fmt::join(fields, " or "))};
    }
  }

  const HeapGraph& graph_;
  const HolderFields& fields_;
  std::vector<std::string> steps_;
  bool is_indexed_ = false;
  Shape shape_ = Shape::kUnknown;
  Shape root_shape_ = Shape::kUnknown;
};

}  // namespace

HoldingPath holding_path(const HeapGraph& graph, const HolderFields& fields,
                         HolderFields::Id structure, ObjectId member,
                         const std::function<bool(ClassId)>& is_element) {
  std::vector<SpanningTree::Arrival> arrivals;
  std::map<std::pair<ClassId, uint32_t>, size_t> uses;
  for (ObjectId object = member; object != kNoObject; object = arrivals.back().holder) {
    const auto [holder, edge] = arrivals.emplace_back(fields.tree().arrival_at(object));
    if (holder == kNoObject || graph.edges[edge].quarter_offset == Edge::kEphemeron) continue;
    const HeapClass& one = graph.class_of(holder);
    if (fields.is_own_class(one.type)) ++uses[{one.type, graph.edges[edge].quarter_offset}];
  }

  PathBuilder path(graph, fields);
  path.start(graph.roots[arrivals.back().index]);
  size_t steps_inside = 0;
  for (auto arrival = arrivals.rbegin() + 1; arrival != arrivals.rend(); ++arrival) {
    const bool is_inside = fields.holder_of(arrival->holder) == structure;
    // An event is a delegate like its handlers, and differs only by having a list of them.
    const bool is_event =
        graph.class_of(graph.edges[arrival->index].target).name == "System.Delegate[]";
    if (is_inside && steps_inside++ > 0 && !is_event &&
        is_element(graph.class_of(arrival->holder).type)) {
      break;
    }
    if (!is_inside && steps_inside > 0) break;
    path.add(arrival->holder, graph.edges[arrival->index], is_inside);
  }

  const auto link = std::ranges::max_element(uses, {}, [](const auto& use) { return use.second; });
  if (link == uses.end() || link->second < kMinChainLinks) return path.finish(Shape::kCollection);
  const auto [type, quarter_offset] = link->first;
  const std::string& name = graph.classes[type].name;
  const std::string field = field_name(graph, type, Edge{0, quarter_offset}.offset());
  path.add_step(brief_type(name) + (is_async_builder(field) ? "" : "." + readable_type(field)));
  path.mark_repeated();
  HoldingPath chain = path.finish(Shape::kChain);
  chain.shape = is_generated_type(name) ? Shape::kClosureChain : Shape::kChain;
  return chain;
}

}  // namespace heapbuddy
