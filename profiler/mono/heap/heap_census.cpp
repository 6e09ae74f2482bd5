#include "profiler/mono/heap/heap_census.h"

#include <algorithm>
#include <chrono>
#include <optional>

namespace heapbuddy {
namespace {

constexpr int64_t kTicksPerMs = 10'000;
constexpr int64_t kTicksPerSecond = 1000 * kTicksPerMs;

// A traced heap as a CensusBuilder's Heap.
class CountedHeap {
 public:
  CountedHeap(TracedHeap& heap, const StateClocks& clocks) : heap_(heap), clocks_(clocks) {
    for (const TracedHeap::Root& root : heap.roots()) {
      roots_.push_back({root.object, number_of_label(heap.label_at(root.slot))});
    }
    for (const TracedHeap::WeakEntry& entry : heap.weak_entries()) weak_keys_.insert(entry.key);
  }

  bool failed() const {
    return roots_.failed() || labels_.failed() || label_numbers_.failed() || weak_keys_.failed();
  }

  size_t size() const { return heap_.total().objects; }
  std::span<const HeapRoot> roots() const { return roots_.view(); }
  const RootLabel& label(uint32_t index) const { return labels_[index]; }
  std::span<const ThreadStaticField> thread_statics() const {
    return heap_.parts().classes.thread_statics(heap_.parts().classes_lock);
  }
  uint32_t number_of(HeapHandle object) const { return heap_.objects().number_of(object); }
  const HeapType& type_of(HeapHandle object) { return at(object).layout(); }
  uint64_t bytes_of(HeapHandle object) { return aligned_size(at(object).size.bytes); }
  bool is_leaf(HeapHandle object) {
    return type_of(object).references.empty() && !is_weak_key(at(object).address);
  }

  void add_states(HeapHandle handle, MemberStates& states) {
    if (const TracedHeap::Object& object = at(handle); !object.layout().states.empty()) {
      add_states_of(object, states);
    }
  }

  void for_each_reference(HeapHandle handle, const auto& visit) {
    const TracedHeap::Object object = at(handle);
    const auto visit_found = [&](const HeapField& field, uint64_t /*offset*/, uint64_t address) {
      const HeapHandle target = heap_.handle_of(address);
      if (target != AddressSet::kNoSlot) visit(field, target);
    };
    TracedHeap::for_each_reference(object, visit_found);
    if (!is_weak_key(object.address)) return;
    for (const TracedHeap::WeakEntry& entry : std::ranges::equal_range(
             heap_.weak_entries(), object.address, {}, &TracedHeap::WeakEntry::key)) {
      visit_found(ephemeron_field(), 0, entry.value);
    }
  }

  void for_each_origin(const auto& visit) {
    heap_.for_each_origin([&](HeapHandle handle, const TrackedObject& object, uint8_t band) {
      visit(handle, object.context, band, Amount{object.weight, object.weighted_bytes()});
    });
  }

 private:
  const TracedHeap::Object& at(HeapHandle handle) {
    if (std::exchange(latest_handle_, handle) != handle) {
      latest_ = heap_.object_at(heap_.objects().address_at(handle));
    }
    return latest_;
  }

  bool is_weak_key(uint64_t address) {
    return weak_keys_.size() != 0 && weak_keys_.contains(address);
  }

  uint32_t number_of_label(const RootLabel& label) {
    const uint64_t owner = label.static_owner != nullptr ? label.static_owner->key : 0;
    uint32_t& number =
        label_numbers_[join_keys(key_of_root(label.kind, owner), key_of_name(label.name))];
    if (number == 0) {
      labels_.push_back(label);
      number = labels_.size();
    }
    return number - 1;
  }

  void add_states_of(const TracedHeap::Object& object, MemberStates& states) const {
    using enum StateField::Meaning;
    // A DateTime has its kind in the top two bits.
    constexpr int64_t kDateTicks = (int64_t{1} << 62) - 1;
    constexpr int64_t kNeverMs = int64_t{10} * 365 * 24 * 3600 * 1000;
    int64_t items = 0;
    bool is_disposed = false;
    bool is_periodic = false;
    std::optional<int64_t> due_ms;
    for (const auto [offset, bytes, meaning] : object.layout().states) {
      const uint64_t place = object.address + offset;
      const int64_t value = bytes == 8   ? read_at<int64_t>(place)
                            : bytes == 4 ? read_at<int32_t>(place)
                                         : read_at<uint8_t>(place);
      const auto note_due = [&](int64_t ticks, int64_t now) {
        if (ticks > 0) due_ms = (ticks - now) / kTicksPerMs;
      };
      switch (meaning) {
        case kItems: items += value; break;
        case kFreeItems: items -= value; break;
        case kDisposed: is_disposed |= value != 0; break;
        case kDueMonotonic: note_due(value, clocks_.monotonic); break;
        case kDueUtc: note_due(value & kDateTicks, clocks_.utc); break;
        case kDueLocal: note_due(value & kDateTicks, clocks_.local); break;
        case kPeriod: is_periodic = value > 0; break;
      }
    }
    states.items += std::max<int64_t>(items, 0);
    states.disposed += is_disposed ? 1 : 0;
    if (!due_ms || *due_ms > kNeverMs || is_periodic || is_disposed) return;
    ++states.expiring;
    states.overdue += *due_ms < -kOverdueAfterMs ? 1 : 0;
    states.latest_due_ms = std::max<int64_t>(static_cast<int64_t>(states.latest_due_ms), *due_ms);
  }

  TracedHeap& heap_;
  const StateClocks& clocks_;
  MappedVector<HeapRoot> roots_;
  MappedVector<RootLabel> labels_;
  MappedMap<uint32_t> label_numbers_;  // from 1
  AddressSet weak_keys_;
  HeapHandle latest_handle_ = AddressSet::kNoSlot;
  TracedHeap::Object latest_;
};

}  // namespace

StateClocks StateClocks::ago(uint64_t age_us, int64_t local_offset_seconds) {
  constexpr int64_t kUnixEpochTicks = 621'355'968'000'000'000;
  const auto ticks_of = [&](auto now) {
    return std::chrono::nanoseconds(now.time_since_epoch() - std::chrono::microseconds(age_us))
               .count() /
           100;
  };
  const int64_t utc = kUnixEpochTicks + ticks_of(std::chrono::system_clock::now());
  return {ticks_of(std::chrono::steady_clock::now()), utc,
          utc + local_offset_seconds * kTicksPerSecond};
}

bool write_census_entries(TracedHeap& heap, std::span<const uint64_t> known_paths,
                          const StateClocks& clocks, CensusHead& head, ByteBuffer& entries) {
  CountedHeap counted(heap, clocks);
  if (counted.failed()) return false;
  const std::optional<ByteBuffer> built = CensusBuilder(counted, known_paths).build(head);
  if (built) entries.append(built->view());
  return built && !entries.failed() && !heap.failed();
}

}  // namespace heapbuddy
