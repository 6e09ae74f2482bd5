#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/census/heap_type.h"
#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/dump_records.h"
#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// Objects are numbered in the order of the dump.
using ObjectId = uint32_t;
constexpr ObjectId kNoObject = UINT32_MAX;
constexpr ContextId kNoContext = (1 << 24) - 1;
constexpr StackId kNoSite = UINT32_MAX;

struct HeapClass : ClassDefinition {
  // The first class of this name. AppDomains each have their own, and reports count them as one.
  ClassId type = 0;
  std::vector<FieldDefinition> members;  // its own, by offset
  std::vector<FieldDefinition> statics;  // by offset
  std::string assembly;                  // empty in version 1
};

struct HeapObject {
  ClassId class_id;
  uint32_t words;          // of 8 bytes
  ContextId context : 24;  // kNoContext if its allocation was not recorded
  uint32_t age_band : 8;   // only with a context, and with HeapGraph::has_age_bands
  uint32_t birth_epoch;    // only with a context

  uint64_t bytes() const { return uint64_t{words} * 8; }
};

struct Edge {
  // From the key of a ConditionalWeakTable's entry to its value.
  static constexpr uint32_t kEphemeron = UINT32_MAX;

  ObjectId target;
  uint32_t quarter_offset;

  uint64_t offset() const { return uint64_t{quarter_offset} * 4; }
};

// Where roots are: one static field, one thread's stack, all pinned handles.
struct RootPlace {
  RootKind kind = RootKind::kRuntime;
  std::string text;  // "static Bus.Tick"
  ClassId class_id = 0;
  std::string name;                    // of the static field, or of the runtime's table
  std::optional<size_t> static_index;  // in that class, if the place is a static field
};

struct Root {
  ObjectId object;
  uint32_t place;
  uint32_t position = 0;  // in the dump
};

// A dump in memory, without its contents: 20 bytes an object and 8 a reference. All ids are valid.
struct HeapGraph {
  std::string path;
  DumpHeader header;
  DumpStart start;
  DumpEnd end;
  Process process;
  Symbols symbols;
  std::vector<std::string> notes;  // about how the dump was chosen

  std::vector<HeapClass> classes;
  MappedVector<HeapObject> objects;
  MappedVector<uint64_t> addresses;   // only with Addresses::kKeep
  MappedVector<uint32_t> first_edge;  // by object, and one more
  MappedVector<Edge> edges;
  std::vector<ThreadStaticField> thread_statics;
  std::map<std::pair<ClassId, uint32_t>, std::string>
      declared_types;  // by a member's class and offset
  std::map<std::string, std::vector<EnumMember>> enums;
  std::vector<RootPlace> root_places;
  std::vector<Root> roots;  // in the order of RootKind
  bool has_age_bands = false;
  uint64_t total_bytes = 0;
  uint64_t dangling_references = 0;  // to no object of the dump; they have no Edge

  // False if no allocation was recorded, so that no object has a site or an age.
  bool is_of_recorded_run() const { return start.trigger != kAttachTrigger; }
  // A heapshot has no names of fields, lengths of arrays or contents.
  bool is_heapshot() const { return start.trigger == kHeapshotTrigger; }
  ObjectId size() const { return static_cast<ObjectId>(objects.size()); }
  const HeapClass& class_of(ObjectId object) const { return classes[objects[object].class_id]; }
  std::span<const Edge> edges_of(ObjectId object) const {
    return edges.view().subspan(first_edge[object], first_edge[object + 1] - first_edge[object]);
  }
  // Stacks and the finalizer queue soon let go. So an object belongs to the first tier of roots
  // that reaches it, and later tiers do not count as holding it. All lasting roots are one tier.
  RootKind tier_of(const Root& root) const {
    const RootKind kind = root_places[root.place].kind;
    return kind < RootKind::kStack ? RootKind::kStatic : kind;
  }
  StackId stack_of(ObjectId object) const {
    const ContextId context = objects[object].context;
    return context == kNoContext ? kNoSite : symbols.context(context).stack;
  }
};

enum class Addresses { kDrop, kKeep };

// Throws an Error for a file that is not a whole and undamaged dump.
HeapGraph load_graph(const std::string& dump_path, const ProgressCallback& report_progress = {},
                     Addresses addresses = Addresses::kDrop);

// The same for a heapshot of the log profiler's file, by its number from 1.
HeapGraph load_heapshot(const std::string& path, uint64_t number,
                        const ProgressCallback& report_progress, Addresses addresses);

// The one of `fields`, which are ordered by offset, that is a reference at `offset`; or null.
const FieldDefinition* reference_at(const std::vector<FieldDefinition>& fields, uint64_t offset);

// The source_name() of the reference at that offset, in the class or an ancestor.
std::string field_name(const HeapGraph& graph, ClassId holder, uint64_t offset);

}  // namespace heapbuddy
