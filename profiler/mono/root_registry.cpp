#include "profiler/mono/root_registry.h"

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

void RootRegistry::on_registered(uintptr_t start, uintptr_t bytes, MonoGCRootSource source,
                                 const void* key, const char* name) {
  const std::string_view description = name != nullptr ? name : "";
  Entry entry;
  entry.range = {start, bytes, kind_of(source, description), {}, {}};
  if (entry.range.kind == RootKind::kRuntime) entry.range.name = description;
  if (entry.range.kind == RootKind::kStatic && key != nullptr) {
    entry.statics = static_cast<MonoVTable*>(const_cast<void*>(key));
    entry.domain = mono.vtable_domain(entry.statics);
  }
  const std::lock_guard locked(lock_);
  if (const auto earlier = entries_.find(start); earlier != entries_.end()) retire(earlier);
  if (entry.range.kind == RootKind::kStack || entry.range.kind == RootKind::kThreadStatic) {
    entry.thread_name = name_of_thread(reinterpret_cast<uintptr_t>(key));
  }
  if (source == MONO_ROOT_SOURCE_STACK) entry.thread = reinterpret_cast<uintptr_t>(key);
  entry.since = ++version_;
  entries_.emplace(start, std::move(entry));
}

void RootRegistry::on_unregistered(uintptr_t start) {
  const std::lock_guard locked(lock_);
  const auto entry = entries_.find(start);
  if (entry == entries_.end()) return;
  thread_names_.erase(entry->second.thread);
  retire(entry);
}

void RootRegistry::on_thread_named(uintptr_t thread, const char* name) {
  const std::lock_guard locked(lock_);
  *name_of_thread(thread) = name != nullptr ? name : "";
}

// A domain's vtables are freed with it, so its ranges are dropped even if Mono has not unregistered
// them.
void RootRegistry::on_domain_unloaded(MonoDomain* domain) {
  const std::lock_guard locked(lock_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->second.domain == domain ? retire(entry) : std::next(entry);
  }
}

void RootRegistry::keep_history(bool keep) {
  const std::lock_guard locked(lock_);
  keeps_history_ = keep;
  retired_.clear();
}

std::vector<RegisteredRange> RootRegistry::ranges_at(uint64_t version) {
  std::vector<RegisteredRange> ranges;
  const auto consider = [&](const Entry& entry) {
    if (version < entry.since || version >= entry.until) return;
    ranges.push_back(entry);
    if (entry.thread_name) ranges.back().range.name = *entry.thread_name;
  };
  const std::lock_guard locked(lock_);
  for (const auto& [start, entry] : entries_) consider(entry);
  for (const Entry& entry : retired_) consider(entry);
  return ranges;
}

RootRegistry::Entries::iterator RootRegistry::retire(Entries::iterator entry) {
  entry->second.until = ++version_;
  if (keeps_history_) retired_.push_back(std::move(entry->second));
  return entries_.erase(entry);
}

std::shared_ptr<std::string> RootRegistry::name_of_thread(uintptr_t thread) {
  std::shared_ptr<std::string>& name = thread_names_[thread];
  if (!name) name = std::make_shared<std::string>();
  return name;
}

}  // namespace heapbuddy
