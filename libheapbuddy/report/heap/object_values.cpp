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
// The first items may lie past removed entries.
constexpr size_t kSlotsPerItem = 8;
// Each further reading of the dump follows kMaxHops more references.
constexpr size_t kMaxReadings = 3;
constexpr size_t kMaxNestedViews = 8;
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
  // Only the contents tell where a collection's items start. So the values are made once on trial,
  // and what they lacked is read too.
  std::vector<ObjectId> wanted = objects;
  for (size_t reading = 1; !wanted.empty(); ++reading) {
    wanted = neighbourhood(graph, std::move(wanted), limits.items);
    const uint64_t max_bytes = std::max<uint64_t>(
        2 * limits.characters + 64,
        std::min(std::max<uint64_t>(1 << 20, lacking_.bytes), kMaxBytesRead / (wanted.size() + 1)));
    for (auto& [object, contents] : read_contents(graph, wanted, max_bytes)) {
      ObjectContents& known = contents_[object];
      if (contents.known_bytes >= known.known_bytes) known = std::move(contents);
    }
    if (reading == kMaxReadings || contents_.size() >= kMaxObjectsRead) break;
    lacking_ = {};
    for (const ObjectId object : objects) fields_of(object);
    wanted.assign(lacking_.objects.begin(), lacking_.objects.end());
  }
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
  if (found != contents_.end()) return &found->second;
  lacking_.objects.insert(object);
  return nullptr;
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
  const uint64_t start = one.fixed_bytes + index * one.element_bytes;
  if (const uint64_t end = start + one.element_bytes;
      end > contents_of(array)->known_bytes && end <= dumped_bytes_of(graph_)) {
    lacking_.objects.insert(array);
    lacking_.bytes = std::max(lacking_.bytes, end);
  }
  const Value::Object members = members_at(array, fields, start, depth + 1);
  return members.size() == 1 ? members.front().value : members;
}

std::optional<ObjectValues::Slice> ObjectValues::slice_of(ObjectId object, size_t views) const {
  const ObjectContents* const contents = object != kNoObject ? contents_of(object) : nullptr;
  if (contents == nullptr) return std::nullopt;
  if (graph_.class_of(object).kind == ClassKind::kArray) {
    return Slice{object, std::nullopt, 0, contents->length};
  }
  const std::optional<CollectionLayout> layout =
      collection_layout(graph_, graph_.objects[object].class_id);
  if (!layout || views > kMaxNestedViews) return std::nullopt;
  const std::optional<uint64_t> count = layout->count_in(*contents);
  const uint64_t first = layout->first_slot_in(*contents);
  if (layout->may_delegate && count == 0) return std::nullopt;
  if (layout->kind != Kind::kView) return Slice{object, layout, first, count};

  std::optional<Slice> slice =
      slice_of(target_at(graph_, object, layout->items->offset), views + 1);
  if (!slice || layout->used == nullptr) return slice;
  // The list may have shrunk since the range was taken.
  slice->count = count && slice->count
                     ? std::optional(std::min(*count, excess(*slice->count, first)))
                     : std::nullopt;
  slice->first += first;
  return slice;
}

// A builder's text is in a chain of chunks, of which it is the last.
Value::Object ObjectValues::builder_members(const Slice& chunk) const {
  const FieldDefinition* const earlier =
      find_member(graph_, graph_.objects[chunk.owner].class_id, {"m_ChunkOffset"});
  const uint64_t before =
      earlier != nullptr ? contents_of(chunk.owner)->bits_at(earlier->offset, 4).value_or(0) : 0;
  const ObjectId array = target_at(graph_, chunk.owner, chunk.layout->items->offset);
  const std::optional<std::string> text =
      chunk.count && array != kNoObject
          ? text_at(array, graph_.class_of(array).fixed_bytes, *chunk.count)
          : std::nullopt;
  return {{"length", chunk.count ? Value(*chunk.count + before) : Value()},
          {"value", text ? fmt::format("{}{}", before != 0 ? "\u2026" : "", *text) : kNotDumped}};
}

std::optional<Value::Object> ObjectValues::collection_members(ObjectId object, size_t depth) const {
  const std::optional<Slice> slice = slice_of(object);
  if (!slice) return std::nullopt;
  if (slice->layout && slice->layout->kind == Kind::kText) return builder_members(*slice);
  Value::Object members = {{"count", slice->count}};
  if (depth < kMaxDepth) members.push_back({"items", items_of(*slice, depth)});
  return members;
}

Value::List ObjectValues::items_of(const Slice& slice, size_t depth) const {
  const CollectionLayout layout = slice.layout.value_or(CollectionLayout{});
  const ObjectId object = slice.owner;
  const ObjectId array = slice.layout ? target_at(graph_, object, layout.items->offset) : object;
  if (array == kNoObject || contents_of(array) == nullptr ||
      graph_.class_of(array).kind != ClassKind::kArray) {
    return {};
  }
  const uint64_t slots = contents_of(array)->length;
  const uint64_t count = slice.count.value_or(0);
  const ObjectId values = layout.kind == Kind::kList && layout.second_array != nullptr
                              ? target_at(graph_, object, layout.second_array->offset)
                              : kNoObject;
  Value::List items;
  for (uint64_t step = 0; step < slots && items.size() < std::min<uint64_t>(count, limits_.items);
       ++step) {
    const Value item =
        element_at(array,
                   layout.kind == Kind::kStack ? excess(std::min(count, slots), step + 1)
                                               : (slice.first + step) % slots,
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
