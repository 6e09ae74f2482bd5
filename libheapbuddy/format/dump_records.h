#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "libheapbuddy/format/records.h"

// The records of a heap dump, defined once for writer and reader. They are framed as a log's are,
// and share a file with copies of the log's Process and definitions. docs/dump-format.md is the
// byte-exact description.
namespace heapbuddy {

using ClassId = uint32_t;

constexpr uint32_t kMaxClasses = 250'000;
constexpr uint32_t kMaxFields = 1'000'000;
constexpr uint32_t kMaxRootRanges = 500'000;
constexpr uint32_t kMaxAncestors = 1024;
constexpr uint32_t kMaxObjects = 2'000'000'000;
constexpr uint32_t kMaxReferences = 4'000'000'000;  // roots included
constexpr uint64_t kMaxObjectBytes = (uint64_t{16} << 30) - 64;
constexpr size_t kMaxDumpRecordBytes = size_t{4} << 20;

enum class DumpTag : uint8_t {
  kStart = 0x20,
  kRoots = 0x21,
  kObjects = 0x22,
  kEphemerons = 0x23,
  kOrigins = 0x24,
  kClasses = 0x25,
  kFields = 0x26,
  kRootRanges = 0x27,
  kClassAssemblies = 0x28,
  kThreadStatics = 0x29,
  kDeclaredTypes = 0x2a,
  kEnumMembers = 0x2b,
  kEnd = 0x2f,
};

// The trigger of a dump from a process that was not being recorded. No object has an Origin.
constexpr const char* kAttachTrigger = "attach";
// That of a heap in a file of Mono's log profiler.
constexpr const char* kHeapshotTrigger = "heapshot";

struct DumpStart {
  static constexpr DumpTag kTag = DumpTag::kStart;
  std::string trigger;
  bool has_contents = true;
  bool big_endian = false;  // of the contents
  uint8_t pointer_bytes = 8;
  AppendedField max_content_bytes = {};  // of one object, if contents= set a cap

  // For a heap on this machine. 0 bytes is no contents, and UINT64_MAX all of them.
  static DumpStart here(const char* trigger, uint64_t max_content_bytes) {
    DumpStart start{trigger, max_content_bytes != 0, std::endian::native == std::endian::big,
                    sizeof(void*)};
    if (start.has_contents && max_content_bytes != UINT64_MAX) {
      start.max_content_bytes = max_content_bytes;
    }
    return start;
  }

  uint64_t object_header_bytes() const { return uint64_t{2} * pointer_bytes; }

  static void fields(auto& self, auto& visit) {
    visit("trigger", self.trigger);
    visit("has_contents", self.has_contents);
    visit("big_endian", self.big_endian);
    visit("pointer_bytes", self.pointer_bytes);
    visit("max_content_bytes", self.max_content_bytes);
  }
};

// A word outside the heap that the collector followed. It need not point to an object.
struct RootSlot {
  static constexpr DumpTag kTag = DumpTag::kRoots;
  uint64_t slot = 0;
  uint64_t target = 0;

  static void fields(auto& self, auto& visit) {
    visit("slot", self.slot);
    visit("target", self.target);
  }
};

// Objects and their Origins are most of a dump, so DumpWriter stores their addresses as
// differences.
struct ObjectHead {
  uint64_t address = 0;
  ClassId class_id = 0;
  uint64_t bytes = 0;   // not rounded
  uint64_t length = 0;  // of an array
};

struct Origin {
  uint64_t address = 0;
  ContextId context = 0;
  uint32_t birth_epoch = 0;              // collections finished before the object was allocated
  std::optional<uint8_t> age_band = {};  // version 1 has none
};

// An entry of a ConditionalWeakTable: the value lives as long as the key does.
struct Ephemeron {
  static constexpr DumpTag kTag = DumpTag::kEphemerons;
  uint64_t key = 0;
  uint64_t value = 0;

  static void fields(auto& self, auto& visit) {
    visit("key", self.key);
    visit("value", self.value);
  }
};

enum class ClassKind : uint8_t { kInstance, kArray, kString, kLast = kString };

struct ClassDefinition {
  static constexpr DumpTag kTag = DumpTag::kClasses;
  std::string name;
  std::optional<uint64_t> parent;
  ClassKind kind = ClassKind::kInstance;
  uint32_t fixed_bytes = 0;  // an instance's size, or the offset of the first element
  uint32_t element_bytes = 0;

  static void fields(auto& self, auto& visit) {
    visit("name", self.name);
    visit("parent", self.parent);
    visit("kind", self.kind);
    visit("fixed_bytes", self.fixed_bytes);
    visit("element_bytes", self.element_bytes);
  }
};

// An array's assembly is that of its elements.
struct ClassAssembly {
  static constexpr DumpTag kTag = DumpTag::kClassAssemblies;
  ClassId class_id = 0;
  std::string assembly;

  static void fields(auto& self, auto& visit) {
    visit("class", self.class_id);
    visit("assembly", self.assembly);
  }
};

// A [ThreadStatic] reference of the program's own. Mono does not tell which root is which field, so
// a reader goes by the type.
struct ThreadStaticField {
  static constexpr DumpTag kTag = DumpTag::kThreadStatics;
  std::string owner;
  std::string name;
  std::string type;

  auto operator<=>(const ThreadStaticField&) const = default;

  static void fields(auto& self, auto& visit) {
    visit("owner", self.owner);
    visit("name", self.name);
    visit("type", self.type);
  }
};

enum class FieldType : uint8_t {
  kReference,
  kBoolean,
  kChar,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat,
  kDouble,
  kLast = kDouble,
};

// A struct is listed as its own fields, "outer.inner". An array class has those of one element.
struct FieldDefinition {
  static constexpr DumpTag kTag = DumpTag::kFields;
  ClassId class_id = 0;
  std::string name;
  FieldType type = FieldType::kReference;
  uint32_t offset = 0;  // in the object, the element or the class's static storage
  bool is_static = false;
  bool has_value = false;  // only a static that is no reference may
  uint64_t value = 0;

  static void fields(auto& self, auto& visit) {
    visit("class", self.class_id);
    visit("name", self.name);
    visit("type", self.type);
    visit("offset", self.offset);
    visit("is_static", self.is_static);
    visit("has_value", self.has_value);
    visit("value", self.value);
  }
};

// The type of an integer field that is unsigned or an enumeration.
struct DeclaredType {
  static constexpr DumpTag kTag = DumpTag::kDeclaredTypes;
  uint32_t field = 0;  // counted over the whole dump
  std::string type;

  static void fields(auto& self, auto& visit) {
    visit("field", self.field);
    visit("type", self.type);
  }
};

struct EnumMember {
  static constexpr DumpTag kTag = DumpTag::kEnumMembers;
  std::string type;
  std::string name;
  uint64_t bits = 0;

  static void fields(auto& self, auto& visit) {
    visit("type", self.type);
    visit("name", self.name);
    visit("bits", self.bits);
  }
};

// From the most telling explanation of a leak to the least.
enum class RootKind : uint8_t {
  kStatic,
  kThreadStatic,
  kHandle,
  kPinnedHandle,
  kRuntime,
  kStack,
  kFinalizerQueue,
  kEphemeron,
  kLast = kEphemeron,
};

// What the RootSlots from `start` on are.
struct RootRange {
  static constexpr DumpTag kTag = DumpTag::kRootRanges;
  uint64_t start = 0;
  uint64_t bytes = 0;
  RootKind kind = RootKind::kRuntime;
  std::string name;                  // of the thread, or of the runtime's table; may be empty
  std::optional<uint64_t> class_id;  // whose statics these are

  static void fields(auto& self, auto& visit) {
    visit("start", self.start);
    visit("bytes", self.bytes);
    visit("kind", self.kind);
    visit("name", self.name);
    visit("class", self.class_id);
  }
};

struct DumpEnd {
  static constexpr DumpTag kTag = DumpTag::kEnd;
  uint64_t collection = 0;  // in whose pause the heap stood still
  uint64_t time_us = 0;
  uint64_t objects = 0;
  uint64_t offset = 0;  // of this record, which shows that no other has gone missing
  // Of the process just before the dump, if no log has them.
  AppendedField rss_bytes = {};
  AppendedField heap_bytes = {};

  static void fields(auto& self, auto& visit) {
    visit("collection", self.collection);
    visit("time_us", self.time_us);
    visit("objects", self.objects);
    visit("offset", self.offset);
    visit("rss_bytes", self.rss_bytes);
    visit("heap_bytes", self.heap_bytes);
  }
};

}  // namespace heapbuddy
