#include "libheapbuddy/read/mlpd_heapshot.h"

#include <fmt/core.h>

#include <new>
#include <utility>

#include "libheapbuddy/base/glob.h"
#include "libheapbuddy/census/shape_table.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy::mlpd {
namespace {

// A delegate has its target after the object's header and two addresses of code. An event's has
// only the list of its handlers, which lies at least this far in.
constexpr uint32_t kTargetWord = 4;
constexpr uint32_t kMinListWord = 11;

// Other types are known for delegates only once one of their objects has such a list.
bool is_named_as_delegate(const std::string& type) {
  return !type.ends_with(']') &&
         matches_any_glob(
             "System.Action System.Action<* System.Func<* System.Predicate<* System.EventHandler<* "
             "System.*EventHandler System.AsyncCallback System.Threading.*Callback "
             "System.Threading.*ThreadStart",
             type);
}

RootKind kind_of(RootSource source, std::string_view name) {
  switch (source) {
    case RootSource::kStatic: return RootKind::kStatic;
    case RootSource::kThreadStatic: return RootKind::kThreadStatic;
    case RootSource::kStack:
    case RootSource::kHandleStack: return RootKind::kStack;
    case RootSource::kFinalizerQueue: return RootKind::kFinalizerQueue;
    case RootSource::kGcHandle:
      return name.find("Pinned") != name.npos ? RootKind::kPinnedHandle : RootKind::kHandle;
    default: return RootKind::kRuntime;
  }
}

}  // namespace

void Heapshot::add_object(uint64_t address, VtableId vtable, uint64_t bytes) {
  require_room("objects", objects.size(), kMaxObjects);
  index.add(address);
  objects.push_back(
      {vtable, static_cast<uint32_t>(bytes), static_cast<uint32_t>(references.size())});
  if (objects.failed()) throw std::bad_alloc();
}

void Heapshot::add_reference(uint64_t offset, uint64_t target) {
  require_room("references", references.size(), kMaxReferences);
  if (objects.empty() || offset >= objects[objects.size() - 1].bytes) {
    throw FormatError("a reference lies outside its object");
  }
  references.push_back({target, static_cast<uint32_t>(offset)});
  if (references.failed()) throw std::bad_alloc();
}

void Heapshot::resolve() {
  for (Reference& reference : references) reference.target = index.find(reference.target);
}

HeapNames::HeapNames(const FileHeader& header, SymbolTable& symbols)
    : has_slots_(header.version >= kVtableVersion),
      pointer_bytes_(header.pointer_bytes),
      symbols_(symbols) {}

// Threads' buffers are not in order of time, and a later region may have an earlier one's start.
void HeapNames::set_region(uint64_t start, std::optional<RootRegion> region, uint64_t time_ns) {
  if (const auto known = regions_.find(start); known != regions_.end()) {
    if (known->second.time_ns > time_ns) return;
    regions_.erase(known);
  }
  if (!region) return;
  require_room("regions of roots", regions_.size(), kMaxRootRanges);
  const bool is_static = region->source == RootSource::kStatic;
  const auto owner = is_static ? std::optional(symbols_.vtable_at(region->key)) : std::nullopt;
  regions_[start] = {std::move(*region), owner};
}

std::string_view HeapNames::thread_name(uint64_t thread) const {
  const auto known = thread_names_.find(thread);
  return known != thread_names_.end() ? std::string_view(known->second) : "";
}

HeapNames::Place HeapNames::place_of(uint64_t slot) const {
  if (!has_slots_) {
    const RootKind kind = kind_of(static_cast<RootSource>(slot), "");
    return {kind, slot, 1, kind == RootKind::kRuntime ? "a static, a handle or a table" : ""};
  }
  const auto next = regions_.upper_bound(slot);
  if (next == regions_.begin()) return {};
  const auto& [start, region] = *std::prev(next);
  // Mono scans a thread's stack for longer than its region lasts.
  if (slot - start >= region.bytes) return {};
  // Mono lists the values whose keys are alive, and not which key each has.
  if (region.source == RootSource::kEphemeron) {
    return {RootKind::kRuntime, start, region.bytes, "values of a ConditionalWeakTable"};
  }
  const RootKind kind = kind_of(region.source, region.name);
  const bool is_of_thread = kind == RootKind::kStack || kind == RootKind::kThreadStatic;
  return {kind, start, region.bytes,
          is_of_thread                 ? thread_name(region.key)
          : kind == RootKind::kRuntime ? std::string_view(region.name)
                                       : "",
          region.owner};
}

void HeapNames::learn_types(const Heapshot& heapshot) {
  while (types_.size() < symbols_.type_count()) {
    const auto& [name, assembly] = symbols_.type(types_.size());
    is_delegate_.push_back(is_named_as_delegate(name));
    types_.emplace_back(name, assembly, nullptr, name.ends_with(']')).is_plumbing |=
        is_delegate_.back();
  }
  for (uint32_t index = 0; index < heapshot.objects.size(); ++index) {
    const Heapshot::Object& object = heapshot.objects[index];
    const auto references = heapshot.references_of(index);
    if (references.size() != 1 || references[0].target == AddressIndex::kNotFound ||
        !is_list_of_handlers(references[0].offset, heapshot.objects[references[0].target].vtable) ||
        type_of(object.vtable).name.ends_with(']')) {
      continue;
    }
    const TypeId type = symbols_.type_of(object.vtable);
    is_delegate_[type] = types_[type].is_plumbing = true;
  }
}

bool HeapNames::is_list_of_handlers(uint32_t offset, VtableId target) const {
  return offset >= kMinListWord * pointer_bytes_ && type_of(target).name == "System.Delegate[]";
}

const HeapField& HeapNames::field_of(VtableId holder, uint32_t offset,
                                     std::optional<VtableId> target) {
  if (type_of(holder).name.ends_with(']')) return element_;
  if (is_delegate(holder)) {
    if (offset == kTargetWord * pointer_bytes_) return target_;
    if (target && is_list_of_handlers(offset, *target)) return invocation_list_;
  }
  return static_field(offset, target);
}

const HeapField& HeapNames::static_field(uint32_t offset, std::optional<VtableId> target) {
  const uint64_t type = target ? symbols_.type_of(*target) : kMaxTypes;
  const HeapField*& field = field_of_key_[(type + 1) << 32 | offset];
  if (field_of_key_.failed()) throw std::bad_alloc();
  if (field == nullptr) {
    require_room("fields", fields_.size(), kMaxFields);
    field = &fields_.emplace_back(
        target ? fmt::format("({} at {})", short_name(type_of(*target).name), offset)
               : fmt::format("(offset {})", offset),
        offset);
  }
  return *field;
}

}  // namespace heapbuddy::mlpd
