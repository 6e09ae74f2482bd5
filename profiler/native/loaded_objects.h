#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "profiler/support/address_range.h"

namespace heapbuddy {

// The executable or a shared library, as the dynamic linker has loaded it.
class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info);

  const std::string& path() const { return path_; }  // empty for the executable
  uintptr_t base() const { return base_; }
  AddressRange code() const { return code_; }
  const void* dynamic_section() const { return dynamic_; }

  // One of the object's pointers to a function that it refers to by name.
  struct Import {
    std::string_view name;
    void** slot;
    bool is_unbound;           // it will be looked up at its first call
    std::string_view version;  // that an unbound one asks for; empty for any
  };

  // A function that it defines for other objects.
  struct Export {
    std::string_view name;
    uintptr_t start;
    size_t bytes;
  };

  // These need the object to stay loaded, as it does within for_each_object().
  void for_each_import(const std::function<void(const Import&)>& visit) const;
  // Visits each in its default version.
  void for_each_export(const std::function<void(const Export&)>& visit) const;
  // Null unless it is one of those.
  void* exported(std::string_view name) const;
  // Empty if it has none.
  std::string_view soname() const;
  // In order, of the functions that have unwind information, exported or not.
  std::vector<uintptr_t> function_starts() const;
  // False if the page cannot be made writable.
  bool set_import(void** slot, void* function) const;
  // Replaces the copies of a function's address in its variables.
  void replace_copies(void* original, void* function) const;

 private:
  // Of the dynamic section's entry with that tag; 0 or null if there is none.
  uintptr_t value_of(int64_t tag) const;
  template <class Entry>
  const Entry* table(int64_t tag) const;
  size_t symbol_count() const;
  std::string_view version_of(size_t symbol) const;

  std::string path_;
  uintptr_t base_;
  AddressRange code_;
  AddressRange read_only_after_loading_;
  std::vector<AddressRange> writable_;
  const ElfW(Dyn) * dynamic_ = nullptr;
  uintptr_t unwind_index_ = 0;  // .eh_frame_hdr
};

// How often objects have been loaded and unloaded so far.
struct LoadCounts {
  uint64_t loads = 0;
  uint64_t unloads = 0;

  bool operator==(const LoadCounts&) const = default;
};

// Visits the objects in the order of loading, until `visit` returns false. Meanwhile the loader's
// lock keeps them loaded and other threads out. `visit` must not call the dynamic linker, nor take
// a lock whose holder might.
void for_each_object(const std::function<bool(const LoadedObject&, LoadCounts)>& visit);

std::optional<LoadedObject> object_containing(const void* code);
LoadCounts load_counts();

// The function that the global scope gives for a name, or null. An executable at a fixed address
// that takes a function's address makes a stub of its own stand for it, which jumps through its
// import; unlike dlsym(), this sees through such a stub.
void* global_function(const char* name);

// An object is listed before it is relocated. This returns once no other thread is inside dlopen().
void wait_for_loader();

}  // namespace heapbuddy
