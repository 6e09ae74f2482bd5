#include "profiler/mono/runtime_finder.h"

#include <dlfcn.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/process/runtime_support.h"
#include "profiler/native/loaded_objects.h"

namespace heapbuddy {
namespace {

struct Candidate {
  std::string path;  // empty for the executable
  AddressRange code;

  bool holds(const void* address) const {
    return code.contains(reinterpret_cast<uintptr_t>(address));
  }
};

// Nothing unless the object is a Mono itself: dlsym() also searches what it depends on. A runtime's
// handle is never closed, so a host's dlclose() cannot unload it beneath the module's threads.
std::optional<void*> open_as_runtime(const Candidate& object) {
  // The global scope lets a preloaded library stand in for a function, as it does for the host.
  if (object.holds(dlsym(RTLD_DEFAULT, kRuntimeMarker))) return RTLD_DEFAULT;
  if (object.path.empty()) return std::nullopt;
  void* const handle = dlopen(object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return std::nullopt;
  if (object.holds(dlsym(handle, kRuntimeMarker))) return handle;
  dlclose(handle);
  return std::nullopt;
}

bool has_started(void* runtime) {
  const auto root_domain = reinterpret_cast<void* (*)()>(dlsym(runtime, "mono_get_root_domain"));
  return root_domain != nullptr && root_domain() != nullptr;
}

}  // namespace

void* find_runtime(const void* caller) {
  std::vector<Candidate> objects;
  for_each_object([&](const LoadedObject& object, LoadCounts /*counts*/) {
    objects.push_back({object.path(), object.code()});
    return true;
  });
  for (const Candidate& object : objects) {
    if (!object.holds(caller)) continue;
    if (const std::optional<void*> runtime = open_as_runtime(object)) return *runtime;
  }
  std::optional<void*> first;
  for (const Candidate& object : objects) {
    const std::optional<void*> runtime = open_as_runtime(object);
    if (runtime && has_started(*runtime)) return *runtime;
    if (!first) first = runtime;
  }
  return first.value_or(RTLD_DEFAULT);
}

}  // namespace heapbuddy
