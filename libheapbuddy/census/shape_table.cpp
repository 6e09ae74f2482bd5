#include "libheapbuddy/census/shape_table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {
namespace {

// Past these a shape is cut, or a tangled heap would have nearly as many shapes as objects.
constexpr size_t kMaxSteps = 32;
constexpr size_t kMaxLabelsInRun = 6;
constexpr const char* kElided = "...";

// What an element of a collection is to it: "[*].key", "[*].value" or just "[*]".
std::string element_suffix(const std::string& field) {
  const std::string name = ascii_lower(field);
  if (name.ends_with("key")) return "[*].key";
  if (name.ends_with("value") || name == "val") return "[*].value";
  const size_t inner = field.find('.');
  return "[*]" + (inner == std::string::npos ? "" : field.substr(inner));
}

enum class Role : uint8_t { kPlain, kArray, kCollection, kCollectionPart };

Role role_of(std::string_view name) {
  if (name.ends_with(']')) return Role::kArray;
  name = name.substr(0, name.find('<'));
  const auto strip = [&name](std::string_view prefix) {
    const bool found = name.starts_with(prefix);
    if (found) name.remove_prefix(prefix.size());
    return found;
  };
  if (!strip("System.Collections.")) return Role::kPlain;
  for (const char* family :
       {"Generic.", "Concurrent.", "Immutable.", "ObjectModel.", "Specialized."}) {
    strip(family);
  }
  const bool is_part = name.find_first_of("./+") != std::string_view::npos ||
                       name.ends_with("Node") || name.ends_with("Segment") || name == "TreeSet";
  return is_part ? Role::kCollectionPart : Role::kCollection;
}

}  // namespace

std::string short_name(std::string_view type) {
  std::string name;
  size_t word_start = 0;
  for (const char letter : type) {
    if (letter == '.') {
      name.resize(word_start);
      continue;
    }
    // A compiler's name starts with a bracket, which opens no arguments.
    const bool opens_arguments = letter == '<' && name.size() != word_start;
    name += letter;
    if (opens_arguments || letter == ',') word_start = name.size();
  }
  return name;
}

std::string text_of_root(RootKind kind, const std::string& name) {
  const bool named = !name.empty();
  switch (kind) {
    case RootKind::kStatic: return "static";
    case RootKind::kThreadStatic:
      return named ? "thread static of \"" + name + '"' : "thread static";
    case RootKind::kHandle: return "GC handle";
    case RootKind::kPinnedHandle: return "pinned GC handle";
    case RootKind::kStack:
      return (named ? "stack of \"" + name + '"' : "thread stack") + " (conservative)";
    case RootKind::kFinalizerQueue: return "finalizer queue";
    case RootKind::kEphemeron: return "ephemeron";
    case RootKind::kRuntime: break;
  }
  return named ? "runtime (" + name + ")" : "runtime";
}

std::string text_of_root(RootKind kind, std::string_view static_owner, std::string field) {
  if (field == kNoPathRoot) return "no path from a root";
  if (!static_owner.empty()) {
    return "static " + std::string(static_owner) + (field.empty() ? "" : "." + field);
  }
  if (kind != RootKind::kThreadStatic) return text_of_root(kind, field);
  const bool is_certain = !field.empty() && field.find('|') == std::string::npos;
  std::ranges::replace(field, ':', '.');
  return text_of_root(kind, "") + (is_certain ? " " + field : "");
}

ShapeTable::ShapeTable() { id_of({label_of("no path from a root"), {}, Opening::kNone}); }

ShapeId ShapeTable::start(const std::string& root, bool is_array) {
  const LabelId label = label_of(root);
  return id_of({label, {{{label}, false}}, is_array ? Opening::kArray : Opening::kNone});
}

ShapeId ShapeTable::extend(ShapeId shape, std::string_view holder, std::string_view field,
                           std::string_view target) {
  return id_of(extended(*shapes_[shape], holder, std::string(field), target));
}

ShapeTable::Shape ShapeTable::extended(Shape shape, std::string_view holder,
                                       const std::string& field, std::string_view target) {
  const Opening opening = std::exchange(shape.opening, Opening::kNone);
  const std::string holder_name = short_name(holder);
  if (field == kEphemeronField) {
    close_step(shape, holder_name + " as ConditionalWeakTable key");
    return shape;
  }
  const auto open_step = [&](const std::string& text, Opening kind) {
    shape.steps.push_back({{label_of(text)}, false});
    shape.opening = kind;
  };
  const Role to = role_of(target);
  const Opening deeper = to == Role::kArray ? Opening::kCollectionArray : Opening::kCollection;
  const std::string dot_field = field.empty() ? "" : "." + field;
  const bool is_link = holder == target;

  if (opening != Opening::kNone) {
    const std::string opened = *labels_[shape.steps.back().labels.front()];
    shape.steps.pop_back();
    if (opening == Opening::kArray) {
      close_step(shape, opened + "[*]" + dot_field);
      return shape;
    }
    // An array in a collection's array, or in a node's item, is an element like any other.
    const std::string suffix = element_suffix(field);
    const bool is_element = opening == Opening::kCollectionArray || suffix != "[*]" ||
                            ascii_lower(field).ends_with("item");
    if (to == Role::kCollectionPart || (to == Role::kArray && !is_element)) {
      open_step(opened, deeper);
    } else {
      close_step(shape, opened + suffix);
    }
  } else if (role_of(holder) == Role::kArray) {
    close_step(shape, holder_name.substr(0, holder_name.rfind('[')) + "[*]" + dot_field, is_link);
  } else if (role_of(holder) != Role::kPlain &&
             (to == Role::kArray || to == Role::kCollectionPart)) {
    open_step(holder_name, deeper);
  } else if (to == Role::kArray) {
    open_step(holder_name + dot_field, Opening::kArray);
  } else {
    close_step(shape, holder_name + dot_field, is_link);
  }
  return shape;
}

// A label that the path has had before closes a loop, and all since then becomes one run.
void ShapeTable::close_step(Shape& shape, const std::string& text, bool repeats) {
  std::vector<Step>& steps = shape.steps;
  Step step{{label_of(text)}, repeats};
  auto loop = std::find_if(steps.begin(), steps.end(), [&](const Step& earlier) {
    return std::count(earlier.labels.begin(), earlier.labels.end(), step.labels.front()) > 0;
  });
  if (loop != steps.end()) step.repeats = true;
  if (step.repeats && loop != steps.begin() && (loop - 1)->repeats) --loop;
  if (loop == steps.begin() && loop != steps.end()) ++loop;
  for (auto inside = loop; inside != steps.end(); ++inside) {
    step.labels.insert(step.labels.end(), inside->labels.begin(), inside->labels.end());
  }
  steps.erase(loop, steps.end());

  const LabelId elided = label_of(kElided);
  std::sort(step.labels.begin(), step.labels.end(), [&](LabelId one, LabelId other) {
    return one != elided && (other == elided || *labels_[one] < *labels_[other]);
  });
  step.labels.erase(std::unique(step.labels.begin(), step.labels.end()), step.labels.end());
  if (step.labels.size() > kMaxLabelsInRun) {
    step.labels.resize(kMaxLabelsInRun);
    step.labels.back() = elided;
  }
  steps.push_back(std::move(step));
  if (steps.size() > kMaxSteps) {
    steps.erase(steps.begin() + kMaxSteps / 2);
    steps[kMaxSteps / 2] = {{elided}, false};
  }
}

ShapeTable::LabelId ShapeTable::label_of(const std::string& text) {
  const auto [entry, is_new] = label_ids_.try_emplace(text, labels_.size());
  if (is_new) labels_.push_back(&entry->first);
  return entry->second;
}

ShapeId ShapeTable::id_of(Shape shape) {
  const auto [entry, is_new] = shape_ids_.try_emplace(std::move(shape), shapes_.size());
  if (is_new) shapes_.push_back(&entry->first);
  return entry->second;
}

std::vector<std::string> ShapeTable::steps_of(ShapeId id) const {
  const Shape& shape = *shapes_[id];
  if (id == kNoPath) return {*labels_[shape.root]};
  std::vector<std::string> texts;
  for (const Step& step : shape.steps) {
    std::string text;
    for (const LabelId label : step.labels) text += (text.empty() ? "" : " | ") + *labels_[label];
    texts.push_back(step.repeats ? "(" + text + ")+" : text);
  }
  if (is_inside_collection(id)) texts.back() += " internals";
  return texts;
}

std::string ShapeTable::text_of(ShapeId shape) const {
  std::string text;
  for (const std::string& step : steps_of(shape)) text += (text.empty() ? "" : " -> ") + step;
  return text;
}

}  // namespace heapbuddy
