#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/dump_records.h"

// What a census must know about classes. The module learns it from Mono, and the analyzer from a
// dump.
namespace heapbuddy {

// Keys depend on names alone, so they are the same in every AppDomain, run and build. None is 0.
uint64_t key_of_name(std::string_view name);

constexpr uint64_t join_keys(uint64_t first, uint64_t second) {
  const uint64_t mixed = (first ^ first >> 29) * 0xbf58476d1ce4e5b9 + second;
  return (mixed ^ mixed >> 32) | 1;
}

// The key of a path that goes on through a field to objects of a type.
constexpr uint64_t key_of_step(uint64_t path, uint64_t field, uint64_t type) {
  return join_keys(join_keys(path, field), type);
}

// The key that a root's step starts from. `owner` is the key of a static's class, or 0.
constexpr uint64_t key_of_root(RootKind kind, uint64_t owner) {
  return join_keys(static_cast<uint64_t>(kind) + 1, owner);
}

// As the source spells it: an auto-property's field takes the property's name.
std::string source_name(const FieldDefinition& field);

struct HeapField {
  HeapField(std::string given, uint32_t at) : name(std::move(given)), offset(at) {}

  std::string name;
  uint32_t offset;  // in the object, or in one element of an array
  uint64_t key = key_of_name(name);
};

struct HeapType {
  // The parent, if any, must outlive it.
  HeapType(std::string name, std::string assembly, const HeapType* parent, bool is_array);

  // Picks them from the class's own fields, and adds those that it inherits.
  void set_references(std::span<const FieldDefinition> fields);

  std::string name;
  std::string assembly;
  const HeapType* parent;
  uint64_t key;
  // What a programmer does not think of as a step on a path: arrays, delegates, and the insides of
  // collections and tasks.
  bool is_plumbing;
  bool is_framework;
  std::vector<HeapField> references;  // by offset
};

// Where roots are: one static field, one of the runtime's tables, or all of one other kind.
struct RootLabel {
  RootKind kind = RootKind::kRuntime;
  const HeapType* static_owner = nullptr;
  std::string_view name;
};

// The fields that a thread-static root of that type may be, as a CensusNode has them. The text
// lies in `scratch`. Safe in a pause.
std::string_view name_thread_static(const HeapType& type, std::span<const ThreadStaticField> fields,
                                    ByteBuffer& scratch);

// The edge from a key in a ConditionalWeakTable to its value.
const HeapField& ephemeron_field();

}  // namespace heapbuddy
