#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libheapbuddy/format/dump_records.h"

// A holder census: what was reachable at one moment, summed by the path of fields that held it. It
// is one record, with a CensusHead and then its types, nodes, origins and links. It refers to
// nothing outside but the log's contexts, so it can be kept or dropped whole. Texts point into the
// record's body.
namespace heapbuddy {

constexpr uint32_t kMaxCensusEntries = 1'000'000;  // of each kind

struct Amount {
  uint64_t objects = 0;
  uint64_t bytes = 0;

  Amount& operator+=(const Amount& other) {
    objects += other.objects;
    bytes += other.bytes;
    return *this;
  }
  bool operator==(const Amount&) const = default;
};

enum class CensusTrigger : uint8_t {
  kRoutine,
  kRise,
  kUnload,  // before an AppDomain's statics were cleared
  kMark,
  kDump,
  kSignal,
  kExit,
  kLast = kExit,
};

// Whether a census shows what a program, or one of its AppDomains, left when it ended.
constexpr bool follows_work(CensusTrigger trigger) {
  return trigger == CensusTrigger::kUnload || trigger >= CensusTrigger::kSignal;
}

struct CensusHead {
  static constexpr Tag kTag = Tag::kCensus;
  uint64_t collection = 0;  // in whose pause the heap stood still
  uint64_t time_us = 0;
  CensusTrigger trigger = CensusTrigger::kRoutine;
  uint64_t allocated_bytes = 0;  // by the run so far, which places the age bands
  Amount reachable;
  uint64_t unlisted_below_bytes = 0;  // a path that is not listed held less than this
  bool is_off_pause = false;          // a child traced it
  uint64_t duration_us = 0;
  uint64_t tracing_bytes = 0;  // the memory that the tracer touched for itself
  uint32_t types = 0;
  uint32_t nodes = 0;
  uint32_t origins = 0;
  uint32_t links = 0;

  static void fields(auto& self, auto& visit) {
    visit("collection", self.collection);
    visit("time_us", self.time_us);
    visit("trigger", self.trigger);
    visit("allocated_bytes", self.allocated_bytes);
    visit("objects", self.reachable.objects);
    visit("bytes", self.reachable.bytes);
    visit("unlisted_below_bytes", self.unlisted_below_bytes);
    visit("is_off_pause", self.is_off_pause);
    visit("duration_us", self.duration_us);
    visit("tracing_bytes", self.tracing_bytes);
    visit("types", self.types);
    visit("nodes", self.nodes);
    visit("origins", self.origins);
    visit("links", self.links);
  }
};

struct CensusType {
  std::string_view name;
  std::string_view assembly;
  bool is_plumbing = false;  // see HeapType

  static void fields(auto& self, auto& visit) {
    visit("name", self.name);
    visit("assembly", self.assembly);
    visit("is_plumbing", self.is_plumbing);
  }
};

// What the objects of one node say about themselves, summed.
struct MemberStates {
  uint64_t items = 0;          // in collections, whatever their arrays have room for
  uint64_t disposed = 0;       // the other three count objects
  uint64_t expiring = 0;       // due at a set time
  uint64_t overdue = 0;        // of those
  uint64_t latest_due_ms = 0;  // from the census on
};

// The objects of one type that one field holds, for the objects of the parent node. A type that
// recurs on a path is the same node again, so a list or a tree is one node.
struct CensusNode {
  std::optional<uint64_t> parent;  // a lower index; none for a root
  RootKind root_kind = RootKind::kStatic;
  std::optional<uint64_t> static_owner;  // the type with the static field
  // Empty for an array's elements. For a root, its static field, the runtime's name for its table,
  // or the [ThreadStatic] fields that it may be, as "Type:field|Type:field".
  std::string_view field;
  uint32_t type = 0;
  Amount own;
  Amount unlisted;                         // beneath it, on paths too small to list
  std::optional<uint64_t> retained_bytes;  // what clearing the field would free; not in plumbing
  MemberStates states;

  static void fields(auto& self, auto& visit) {
    visit("parent", self.parent);
    visit("root_kind", self.root_kind);
    visit("static_owner", self.static_owner);
    visit("field", self.field);
    visit("type", self.type);
    visit("objects", self.own.objects);
    visit("bytes", self.own.bytes);
    visit("unlisted_objects", self.unlisted.objects);
    visit("unlisted_bytes", self.unlisted.bytes);
    visit("retained_bytes", self.retained_bytes);
    visit("items", self.states.items);
    visit("disposed", self.states.disposed);
    visit("expiring", self.states.expiring);
    visit("overdue", self.states.overdue);
    visit("latest_due_ms", self.states.latest_due_ms);
  }
};

// The field of a node whose objects are values in a ConditionalWeakTable, beneath their keys.
constexpr std::string_view kEphemeronField = "(weak table)";
// The root of what Boehm keeps although no known root reaches it.
constexpr std::string_view kNoPathRoot = "(no path)";

// Where and when some of a node's own objects were made; estimates under sampling. A node's entries
// with a context add up to its sites, and those with a band to its births. Only its main contexts
// have both.
struct CensusOrigin {
  uint32_t node = 0;
  std::optional<uint64_t> context;
  std::optional<uint64_t> age_band;
  Amount amount;

  static void fields(auto& self, auto& visit) {
    visit("node", self.node);
    visit("context", self.context);
    visit("age_band", self.age_band);
    visit("objects", self.amount.objects);
    visit("bytes", self.amount.bytes);
  }
};

// References from the objects of one node to those of another that is not its child.
struct CensusLink {
  uint32_t from = 0;
  std::string_view field;
  uint32_t to = 0;
  uint64_t references = 0;
  uint64_t first_references = 0;  // those by which the targets were found, where a type recurs

  static void fields(auto& self, auto& visit) {
    visit("from", self.from);
    visit("field", self.field);
    visit("to", self.to);
    visit("references", self.references);
    visit("first_references", self.first_references);
  }
};

}  // namespace heapbuddy
