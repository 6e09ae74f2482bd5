#include "libheapbuddy/analysis/leaks/causes/holding_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxSteps = 8;
constexpr const char* kTimerRoot = "the runtime's Timer list";
constexpr const char* kThreadRoot = "a thread";
constexpr std::string_view kParentTask = "m_parent";

std::string name_in_source(std::string_view field) {
  return field == "$this" ? "this" : readable_type(std::string(field));
}

// The field through which an async method's state machine reaches whatever awaits it.
bool is_async_builder(std::string_view field) {
  return field.starts_with("$builder") || field.starts_with("<>t__builder");
}

// "Journal.pending or Other.field" for "Journal:pending|Other:field".
std::string thread_static_fields(std::string_view fields) {
  std::vector<std::string> names;
  while (!fields.empty()) {
    const std::string_view one = fields.substr(0, fields.find('|'));
    fields.remove_prefix(std::min(fields.size(), one.size() + 1));
    const size_t colon = std::min(one.rfind(':'), one.size() - 1);
    names.push_back(brief_type(std::string(one.substr(0, colon))) + "." +
                    name_in_source(one.substr(colon + 1)));
  }
  return fmt::format("{}", fmt::join(names, " or "));
}

class PathBuilder {
 public:
  PathBuilder(const IndexedCensus& census, NodeId root) : census_(census) {
    const CensusNode& node = census.nodes[root];
    const std::string type = brief(node.type);
    switch (node.root_kind) {
      case RootKind::kStatic: start_at_static(node); break;
      case RootKind::kThreadStatic: start_at_thread_static(node, type); break;
      case RootKind::kStack: steps_ = {"a local " + type}; break;
      case RootKind::kHandle: start_at_table("GC handle", Shape::kHandles); break;
      case RootKind::kPinnedHandle: start_at_table("pinned GC handle", Shape::kHandles); break;
      case RootKind::kFinalizerQueue:
        start_at_table("finalizer queue", Shape::kFinalizerQueue);
        break;
      case RootKind::kEphemeron: start_at_table("ephemeron", Shape::kUnknown); break;
      case RootKind::kRuntime: {
        // An attached process does not name the runtime's tables, but only one holds strings.
        const bool is_pool = node.field.find("String Pool") != std::string_view::npos ||
                             (node.field.empty() && type == "String");
        start_at_table(node.field == kNoPathRoot ? "no path from a root"
                       : node.field.empty()      ? "runtime"
                                                 : fmt::format("runtime ({})", node.field),
                       is_pool ? Shape::kInterned : Shape::kUnknown);
      }
    }
    // The runtime's hold on its AppDomain object is no news to a programmer.
    if (type == "AppDomain" && node.root_kind != RootKind::kStatic) {
      steps_ = {"AppDomain.CurrentDomain"};
    }
  }

  void add(NodeId holder, std::string_view field) {
    const CensusType& type = census_.type_of(holder);
    const bool is_collection = type.name.starts_with("System.Collections.");
    if (field == kEphemeronField) {
      add_step("a ConditionalWeakTable's value", census_.nodes[holder].type);
      shape_ = Shape::kWeakTable;
      return;
    }
    if (steps_.size() == 1 && steps_.front() == kThreadRoot && field == "m_ExecutionContext") {
      steps_ = {"a thread's AsyncLocal or call context"};
      root_shape_ = Shape::kThreadLocal;
    }
    // An async method is in the timer list only while it happens to wait for a delay.
    if (steps_.size() == 1 && steps_.front() == kTimerRoot && !type.is_plumbing &&
        census_.nodes[holder].own.objects < kManyObjects &&
        is_generated_type(std::string(type.name))) {
      steps_ = {"a waiting method or callback"};
    }
    if (!type.is_plumbing || (is_collection && field.ends_with("Changed"))) {
      const std::string name = brief(census_.nodes[holder].type);
      return add_step(is_async_builder(field) ? name : name + "." + name_in_source(field),
                      census_.nodes[holder].type);
    }
    const Shape shape = is_event(holder) ? Shape::kSubscription : shape_of_type(type.name);
    if (is_event(holder)) handlers_ = holder;
    // A task also holds its result, and nothing waits for it then.
    const bool is_result = shape == Shape::kContinuation && field == "m_result";
    if (is_result && shape_ == Shape::kContinuation) shape_ = Shape::kUnknown;
    if (shape != Shape::kUnknown && !is_result &&
        (shape_ == Shape::kUnknown || shape == Shape::kSubscription)) {
      shape_ = shape;
    }
    // An event, a token or a task is written without an index, although it has an array.
    is_indexed_ |= shape != Shape::kUnknown && shape != Shape::kThreadLocal;
    if ((is_collection || type.name.ends_with(']')) &&
        !type.name.starts_with("System.Threading.") && !std::exchange(is_indexed_, true)) {
      steps_.back() += "[*]";
    }
  }

  // A timer that happens to lead to a lasting object is no part of the answer.
  void leave_out_timer() {
    if (steps_.front() == kTimerRoot) steps_ = {"..."};
  }

  // What its members are, tasks or timers, does not make a collection anything else.
  void end_at_collection() { is_collection_ = shape_ == Shape::kUnknown; }

  void add_link(NodeId holder, std::string_view field) {
    add(holder, field);
    steps_.back() += " (repeated)";
    shape_ = is_generated_type(std::string(census_.type_of(holder).name)) ? Shape::kClosureChain
                                                                          : Shape::kChain;
    root_shape_ = Shape::kUnknown;
  }

  void add_chained_task(const CensusLink& link) {
    if (steps_.size() == 1 && steps_.front() == kTimerRoot) steps_ = {"a waiting task"};
    const bool is_parent = link.field == kParentTask;
    if (is_parent && root_shape_ == Shape::kThreadLocal) steps_ = {"a running task"};
    steps_.push_back(fmt::format("the {} that {} (repeated)", brief(census_.nodes[link.to].type),
                                 is_parent ? "it is attached to" : "awaits it"));
    shape_ = is_parent ? Shape::kChain : Shape::kClosureChain;
    root_shape_ = Shape::kUnknown;
  }

  HoldingPath finish(bool is_lasting, bool has_moved) {
    std::vector<std::string> names;
    if (owner_ && (!is_lasting || has_moved)) names.push_back(steps_.back());
    if (owner_ && is_lasting) names.push_back(fmt::format("{}", fmt::join(steps_, " -> ")));
    if (steps_.size() > kMaxSteps) {
      steps_.erase(steps_.begin() + 3, steps_.end() - (kMaxSteps - 4));
      steps_.insert(steps_.begin() + 3, "...");
    }
    const bool is_root_the_cause =
        root_shape_ == Shape::kThreadLocal || root_shape_ == Shape::kFinalizerQueue ||
        (root_shape_ != Shape::kUnknown && steps_.size() == 1 && !is_indexed_);
    return {fmt::format("{}", fmt::join(steps_, " -> ")),
            is_root_the_cause                                  ? root_shape_
            : is_collection_ && shape_ != Shape::kSubscription ? Shape::kUnknown
                                                               : shape_,
            owner_, handlers_, names};
  }

 private:
  std::string brief(uint32_t type) const {
    return brief_type(std::string(census_.types[type].name));
  }

  // An event is a delegate that has a list of others like it, so they are all one node.
  bool is_event(NodeId node) const {
    const auto has_list = [&](NodeId child) { return census_.nodes[child].field == "delegates"; };
    const auto has_target = [&](NodeId child) { return census_.nodes[child].field == "m_target"; };
    const CensusNode& one = census_.nodes[node];
    const bool is_in_field =
        !one.parent ? one.static_owner.has_value()
                    : !census_.type_of(*one.parent).is_plumbing || one.field.ends_with("Changed");
    const uint64_t fields = one.parent ? census_.nodes[*one.parent].own.objects : 1;
    return std::ranges::any_of(census_.children(node), has_list) ||
           (is_in_field && one.own.objects > 2 * fields &&
            std::ranges::any_of(census_.children(node), has_target));
  }

  void add_step(const std::string& step, uint32_t owner) {
    is_indexed_ = false;
    shape_ = Shape::kUnknown;
    owner_ = owner;
    handlers_.reset();
    steps_.push_back(step);
  }

  void start_at_table(const std::string& text, Shape shape) {
    steps_ = {text};
    root_shape_ = shape;
  }

  void start_at_static(const CensusNode& node) {
    if (!node.static_owner) return start_at_table("a static", Shape::kUnknown);
    if (census_.types[*node.static_owner].name.starts_with(kTimerType)) {
      steps_ = {kTimerRoot};
      shape_ = Shape::kTimer;
      is_indexed_ = true;
      return;
    }
    add_step(brief(*node.static_owner) + "." + name_in_source(node.field), *node.static_owner);
  }

  void start_at_thread_static(const CensusNode& node, const std::string& type) {
    root_shape_ = Shape::kThreadLocal;
    // The framework keeps its per-thread values in these two.
    constexpr std::string_view kSlots = "LinkedSlotVolatile<";
    is_indexed_ = type == "Thread" || type.starts_with(kSlots);
    const std::string value =
        type.starts_with(kSlots) ? type.substr(kSlots.size(), type.rfind('>') - kSlots.size()) : "";
    if (type == "Thread") {
      start_at_table(kThreadRoot, Shape::kUnknown);
    } else if (value.starts_with("WorkStealingQueue<")) {
      steps_ = {"a thread's part of a ConcurrentBag" + value.substr(value.find('<'))};
    } else if (!value.empty()) {
      steps_ = {"a ThreadLocal<" + value + ">"};
    } else {
      steps_ = {node.field.empty() ? "a [ThreadStatic] " + type
                                   : "[ThreadStatic] " + thread_static_fields(node.field)};
    }
  }

  const IndexedCensus& census_;
  std::vector<std::string> steps_;
  std::optional<uint32_t> owner_;
  std::optional<NodeId> handlers_;
  bool is_indexed_ = false;
  bool is_collection_ = false;
  Shape shape_ = Shape::kUnknown;
  Shape root_shape_ = Shape::kUnknown;
};

std::vector<NodeId> path_to(const IndexedCensus& census, NodeId node) {
  std::vector<NodeId> path = {node};
  while (census.nodes[path.back()].parent) path.push_back(*census.nodes[path.back()].parent);
  std::ranges::reverse(path);
  return path;
}

// The reference by which most of a node's objects were reached from others of the same node.
const CensusLink* recurrence_of(const IndexedCensus& census, NodeId node) {
  if (census.type_of(node).is_plumbing) return nullptr;
  const auto link = std::ranges::find_if(census.links, [&](const CensusLink& one) {
    return one.to == node && one.first_references * 2 >= census.nodes[node].own.objects;
  });
  return link != census.links.end() ? &*link : nullptr;
}

// Tasks that each complete the next, as a method leaves them that continues with a call of itself,
// or that starts its next round as a child.
const CensusLink* chain_of_tasks_on(const IndexedCensus& census, const std::vector<NodeId>& path) {
  const auto link = std::ranges::find_if(census.links, [&](const CensusLink& one) {
    const bool is_parent = one.field == kParentTask &&
                           shape_of_type(census.type_of(one.to).name) == Shape::kContinuation;
    return one.from == one.to && (one.field == "m_continuationObject" || is_parent) &&
           one.first_references >= kManyObjects && std::ranges::count(path, one.to) != 0;
  });
  return link != census.links.end() ? &*link : nullptr;
}

}  // namespace

HoldingPath holding_path(const IndexedCensus& census, NodeId node, NodeId member) {
  const CensusLink* const link = recurrence_of(census, node);
  const std::vector<NodeId> path = path_to(census, link != nullptr ? node : member);
  PathBuilder builder(census, path.front());
  const std::optional<NodeId> lasting_owner = lasting_owner_of(census, node);
  for (size_t step = 1; step < path.size(); ++step) {
    if (path[step - 1] >= node && !census.type_of(path[step - 1]).is_plumbing) break;
    if (path[step - 1] == lasting_owner) builder.leave_out_timer();
    builder.add(path[step - 1], census.nodes[path[step]].field);
    if (path[step - 1] == node && census.nodes[node].states.items != 0) builder.end_at_collection();
  }
  if (const CensusLink* const chain = chain_of_tasks_on(census, path)) {
    builder.add_chained_task(*chain);
  } else if (link != nullptr) {
    const std::vector<NodeId> loop = path_to(census, link->from);
    const bool is_direct = loop.size() <= path.size();
    const NodeId next = is_direct ? node : loop[path.size()];
    // A tree grows in the collections of its nodes.
    if (!is_direct && census.nodes[next].states.items > census.nodes[next].own.objects / 2) {
      builder.add(node, census.nodes[next].field);
      builder.add(next, "");
    } else {
      builder.add_link(node, is_direct ? link->field : census.nodes[next].field);
    }
  } else if (census.type_of(member).is_plumbing && !census.type_of(member).name.ends_with(']') &&
             (member == node || !census.children(member).empty())) {
    builder.add(member, "");
  }
  return builder.finish(!is_of_running_code(census, node), census.has_moved(node));
}

}  // namespace heapbuddy
