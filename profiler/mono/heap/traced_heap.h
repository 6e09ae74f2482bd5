#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "libheapbuddy/census/census_builder.h"
#include "profiler/accounting/accounting.h"
#include "profiler/mono/classes/class_catalog.h"
#include "profiler/mono/heap/still_heap.h"
#include "profiler/mono/object_size.h"
#include "profiler/support/address_set.h"
#include "profiler/support/readable_pages.h"

namespace heapbuddy {

// Parts of an object of this size or more may never have been touched, and are left so.
constexpr uint64_t kUntouchedObjectBytes = 256 << 10;

// The objects that can be reached in a heap that stands still, found by following references from
// the roots. It writes nothing to the heap. Any word may be stale or no pointer at all, so an
// address counts only if it can be read and starts with a known vtable. Safe in a pause.
class TracedHeap {
 public:
  // What stands still. A run that is not recorded has no `accounting`.
  struct Parts {
    const StillHeap& heap;
    const RootRegistry::Locked& ranges;
    const ClassCatalog& classes;
    const ClassCatalog::Lock& classes_lock;
    const Accounting* accounting;
  };

  struct Object {
    uint64_t address = 0;
    const ClassCatalog::Vtable* vtable = nullptr;  // null if there is no object
    ObjectSize size;

    const ClassLayout& layout() const { return *vtable->layout; }
    explicit operator bool() const { return vtable != nullptr; }
  };

  struct Root {
    uint64_t slot;
    HeapHandle object;
  };

  struct WeakEntry {
    uint64_t key;
    uint64_t value;
  };

  // Finds the objects. Nothing may be trusted if it has failed(), then or later.
  explicit TracedHeap(const Parts& parts);
  bool failed() const;

  // For StillHeap::find_roots(). The first ignores what is no object.
  void add_root(uint64_t slot, uint64_t address);
  Object probe(uint64_t address);
  bool is_vtable(uintptr_t word) const {
    return parts_.classes.find(parts_.classes_lock, word) != nullptr;
  }
  void fail() { has_failed_ = true; }
  ReadablePages& pages() { return pages_; }

  const Parts& parts() const { return parts_; }
  Amount total() const { return total_; }
  const AddressSet& objects() const { return objects_; }
  std::span<const Root> roots() const { return roots_.view(); }
  RootLabel label_at(uint64_t slot) const;
  // The entries of ConditionalWeakTables whose keys were reached, by key.
  std::span<const WeakEntry> weak_entries() const { return weak_entries_.view(); }
  // AddressSet::kNoSlot unless an object was found at that address.
  HeapHandle handle_of(uint64_t address) { return objects_.slot_of(address); }

  // For the address of an object that was found.
  Object object_at(uint64_t address) {
    const ClassCatalog::Vtable* const vtable = vtable_at(address);
    return vtable != nullptr ? Object{address, vtable, size_of(address, *vtable->layout)}
                             : vanished(address);
  }

  // Calls `visit(field, offset, target)` for each reference that is not null. Few are not objects.
  template <class Visit>
  static void for_each_reference(const Object& object, const Visit& visit) {
    const ClassLayout& layout = object.layout();
    if (layout.references.empty()) return;
    const bool is_array = layout.kind == ClassKind::kArray;
    uint64_t start = is_array ? kFirstElementOffset : 0;
    for (uint64_t left = is_array ? object.size.length : 1; left > 0; --left) {
      for (const HeapField& field : layout.references) {
        const uint64_t offset = start + field.offset;
        if (const uint64_t target = read_at(object.address + offset)) visit(field, offset, target);
      }
      start += layout.element_bytes;
    }
  }

  // Calls `visit(handle, tracked, age_band)` for each object whose allocation was recorded.
  template <class Visit>
  void for_each_origin(const Visit& visit) {
    if (parts_.accounting == nullptr) return;
    const uint64_t allocated_bytes = parts_.accounting->usage().allocated_bytes;
    parts_.accounting->tracker.for_each(allocated_bytes,
                                        [&](const TrackedObject& object, uint8_t band) {
                                          const HeapHandle handle = handle_of(object.address);
                                          if (handle != AddressSet::kNoSlot) {
                                            visit(handle, object, band);
                                          }
                                        });
  }

 private:
  // SGen keeps flags in the low bits.
  const ClassCatalog::Vtable* vtable_at(uint64_t address) {
    const uintptr_t word = read_at(address) & ~uintptr_t{6};
    if (word != latest_word_) latest_vtable_ = find_vtable(word);
    latest_word_ = word;
    return latest_vtable_;
  }

  const ClassCatalog::Vtable* find_vtable(uintptr_t word);
  [[gnu::cold]] Object vanished(uint64_t address);
  static ObjectSize size_of(uint64_t address, const ClassLayout& layout);
  HeapHandle reach(uint64_t address);
  void follow_references();
  void follow_weak_entries();
  void add_kept_objects();

  const Parts& parts_;
  ReadablePages pages_;
  AddressSet objects_;
  Amount total_;
  MappedVector<Root> roots_;
  MappedVector<HeapHandle> pending_;
  MappedVector<WeakEntry> weak_entries_;
  size_t followed_entries_ = 0;  // they come first
  bool has_failed_ = false;
  uintptr_t latest_word_ = 0;
  const ClassCatalog::Vtable* latest_vtable_ = nullptr;
};

}  // namespace heapbuddy
