#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "libheapbuddy/model/collections.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// What some objects of a dump contain, as values. They are the users' data, and are not yet made
// safe for a terminal.
class ObjectValues {
 public:
  struct Limits {
    size_t items = 10;
    size_t characters = 200;
  };

  // Reads the dump again, for the objects and for what they refer to.
  ObjectValues(const HeapGraph& graph, const std::vector<ObjectId>& objects, Limits limits);

  // By name. A string has its "length" and "value", and a collection its "count" and first "items".
  Value::Object fields_of(ObjectId object) const;

  // A string or a boxed value itself; otherwise "id" and "type", and for a collection its count and
  // items.
  Value reference_to(ObjectId object, size_t depth = 0) const;

 private:
  using Fields = std::span<const FieldDefinition* const>;

  // The items of an array or a collection; for a view, of the one behind it.
  struct Slice {
    ObjectId owner = kNoObject;
    std::optional<CollectionLayout> layout;  // nothing for an array
    uint64_t first = 0;
    std::optional<uint64_t> count;  // nothing if the dump lacks it
  };

  // What values have asked for that the dump holds and `contents_` does not.
  struct Lacking {
    std::unordered_set<ObjectId> objects;
    uint64_t bytes = 0;  // from the start of an array
  };

  const ObjectContents* contents_of(ObjectId object) const;
  std::optional<std::string> text_at(ObjectId object, uint64_t offset, uint64_t length) const;
  Value::Object string_members(ObjectId object) const;
  Value field_at(ObjectId object, const FieldDefinition& field, uint64_t base, size_t depth) const;
  Value::Object members_at(ObjectId object, Fields fields, uint64_t base, size_t depth) const;
  Value element_at(ObjectId array, uint64_t index, size_t depth) const;
  std::optional<Value::Object> collection_members(ObjectId object, size_t depth) const;
  std::optional<Slice> slice_of(ObjectId object, size_t views = 0) const;
  Value::Object builder_members(const Slice& chunk) const;
  Value::List items_of(const Slice& slice, size_t depth) const;

  const HeapGraph& graph_;
  const Limits limits_;
  std::unordered_map<ObjectId, ObjectContents> contents_;
  mutable Lacking lacking_;
};

// On one line: strings in quotes, and a reference as "List<Int32> #812, 2 items [1, 2]".
std::string format_object_value(const Value& value);

}  // namespace heapbuddy
