#include "profiler/mono/heap/root_registry.h"

#include <string_view>
#include <utility>

namespace heapbuddy {
namespace {

RootKind kind_of(MonoGCRootSource source, std::string_view name) {
  switch (source) {
    case MONO_ROOT_SOURCE_STATIC: return RootKind::kStatic;
    case MONO_ROOT_SOURCE_THREAD_STATIC: return RootKind::kThreadStatic;
    case MONO_ROOT_SOURCE_STACK:
    case MONO_ROOT_SOURCE_HANDLE: return RootKind::kStack;
    case MONO_ROOT_SOURCE_FINALIZER_QUEUE: return RootKind::kFinalizerQueue;
    case MONO_ROOT_SOURCE_EPHEMERON: return RootKind::kEphemeron;
    case MONO_ROOT_SOURCE_GC_HANDLE:
      return name.find("Pinned") != name.npos ? RootKind::kPinnedHandle : RootKind::kHandle;
    default: return RootKind::kRuntime;
  }
}

}  // namespace

const RegisteredRange* RootRegistry::Locked::around(uintptr_t slot) const {
  const auto next = ranges_.upper_bound(slot);
  if (next == ranges_.begin()) return nullptr;
  const RegisteredRange& range = std::prev(next)->second;
  return slot - range.start < range.bytes ? &range : nullptr;
}

void RootRegistry::on_registered(uintptr_t start, uintptr_t bytes, MonoGCRootSource source,
                                 const void* key, const char* name, const void* thread_info) {
  const std::string_view description = name != nullptr ? name : "";
  RegisteredRange range{start, bytes, kind_of(source, description), nullptr};
  range.thread_info = thread_info;
  if (range.kind == RootKind::kRuntime) range.name = std::make_shared<std::string>(description);
  if (range.kind == RootKind::kStatic && key != nullptr) {
    range.statics = static_cast<MonoVTable*>(const_cast<void*>(key));
    range.domain = mono.vtable_domain(range.statics);
  }
  if (source == MONO_ROOT_SOURCE_STACK) range.thread = reinterpret_cast<uintptr_t>(key);

  const std::lock_guard locked(lock_);
  if (range.kind == RootKind::kStack || range.kind == RootKind::kThreadStatic) {
    range.name = name_of_thread(reinterpret_cast<uintptr_t>(key));
  }
  ranges_[start] = std::move(range);
}

void RootRegistry::on_unregistered(uintptr_t start) {
  const std::lock_guard locked(lock_);
  const auto entry = ranges_.find(start);
  if (entry == ranges_.end()) return;
  thread_names_.erase(entry->second.thread);
  ranges_.erase(entry);
}

void RootRegistry::on_thread_named(uintptr_t thread, const char* name) {
  const std::lock_guard locked(lock_);
  *name_of_thread(thread) = name != nullptr ? name : "";
}

// A domain's vtables are freed with it, so its ranges are dropped even if Mono has not unregistered
// them.
void RootRegistry::on_domain_unloaded(MonoDomain* domain) {
  const std::lock_guard locked(lock_);
  std::erase_if(ranges_, [&](const auto& entry) { return entry.second.domain == domain; });
}

std::shared_ptr<std::string> RootRegistry::name_of_thread(uintptr_t thread) {
  std::shared_ptr<std::string>& name = thread_names_[thread];
  if (!name) name = std::make_shared<std::string>();
  return name;
}

}  // namespace heapbuddy
