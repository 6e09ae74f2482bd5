#include "libheapbuddy/report/heap/object_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/heap/scalar_values.h"
#include "libheapbuddy/report/json.h"

namespace heapbuddy {
namespace {

using Kind = CollectionLayout::Kind;

constexpr const char* kNotDumped = "(not in the dump)";
// An object's collections show their items, and collections among those only their count.
constexpr size_t kMaxDepth = 1;
// From an object to its collection, the array, an item, and that item's array.
constexpr size_t kMaxHops = 4;
// The first items may lie past removed entries, or past a queue's head.
constexpr size_t kSlotsPerItem = 8;
constexpr size_t kMaxObjectsRead = 500'000;
constexpr uint64_t kMaxBytesRead = 256 << 20;

std::vector<ObjectId> neighbourhood(const HeapGraph& graph, std::vector<ObjectId> objects,
                                    size_t items) {
  std::unordered_set<ObjectId> seen(objects.begin(), objects.end());
  size_t first = 0;
  for (size_t hop = 0; hop < kMaxHops; ++hop) {
    for (const size_t end = objects.size(); first < end && objects.size() < kMaxObjectsRead;
         ++first) {
      std::span<const Edge> edges = graph.edges_of(objects[first]);
      if (graph.class_of(objects[first]).kind == ClassKind::kArray &&
          edges.size() > 2 * kSlotsPerItem * items) {
        // A stack's first items are its last.
        for (const Edge& edge : edges.last(items)) {
          if (seen.insert(edge.target).second) objects.push_back(edge.target);
        }
        edges = edges.first(kSlotsPerItem * items);
      }
      for (const Edge& edge : edges) {
        if (seen.insert(edge.target).second) objects.push_back(edge.target);
      }
    }
  }
  return objects;
}

std::string_view struct_of(const FieldDefinition& field) {
  return std::string_view(field.name).substr(0, field.name.rfind('.') + 1);
}

}  // namespace

ObjectValues::ObjectValues(const HeapGraph& graph, const std::vector<ObjectId>& objects,
                           Limits limits)
    : graph_(graph), limits_(limits) {
  const std::vector<ObjectId> wanted = neighbourhood(graph, objects, limits.items);
  contents_ = read_contents(
      graph, wanted,
      std::max<uint64_t>(2 * limits.characters + 64,
                         std::min<uint64_t>(1 << 20, kMaxBytesRead / (wanted.size() + 1))));
}

Value::Object ObjectValues::fields_of(ObjectId object) const {
  if (graph_.class_of(object).kind == ClassKind::kString) return string_members(object);
  Value::Object fields = collection_members(object, 0).value_or(Value::Object());
  // A class derived from a collection has fields of its own.
  std::vector<const FieldDefinition*> members = members_of(graph_, graph_.objects[object].class_id);
  std::erase_if(members, [&](const FieldDefinition* field) {
    return !fields.empty() && (graph_.classes[field->class_id].name.starts_with("System.") ||
                               graph_.class_of(object).kind == ClassKind::kArray);
  });
  append(fields, members_at(object, members, 0, 0));
  return fields;
}

Value ObjectValues::reference_to(ObjectId object, size_t depth) const {
  if (object == kNoObject) return {};
  const HeapClass& one = graph_.class_of(object);
  if (contents_of(object) != nullptr && one.kind == ClassKind::kString) {
    return string_members(object).back().value;
  }
  if (contents_of(object) != nullptr && is_boxed(graph_, one) && depth <= kMaxDepth + 1) {
    const Value::Object members =
        members_at(object, members_of(graph_, graph_.objects[object].class_id), 0, depth + 1);
    return members.size() == 1 ? members.front().value : members;
  }
  Value::Object members = {{"id", object}, {"type", one.name}};
  append(members, collection_members(object, depth).value_or(Value::Object()));
  return members;
}

const ObjectContents* ObjectValues::contents_of(ObjectId object) const {
  const auto found = contents_.find(object);
  return found != contents_.end() ? &found->second : nullptr;
}

// Text that is cut ends in an ellipsis.
std::optional<std::string> ObjectValues::text_at(ObjectId object, uint64_t offset,
                                                 uint64_t length) const {
  const ObjectContents* const contents = contents_of(object);
  if (contents == nullptr) return std::nullopt;
  std::u16string units;
  for (std::optional<uint64_t> unit;
       units.size() < std::min<uint64_t>(length, limits_.characters) &&
       (unit = contents->bits_at(offset + 2 * units.size(), 2));) {
    units += static_cast<char16_t>(*unit);
  }
  return utf8_of(units) + (units.size() < length ? "\u2026" : "");
}

Value::Object ObjectValues::string_members(ObjectId object) const {
  const uint64_t first = graph_.class_of(object).fixed_bytes;
  const std::optional<uint64_t> length = contents_of(object)->bits_at(excess(first, 4), 4);
  return {{"length", length}, {"value", length ? *text_at(object, first, *length) : kNotDumped}};
}

Value ObjectValues::field_at(ObjectId object, const FieldDefinition& field, uint64_t base,
                             size_t depth) const {
  if (field.type == FieldType::kReference) {
    return reference_to(target_at(graph_, object, base + field.offset), depth);
  }
  const std::optional<uint64_t> bits =
      contents_of(object)->bits_at(base + field.offset, size_of(field.type));
  return bits ? scalar_value(graph_, field, *bits) : kNotDumped;
}

Value::Object ObjectValues::members_at(ObjectId object, Fields fields, uint64_t base,
                                       size_t depth) const {
  Value::Object members;
  const auto add = [&](std::string name, Value value) {
    // A class may have a private field of the same name as its ancestor's.
    while (std::ranges::count(members, name, &Value::Member::key) != 0) name += "'";
    members.push_back({name, std::move(value)});
  };
  for (size_t first = 0, end = 0; first < fields.size(); first = end) {
    const std::string_view outer = struct_of(*fields[first]);
    std::map<std::string, uint64_t> bits;
    for (; end < fields.size() && struct_of(*fields[end]) == outer; ++end) {
      const FieldDefinition& field = *fields[end];
      const std::optional<uint64_t> value =
          contents_of(object)->bits_at(base + field.offset, size_of(field.type));
      if (value) bits[field.name.substr(outer.size())] = *value;
    }
    const bool is_struct = !outer.empty() || graph_.class_of(object).name.starts_with("System.");
    if (const std::optional<std::string> text =
            is_struct && bits.size() == end - first ? struct_text(bits) : std::nullopt) {
      FieldDefinition whole = *fields[first];
      whole.name = outer.empty() ? "value" : outer.substr(0, outer.size() - 1);
      add(source_name(whole), *text);
      continue;
    }
    for (const FieldDefinition* field : fields.subspan(first, end - first)) {
      add(readable_type(source_name(*field)), field_at(object, *field, base, depth));
    }
  }
  return members;
}

Value ObjectValues::element_at(ObjectId array, uint64_t index, size_t depth) const {
  const HeapClass& one = graph_.class_of(array);
  std::vector<const FieldDefinition*> fields;
  for (const FieldDefinition& field : one.members) fields.push_back(&field);
  const Value::Object members =
      members_at(array, fields, one.fixed_bytes + index * one.element_bytes, depth + 1);
  return members.size() == 1 ? members.front().value : members;
}

std::optional<Value::Object> ObjectValues::collection_members(ObjectId object, size_t depth) const {
  const ObjectContents* const contents = contents_of(object);
  if (contents == nullptr) return std::nullopt;
  Value::List items;
  std::optional<uint64_t> count = contents->length;
  if (graph_.class_of(object).kind == ClassKind::kArray) {
    for (uint64_t index = 0; depth < kMaxDepth && index < std::min<uint64_t>(*count, limits_.items);
         ++index) {
      items.push_back(element_at(object, index, depth));
    }
  } else if (const std::optional<CollectionLayout> layout =
                 collection_layout(graph_, graph_.objects[object].class_id)) {
    count = layout->count_in(*contents);
    // A builder's text is in a chain of chunks, of which it is the last.
    if (layout->kind == Kind::kText) {
      const FieldDefinition* const earlier =
          find_member(graph_, graph_.objects[object].class_id, {"m_ChunkOffset"});
      const uint64_t before =
          earlier != nullptr ? contents->bits_at(earlier->offset, 4).value_or(0) : 0;
      const ObjectId array = target_at(graph_, object, layout->items->offset);
      const std::optional<std::string> text =
          count && array != kNoObject ? text_at(array, graph_.class_of(array).fixed_bytes, *count)
                                      : std::nullopt;
      return Value::Object{
          {"length", count ? Value(*count + before) : Value()},
          {"value", text ? fmt::format("{}{}", before != 0 ? "\u2026" : "", *text) : kNotDumped}};
    }
    if (count && depth < kMaxDepth) items = items_of(object, *layout, *count, depth);
  } else {
    return std::nullopt;
  }
  Value::Object members = {{"count", count}};
  if (depth < kMaxDepth) members.push_back({"items", std::move(items)});
  return members;
}

Value::List ObjectValues::items_of(ObjectId object, const CollectionLayout& layout, uint64_t count,
                                   size_t depth) const {
  const ObjectId array = target_at(graph_, object, layout.items->offset);
  if (array == kNoObject || contents_of(array) == nullptr ||
      graph_.class_of(array).kind != ClassKind::kArray) {
    return {};
  }
  const uint64_t slots = contents_of(array)->length;
  const uint64_t head = layout.kind == Kind::kQueue && layout.head != nullptr
                            ? contents_of(object)->bits_at(layout.head->offset, 4).value_or(0)
                            : 0;
  const ObjectId values = layout.kind == Kind::kList && layout.second_array != nullptr
                              ? target_at(graph_, object, layout.second_array->offset)
                              : kNoObject;
  Value::List items;
  for (uint64_t step = 0; step < slots && items.size() < std::min<uint64_t>(count, limits_.items);
       ++step) {
    const Value item =
        element_at(array,
                   layout.kind == Kind::kStack ? excess(std::min(count, slots), step + 1)
                                               : (head + step) % slots,
                   depth);
    if (values != kNoObject && contents_of(values) != nullptr &&
        graph_.class_of(values).kind == ClassKind::kArray) {
      items.emplace_back(Value::Object{{"key", item}, {"value", element_at(values, step, depth)}});
    } else if (layout.kind != Kind::kHashed || item.get_if<Value::Object>() == nullptr) {
      items.push_back(item);
    } else if (item["hashCode"].get_if<uint64_t>() != nullptr) {
      // A removed entry has a negative hash code.
      Value::Object entry = item.object();
      std::erase_if(entry, [](const Value::Member& member) {
        return member.key == "hashCode" || member.key == "next";
      });
      items.push_back(entry.size() == 1 ? entry.front().value : entry);
    } else if (item["hashCode"].get_if<int64_t>() == nullptr) {
      break;
    }
  }
  return items;
}

std::string format_object_value(const Value& value) {
  std::vector<std::string> parts;
  if (const auto* items = value.get_if<Value::List>()) {
    for (const Value& item : *items) parts.push_back(format_object_value(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  const auto* const members = value.get_if<Value::Object>();
  if (const auto* text = value.get_if<std::string>()) return fmt::format("\"{}\"", *text);
  if (members == nullptr) return to_json(value);
  if (members->size() >= 2 && members->front().key == "id" && (*members)[1].key == "type" &&
      value["type"].get_if<std::string>() != nullptr) {
    std::string text =
        fmt::format("{} #{}", brief_type(value["type"].text()), to_json(value["id"]));
    if (const auto* count = value["count"].get_if<uint64_t>()) {
      text += ", " + count_of(*count, "item");
    }
    for (const char* key : {"items", "value"}) {
      text += value[key].is_null() ? "" : " " + format_object_value(value[key]);
    }
    return text;
  }
  if (members->size() == 2 && members->front().key == "key") {
    return format_object_value(members->front().value) + ": " +
           format_object_value(members->back().value);
  }
  for (const auto& [key, member] : *members) {
    parts.push_back(key + " = " + format_object_value(member));
  }
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

}  // namespace heapbuddy
