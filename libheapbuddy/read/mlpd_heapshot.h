#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/census/heap_type.h"
#include "libheapbuddy/read/address_index.h"
#include "libheapbuddy/read/mlpd_symbols.h"

namespace heapbuddy::mlpd {

// The objects of one heapshot, as they are read.
struct Heapshot {
  static constexpr SiteId kNoSite = UINT32_MAX;

  struct Object {
    VtableId vtable;
    uint32_t bytes;  // of its slot
    uint32_t first_reference;
    SiteId site = kNoSite;  // with a site come the other two
    uint32_t birth_epoch = 0;
    uint8_t age_band = 0;
  };
  struct [[gnu::packed]] Reference {
    uint64_t target;  // an address; after resolve(), an index or AddressIndex::kNotFound
    uint32_t offset;
  };

  // These throw FormatError.
  void add_object(uint64_t address, VtableId vtable, uint64_t bytes);
  void add_reference(uint64_t offset, uint64_t target);
  void resolve();

  std::span<const Reference> references_of(uint32_t object) const {
    const size_t end =
        object + 1 < objects.size() ? objects[object + 1].first_reference : references.size();
    return references.view().first(end).subspan(objects[object].first_reference);
  }

  AddressIndex index;
  MappedVector<Object> objects;
  MappedVector<Reference> references;
};

// What a file says of its roots and types that outlasts a heapshot, and the names that follow.
class HeapNames {
 public:
  // Where a root is.
  struct Place {
    RootKind kind = RootKind::kStack;
    uint64_t start = 0;  // of its region
    uint64_t bytes = 0;
    std::string_view name = {};          // of the thread, or of the runtime's table
    std::optional<VtableId> owner = {};  // of a static
  };

  HeapNames(const FileHeader& header, SymbolTable& symbols);

  void set_region(uint64_t start, std::optional<RootRegion> region, uint64_t time_ns);
  void name_thread(uint64_t thread, std::string_view name) { thread_names_[thread] = name; }
  void forget_thread(uint64_t thread) { thread_names_.erase(thread); }
  std::string_view thread_name(uint64_t thread) const;
  Place place_of(uint64_t slot) const;

  // Call it for each resolved heapshot, before the functions below.
  void learn_types(const Heapshot& heapshot);
  const HeapType& type_of(VtableId vtable) const { return types_[symbols_.type_of(vtable)]; }
  bool is_delegate(VtableId vtable) const { return is_delegate_[symbols_.type_of(vtable)]; }

  // The file has no names of fields. Those that the analyses go by are known from their place in a
  // delegate; another is called after its offset and, if given, the type that it holds.
  const HeapField& field_of(VtableId holder, uint32_t offset, std::optional<VtableId> target);
  const HeapField& static_field(uint32_t offset, std::optional<VtableId> target);

  const SymbolTable& symbols() const { return symbols_; }
  uint8_t pointer_bytes() const { return pointer_bytes_; }

 private:
  struct Region : RootRegion {
    std::optional<VtableId> owner;
  };

  bool is_list_of_handlers(uint32_t offset, VtableId target) const;

  const bool has_slots_;
  const uint8_t pointer_bytes_;
  SymbolTable& symbols_;
  std::map<uint64_t, Region> regions_;
  std::unordered_map<uint64_t, std::string> thread_names_;

  std::deque<HeapType> types_;  // by TypeId
  std::vector<bool> is_delegate_;
  std::deque<HeapField> fields_;
  MappedMap<const HeapField*> field_of_key_;
  const HeapField element_{"", 0};
  const HeapField target_{"m_target", 0};
  const HeapField invocation_list_{"delegates", 0};
};

}  // namespace heapbuddy::mlpd
