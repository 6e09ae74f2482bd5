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

  // One of the object's pointers to a function that it refers to by name.
  struct Import {
    std::string_view name;
    void** slot;
    bool is_unbound;  // it will be looked up at its first call
    bool is_defined_here;
  };

  // These two need the object to stay loaded: see with_object_held().
  void for_each_import(const std::function<void(const Import&)>& visit) const;
  // False if the page cannot be made writable.
  bool set_import(void** slot, void* function) const;

 private:
  std::string path_;
  uintptr_t base_;
  AddressRange code_;
  AddressRange read_only_after_loading_;
  std::vector<AddressRange> writable_;
  const ElfW(Dyn) * dynamic_ = nullptr;
};

std::vector<LoadedObject> loaded_objects();
std::optional<LoadedObject> object_containing(const void* code);

// How often objects have been loaded and unloaded so far.
std::pair<uint64_t, uint64_t> load_counts();

// Runs `work` while the object cannot be unloaded, unless it is gone already. An object is listed
// before it is relocated, so this also waits for any dlopen() in progress.
void with_object_held(const LoadedObject& object, const std::function<void()>& work);

}  // namespace heapbuddy
