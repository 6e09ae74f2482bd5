#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// A HeapGraph has no contents. These read its dump again for them, and throw an Error if it has
// changed.

// The start of one object's memory.
struct ObjectContents {
  uint64_t length = 0;       // of an array
  uint64_t known_bytes = 0;  // from the object's start; the rest was not dumped, or not read
  std::string bytes;         // from its start too, without the zeros at the end

  // A little-endian number of up to eight bytes.
  std::optional<uint64_t> bits_at(uint64_t offset, size_t size) const;
};

// Is shown each object in order, with its contents in pieces. What the pieces pass over is zero.
class ContentsVisitor {
 public:
  virtual ~ContentsVisitor() = default;

  // Returns whether its contents are wanted.
  virtual bool on_object(ObjectId object, uint64_t length) = 0;
  // `offset` counts from the object's start.
  virtual void on_contents(uint64_t offset, Bytes bytes) = 0;
};

void visit_contents(const HeapGraph& graph, ContentsVisitor& visitor);

// How much of any object the dump holds, from the object's start.
uint64_t dumped_bytes_of(const HeapGraph& graph);

// The first `max_bytes` of each of those objects.
std::unordered_map<ObjectId, ObjectContents> read_contents(const HeapGraph& graph,
                                                           const std::vector<ObjectId>& objects,
                                                           uint64_t max_bytes);

// The members of a class and its ancestors, the latter first.
std::vector<const FieldDefinition*> members_of(const HeapGraph& graph, ClassId type);

// The first member with one of those names, or null.
const FieldDefinition* find_member(const HeapGraph& graph, ClassId type,
                                   std::initializer_list<std::string_view> names);

// kNoObject for a null reference.
ObjectId target_at(const HeapGraph& graph, ObjectId object, uint64_t offset);

size_t size_of(FieldType type);
bool is_boxed(const HeapGraph& graph, const HeapClass& one);

}  // namespace heapbuddy
