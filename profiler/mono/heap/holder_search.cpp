#include "profiler/mono/heap/holder_search.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <ranges>
#include <thread>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/census/shape_table.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/mono/heap/heap_tracer.h"

namespace heapbuddy {
namespace {

// A pause is of no use if a stopped thread was loading a class, or a domain is being unloaded.
constexpr int kMaxPauses = 50;
// Each path from a stack may take a search of all that only stacks reach.
constexpr size_t kMaxStackPaths = 64;

// What a search writes before the steps of a path. Texts point into the heap's catalog.
struct PathStart {
  RootKind kind = RootKind::kRuntime;
  std::string_view static_owner;
  std::string_view name;
  bool is_own_static = false;
  bool is_array = false;
  uint64_t thread = 0;
  uint64_t mono_class = 0;
  uint64_t steps = 0;

  static void fields(auto& self, auto& visit) {
    visit("kind", self.kind);
    visit("static_owner", self.static_owner);
    visit("name", self.name);
    visit("is_own_static", self.is_own_static);
    visit("is_array", self.is_array);
    visit("thread", self.thread);
    visit("mono_class", self.mono_class);
    visit("steps", self.steps);
  }
};

// A breadth-first search from the roots, which writes the paths that it finds. Safe in a pause.
class Search {
 public:
  Search(TracedHeap& heap, MonoDomain* domain, ByteBuffer& result)
      : heap_(heap), domain_(domain), encoder_(result) {}

  // False if memory ran out, or there is no such object.
  bool run(uintptr_t anchor) {
    if (!find_target(anchor) || !holders_.extend_to(heap_.total().objects)) return false;
    std::optional<uint64_t> context;
    heap_.for_each_origin([&](HeapHandle object, const TrackedObject& tracked, uint8_t /*band*/) {
      if (object == target_) context = tracked.context;
    });
    encoder_.put(layout_of(target_).name);
    encoder_.put(context);
    if (!search_from(RootKind::kStatic, RootKind::kRuntime) && !search_from_stacks()) {
      search_from(RootKind::kFinalizerQueue, RootKind::kFinalizerQueue);
    }
    return !holders_.failed() && !queue_.failed() && !path_.failed() && !step_numbers_.failed() &&
           !stack_paths_.failed() && !scratch_.failed();
  }

 private:
  using Root = TracedHeap::Root;

  TracedHeap::Object object_of(HeapHandle handle) {
    return heap_.object_at(heap_.objects().address_at(handle));
  }
  const ClassLayout& layout_of(HeapHandle handle) { return object_of(handle).layout(); }
  // The handle of the object through which this one was found, plus one. A root has its own.
  HeapHandle& holder_of(HeapHandle object) { return holders_[heap_.objects().number_of(object)]; }

  bool find_target(uintptr_t anchor) {
    for (const uintptr_t start : {anchor - 2 * kWordBytes, anchor - 3 * kWordBytes}) {
      const HeapHandle probe = heap_.handle_of(start);
      if (probe == AddressSet::kNoSlot) continue;
      probe_key_ = layout_of(probe).key;
      for_each_reference(probe, [&](const HeapField& /*field*/, HeapHandle to) { target_ = to; });
    }
    return target_ != AddressSet::kNoSlot;
  }

  void for_each_reference(HeapHandle holder, const auto& visit) {
    const TracedHeap::Object object = object_of(holder);
    const auto visit_found = [&](const HeapField& field, uint64_t /*offset*/, uint64_t address) {
      const HeapHandle found = heap_.handle_of(address);
      if (found != AddressSet::kNoSlot) visit(field, found);
    };
    TracedHeap::for_each_reference(object, visit_found);
    for (const TracedHeap::WeakEntry& entry : std::ranges::equal_range(
             heap_.weak_entries(), object.address, {}, &TracedHeap::WeakEntry::key)) {
      visit_found(ephemeron_field(), 0, entry.value);
    }
  }

  void reach(HeapHandle object, HeapHandle holder) {
    if (holder_of(object) != 0) return;
    holder_of(object) = holder + 1;
    queue_.push_back(object);
  }

  // Follows what is queued. If the target is found, `path_` leads from it to a root's object.
  bool spread() {
    for (size_t next = 0; next < queue_.size() && holder_of(target_) == 0; ++next) {
      const HeapHandle holder = queue_[next];
      if (layout_of(holder).key == probe_key_) continue;
      for_each_reference(holder,
                         [&](const HeapField& /*field*/, HeapHandle to) { reach(to, holder); });
    }
    if (holder_of(target_) == 0) return false;
    path_.clear();
    for (HeapHandle object = target_;; object = holder_of(object) - 1) {
      path_.push_back(object);
      if (holder_of(object) - 1 == object) return !path_.failed();
    }
  }

  void for_each_root(RootKind first, RootKind last, const auto& visit) {
    for (auto kind = static_cast<unsigned>(first); kind <= static_cast<unsigned>(last); ++kind) {
      for (const Root& root : heap_.roots()) {
        if (root.slot == kNoPathSlot) continue;
        if (heap_.label_at(root.slot).kind == static_cast<RootKind>(kind)) visit(root);
      }
    }
  }

  bool search_from(RootKind first, RootKind last) {
    queue_.clear();
    for_each_root(first, last, [&](const Root& root) { reach(root.object, root.object); });
    if (!spread()) return false;
    bool is_written = false;
    for_each_root(first, last, [&](const Root& root) {
      if (root.object == *(path_.end() - 1) && !std::exchange(is_written, true)) write_path(root);
    });
    return true;
  }

  // What a search in vain has visited does not lead to the target, and stays marked.
  void search_from_slot(const Root& root) {
    const uint64_t key =
        key_of_step(thread_of(root), layout_of(root.object).key, root.object == target_ ? 2 : 0);
    if (stack_paths_.size() == kMaxStackPaths || stack_paths_.find(key) != nullptr) return;
    queue_.clear();
    reach(root.object, root.object);
    if (!spread()) return;
    stack_paths_[key] = true;
    write_path(root);
    for (const HeapHandle object : queue_) holder_of(object) = 0;
  }

  // An interpreter may keep its variables where no root is known. Any object that the collector
  // kept without one may be in such a variable.
  bool search_from_stacks() {
    for_each_root(RootKind::kStack, RootKind::kStack,
                  [&](const Root& root) { search_from_slot(root); });
    if (stack_paths_.size() == 0 && mono.use_interpreter != nullptr && *mono.use_interpreter) {
      heap_.objects().for_each([&](uint64_t address) {
        search_from_slot({kNoPathSlot, heap_.handle_of(address)});
      });
    }
    return stack_paths_.size() != 0;
  }

  uint64_t thread_of(const Root& root) const {
    const RegisteredRange* const range = heap_.parts().ranges.around(root.slot);
    return range == nullptr || range->thread == pthread_self() ? 0 : range->thread;
  }

  PathStart start_at(const Root& root) {
    const TracedHeap::Parts& parts = heap_.parts();
    const RootLabel label = root.slot != kNoPathSlot ? heap_.label_at(root.slot)
                                                     : RootLabel{RootKind::kStack, nullptr, ""};
    const TracedHeap::Object object = object_of(root.object);
    PathStart start;
    start.kind = label.kind;
    start.name = label.name;
    start.steps = path_.size() - 1;
    if (label.static_owner != nullptr) {
      start.static_owner = label.static_owner->name;
      start.is_own_static = !label.static_owner->is_framework;
      start.is_array = object.layout().kind == ClassKind::kArray;
    } else if (label.kind == RootKind::kThreadStatic) {
      start.name = name_thread_static(object.layout(),
                                      parts.classes.thread_statics(parts.classes_lock), scratch_);
    } else if (label.kind == RootKind::kStack) {
      if (const RegisteredRange* range = parts.ranges.around(root.slot)) start.name = range->text();
      start.thread = thread_of(root);
      if (object.vtable->domain == domain_) {
        start.mono_class = address_of(object.layout().mono_class);
      }
    }
    return start;
  }

  // A step is a number, with its three names after its first use. So a long list takes little room.
  void write_path(const Root& root) {
    const PathStart start = start_at(root);
    PathStart::fields(start, encoder_);
    for (size_t index = path_.size() - 1; index > 0; --index) {
      const HeapField* step = nullptr;
      for_each_reference(path_[index], [&](const HeapField& field, HeapHandle to) {
        if (step == nullptr && to == path_[index - 1]) step = &field;
      });
      const HeapType& from = layout_of(path_[index]);
      const HeapType& to = layout_of(path_[index - 1]);
      uint32_t& number = step_numbers_[key_of_step(from.key, step->key, to.key)];
      const bool is_new = number == 0;
      if (is_new) number = step_numbers_.size();
      encoder_.put(number - 1);
      if (!is_new) continue;
      for (const std::string* name : {&from.name, &step->name, &to.name}) encoder_.put(*name);
    }
  }

  TracedHeap& heap_;
  MonoDomain* const domain_;
  Encoder encoder_;
  HeapHandle target_ = AddressSet::kNoSlot;
  uint64_t probe_key_ = 0;
  MappedVector<HeapHandle> holders_;  // by number
  MappedVector<HeapHandle> queue_;
  MappedVector<HeapHandle> path_;
  MappedMap<uint32_t> step_numbers_;  // from 1
  MappedMap<bool> stack_paths_;
  ByteBuffer scratch_;
};

Holders read_holders(Decoder result) {
  Holders holders;
  std::optional<uint64_t> context;
  result.get(holders.type);
  result.get(context);
  holders.context = context;
  ShapeTable shapes;
  std::vector<std::array<std::string_view, 3>> steps;
  std::map<std::pair<ShapeId, uint64_t>, ShapeId> extensions;
  while (!result.at_end()) {
    const auto start = result.read<PathStart>();
    ShapeId shape = shapes.start(
        text_of_root(start.kind, start.static_owner, std::string(start.name)), start.is_array);
    for (uint64_t left = start.steps; left > 0; --left) {
      const uint64_t number = result.varint();
      if (number == steps.size()) {
        for (std::string_view& name : steps.emplace_back()) result.get(name);
      }
      const auto& [from, field, to] = steps.at(number);
      const auto [entry, is_new] = extensions.try_emplace({shape, number});
      if (is_new) entry->second = shapes.extend(shape, from, field, to);
      shape = entry->second;
    }
    auto* const type = reinterpret_cast<MonoClass*>(start.mono_class);
    holders.paths.push_back({shapes.text_of(shape), start.kind, start.is_own_static, start.thread,
                             type != nullptr ? address_of(mono.class_get_type(type)) : 0,
                             start.steps == 0});
  }
  return holders;
}

}  // namespace

Holders find_holders(uintptr_t anchor) {
  if (const char* cause = HeapTracer::why_no_traces()) throw Error(cause);
  MonoDomain* const domain = mono.domain_get();
  for (int pauses = 0; pauses < kMaxPauses; ++pauses) {
    ByteBuffer result;
    std::optional<bool> is_whole;
    HeapTracer::collect(nullptr, CollectionKind::kMajor, [&](const TraceOccasion& occasion) {
      TracedHeap heap(occasion.heap);
      is_whole = !heap.failed() && Search(heap, domain, result).run(anchor) && !result.failed();
    });
    if (is_whole == true) return read_holders(Decoder(result.view()));
    if (is_whole == false) throw Error("there is no memory left to trace the heap");
    const GcSafeRegion may_block;
    std::this_thread::sleep_for(std::chrono::milliseconds(pauses));
  }
  throw Error("no collection came in which the heap could be traced; record with holders=on");
}

}  // namespace heapbuddy
