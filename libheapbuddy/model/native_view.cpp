#include "libheapbuddy/model/native_view.h"

namespace heapbuddy {

ContextDefinition NativeView::context_of(Profile& profile, SiteId site) {
  const ResourceUse& use = profile.resources.sites[site];
  const std::string name = (use.resource == Resource::kMapping ? "mmap by " : "malloc by ") +
                           profile.resources.libraries[use.library];
  const auto [entry, is_new] = types_.try_emplace(name, profile.symbols.type_count());
  if (is_new) {
    profile.type_table.push_back({entry->second});
    profile.symbols.add(TypeDefinition{name});
  }
  return {entry->second, use.stack};
}

std::optional<ContextChange> NativeView::add(const Profile& profile, const SiteChange& change) {
  if (!is_native_memory(profile.resources.sites[change.site].resource)) return std::nullopt;
  const ResourceCounters& added = change.added;
  total_ += added;
  return ContextChange{change.site,
                       {.allocated_objects = added.acquired,
                        .allocated_bytes = added.acquired_bytes,
                        .live_objects = added.acquired - added.released,
                        .live_bytes = added.acquired_bytes - added.released_bytes}};
}

Usage NativeView::usage_from(Usage managed) const {
  managed.allocated_objects = total_.acquired;
  managed.allocated_bytes = total_.acquired_bytes;
  managed.live_objects = total_.live();
  managed.live_bytes = managed.heap_bytes = total_.live_bytes();
  return managed;
}

}  // namespace heapbuddy
