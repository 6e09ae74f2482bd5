#include "libheapbuddy/read/mlpd_tracker.h"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy::mlpd {
namespace {

// Sync points come every second.
constexpr unsigned kTickBits = 20;
constexpr uint64_t kMaxTick = 10'000;

// No more than this lies unused between the objects of a nursery that is being filled.
constexpr uint64_t kMaxNurseryGap = 64 << 10;
// An object moves once in each collection, and a pause has few.
constexpr int kMaxMovesInPause = 4;

// It takes this many to make the search for overwritten objects worth its time.
constexpr size_t kMinUncheckedObjects = 1 << 18;
// Enough for each address of a default nursery.
constexpr size_t kFilterBits = 1 << 20;

// What is remembered for objects that are reported late. The latest pause always is.
constexpr size_t kMaxPastPauses = 32;
constexpr size_t kMaxPastMoves = 1 << 18;

template <class T>
[[gnu::always_inline]] inline void push(MappedVector<T>& vector, const T& value) {
  vector.push_back(value);
  if (vector.failed()) throw std::bad_alloc();
}

}  // namespace

void Moves::add(uint64_t from, uint64_t to) {
  require_room("moves in a pause", moves_.size(), kMaxObjects);
  push(moves_, {to, 0});
  lowest_source_ = std::min(lowest_source_, from);
  highest_source_ = std::max(highest_source_, from);
  may_have_moved_.resize(kFilterBits);
  may_have_moved_[from / 8 % kFilterBits] = true;
  uint32_t* number = &first_[from | 1];
  if (first_.failed()) throw std::bad_alloc();
  for (int moves = 0; *number != 0; number = &moves_[*number - 1].again) {
    if (++moves > kMaxMovesInPause) return;
  }
  *number = moves_.size();
}

uint64_t Moves::follow(uint64_t address) const {
  if (moves_.empty() || !may_have_moved_[address / 8 % kFilterBits]) return address;
  uint32_t latest = 0;
  for (int moves = 0; moves < collections_; ++moves) {
    const uint32_t* const first = first_.find(address | 1);
    uint32_t number = first != nullptr ? *first : 0;
    while (number != 0 && number <= latest) number = moves_[number - 1].again;
    if (number == 0) break;
    address = moves_[number - 1].to;
    latest = number;
  }
  return address;
}

void ObjectTracker::add(SiteId site, uint64_t address, uint64_t bytes, uint64_t time_ns) {
  if (time_ns < latest_stop_ns_) [[unlikely]] {
    return add_late(site, address, bytes, time_ns);
  }
  if (dated_ns_ == 0) dated_ns_ = time_ns;
  const uint64_t tick = std::min(excess(time_ns, dated_ns_) >> kTickBits, kMaxTick);
  if (tick >= bytes_by_tick_.size()) bytes_by_tick_.resize(tick + 1);
  bytes_by_tick_[tick] += bytes;
  const auto epoch = static_cast<uint32_t>(ledger_.epoch());
  push(young_, {address, tick, static_cast<uint32_t>(bytes), site, epoch, epoch, 0});
  ledger_.add_live(site, {1, bytes});
}

// An object that cannot be followed any more counts again when a heapshot has it.
void ObjectTracker::add_late(SiteId site, uint64_t address, uint64_t bytes, uint64_t time_ns) {
  if (time_ns < forgotten_stop_ns_) return;
  const auto epoch = static_cast<uint32_t>(ledger_.epoch());
  Object object = {address, dated_bytes_, static_cast<uint32_t>(bytes), site, epoch, epoch, 0};
  if (follows_nursery(object)) widen_nursery(object);
  bool was_pinned = false;
  std::optional<uint64_t> address_in_heapshot;
  for (const PastPause& pause : past_pauses_) {
    if (pause.stopped_ns <= time_ns) continue;
    const uint64_t before = std::exchange(address, pause.moves.follow(address));
    was_pinned = address == before && (was_pinned || pause.pinned.find(address | 1) != nullptr);
    if (address == before && is_in_nursery(address) && !was_pinned) return;
    if (pause.had_heapshot) address_in_heapshot = address;
  }
  if (address_in_heapshot && !take_unfollowed(site, *address_in_heapshot, bytes)) return;
  object.address = address;
  object.was_pinned = was_pinned ? 1 : 0;
  push(old_, object);
  has_young_among_old_ |= is_in_nursery(address);
  ledger_.add_live(site, {1, bytes});
}

// False if the latest heapshot had no such object that was not followed.
bool ObjectTracker::take_unfollowed(SiteId site, uint64_t address, uint64_t bytes) {
  if (!std::ranges::binary_search(unfollowed_addresses_, address)) return false;
  const auto found = unfollowed_.find(symbols_.site_of(symbols_.vtable_of(site), kEmptyStack));
  if (found == unfollowed_.end() || found->second.objects == 0) return false;
  Amount& left = found->second;
  const Amount taken = {1, left.objects == 1 ? left.bytes : std::min(bytes, left.bytes)};
  left = {left.objects - 1, left.bytes - taken.bytes};
  ledger_.remove_live(found->first, taken, unfollowed_epoch_);
  return true;
}

void ObjectTracker::end_pause(uint64_t stopped_ns, Moves moves, bool had_heapshot) {
  latest_stop_ns_ = stopped_ns;
  past_pauses_.push_back({stopped_ns, std::move(moves), std::exchange(pinned_, {}), had_heapshot});
  size_t moves_kept = 0;
  for (const PastPause& pause : past_pauses_) moves_kept += pause.moves.size();
  while (past_pauses_.size() > (moves_kept > kMaxPastMoves ? 1 : kMaxPastPauses)) {
    forgotten_stop_ns_ = past_pauses_.front().stopped_ns;
    moves_kept -= past_pauses_.front().moves.size();
    past_pauses_.pop_front();
  }
}

void ObjectTracker::date_births(uint64_t time_ns) {
  for (uint64_t& bytes : bytes_by_tick_) bytes = std::exchange(dated_bytes_, dated_bytes_ + bytes);
  for (; dated_young_ < young_.size(); ++dated_young_) {
    Object& object = young_[dated_young_];
    uint64_t& before = bytes_by_tick_[object.born_at];
    object.born_at = std::exchange(before, before + object.bytes);
  }
  bytes_by_tick_.clear();
  dated_ns_ = time_ns;
}

bool ObjectTracker::follows_nursery(const Object& object) const {
  return object.bytes <= kMaxSmallObjectBytes && nursery_end_ != 0 &&
         object.address - nursery_end_ <= kMaxNurseryGap;
}

void ObjectTracker::widen_nursery(const Object& object) {
  has_young_among_old_ = true;
  nursery_start_ = std::min(nursery_start_, object.address);
  nursery_end_ = std::max(nursery_end_, object.address + object.bytes);
}

// Large objects, interned strings and a few others are born old, and the file does not say which.
// The nursery is where new objects move from, and where others lie next to those.
void ObjectTracker::find_nursery(const Moves& moves) {
  std::vector<Object> outside;
  for (const Object& object : young_.view().subspan(kept_young_)) {
    if (is_in_nursery(object.address) || object.bytes > kMaxSmallObjectBytes) continue;
    if (follows_nursery(object) || moves.follow(object.address) != object.address) {
      widen_nursery(object);
    } else {
      outside.push_back(object);
    }
  }
  if (nursery_end_ == 0) return;
  std::ranges::sort(outside, {}, &Object::address);
  const auto add_if_next = [&](const Object& object) {
    if (object.address + object.bytes + kMaxNurseryGap >= nursery_start_ &&
        object.address <= nursery_end_ + kMaxNurseryGap) {
      widen_nursery(object);
    }
  };
  std::for_each(outside.begin(), outside.end(), add_if_next);
  std::for_each(outside.rbegin(), outside.rend(), add_if_next);
}

// Of those that earlier collections left in the nursery, whether a new object lies in its place.
std::vector<bool> ObjectTracker::find_overwritten_young() {
  std::sort(young_.begin(), young_.begin() + kept_young_,
            [](const Object& one, const Object& other) { return one.address < other.address; });
  const std::span<const Object> earlier = young_.view().first(kept_young_);
  std::vector<bool> is_overwritten(earlier.size());
  auto next = earlier.begin();
  for (const Object& object : young_.view().subspan(kept_young_)) {
    const auto is_before = [&](const Object& one) {
      return one.address + one.bytes <= object.address;
    };
    // New objects mostly come in order.
    if ((next != earlier.begin() && !is_before(next[-1])) ||
        (next != earlier.end() && is_before(*next))) {
      next = std::partition_point(earlier.begin(), earlier.end(), is_before);
    }
    for (; next != earlier.end() && next->address < object.address + object.bytes; ++next) {
      is_overwritten[next - earlier.begin()] = true;
    }
  }
  return is_overwritten;
}

uint64_t ObjectTracker::collect(const Moves& moves, bool has_major, std::span<const Root> roots,
                                Heapshot& heapshot) {
  if (moves.size() != 0 && !has_major) widen_nursery(moves);
  if (std::exchange(has_young_among_old_, false)) take_young_from_old();
  if (moves.size() != 0 && has_major) move_old_objects(moves);
  find_nursery(moves);
  for (const Root& root : roots) {
    if (is_in_nursery(root.object)) pinned_[root.object | 1] = true;
  }
  const std::vector<bool> is_overwritten = find_overwritten_young();

  uint64_t promoted_bytes = 0;
  size_t kept = 0;
  for (size_t index = 0; index < young_.size(); ++index) {
    Object object = young_[index];
    const bool was_young = is_in_nursery(object.address);
    const uint64_t address = was_young ? moves.follow(object.address) : object.address;
    // SGen goes on pinning an object that many old ones refer to, and no root tells of that. So one
    // that was pinned is kept until it moves, or a new one takes its place.
    const bool has_survived =
        !(index < kept_young_ && is_overwritten[index]) &&
        (!was_young || address != object.address || object.was_pinned != 0 ||
         pinned_.find(address | 1) != nullptr ||
         (!heapshot.objects.empty() && heapshot.index.find(address) != AddressIndex::kNotFound));
    if (!has_survived) {
      drop(object);
      continue;
    }
    object.was_pinned = std::exchange(object.address, address) == address ? 1 : 0;
    object.placed_epoch = ledger_.epoch();
    if (is_in_nursery(address)) {
      young_[kept++] = object;
    } else {
      push(old_, object);
      promoted_bytes += was_young ? object.bytes : 0;
    }
  }
  young_.truncate(kept);
  kept_young_ = dated_young_ = kept;
  return promoted_bytes;
}

// A minor collection moves only what is in the nursery. With minor=split, survivors first go to
// another part of that, and were taken for old.
void ObjectTracker::widen_nursery(const Moves& of_minor) {
  if (is_in_nursery(of_minor.lowest_source()) && is_in_nursery(of_minor.highest_source())) return;
  nursery_start_ = std::min(nursery_start_, of_minor.lowest_source());
  nursery_end_ = std::max(nursery_end_, of_minor.highest_source() + 1);
  has_young_among_old_ = true;
}

void ObjectTracker::take_young_from_old() {
  const auto found =
      std::ranges::partition(old_, [&](const Object& one) { return !is_in_nursery(one.address); });
  for (const Object& object : found) push(young_, object);
  std::rotate(young_.begin(), young_.end() - found.size(), young_.end());
  kept_young_ += found.size();
  old_.truncate(old_.size() - found.size());
}

void ObjectTracker::move_old_objects(const Moves& moves) {
  for (Object& object : old_) {
    const uint64_t address = moves.follow(object.address);
    if (address != std::exchange(object.address, address)) object.placed_epoch = ledger_.epoch();
  }
}

void ObjectTracker::drop_overwritten() {
  if (old_.size() <= 2 * checked_old_ + kMinUncheckedObjects) return;
  std::ranges::sort(old_, {}, &Object::address);
  size_t kept = 0;
  for (const Object object : old_) {
    const auto overlaps = [&] {
      return kept > 0 && old_[kept - 1].address + old_[kept - 1].bytes > object.address;
    };
    if (overlaps() && old_[kept - 1].arrival() > object.arrival()) {
      drop(object);
      continue;
    }
    if (overlaps()) drop(old_[--kept]);
    old_[kept++] = object;
  }
  old_.truncate(kept);
  checked_old_ = kept;
}

void ObjectTracker::match(Heapshot& heapshot) {
  // Several may have had one address. The latest to come there is the one that still has it.
  std::vector<const Object*> owners(heapshot.objects.size());
  for (const MappedVector<Object>* objects : {&old_, &young_}) {
    for (const Object& object : *objects) {
      const uint32_t index = heapshot.index.find(object.address);
      const Object* dead = &object;
      if (index != AddressIndex::kNotFound &&
          symbols_.type_of(heapshot.objects[index].vtable) == symbols_.type_of_site(object.site) &&
          (owners[index] == nullptr || owners[index]->arrival() < object.arrival())) {
        dead = std::exchange(owners[index], &object);
      }
      if (dead != nullptr) drop(*dead);
    }
  }

  MappedVector<Object> young;
  MappedVector<Object> old;
  for (size_t index = 0; index < owners.size(); ++index) {
    const Object* const owner = owners[index];
    if (owner == nullptr) continue;
    push(is_in_nursery(owner->address) ? young : old, *owner);
    Heapshot::Object& object = heapshot.objects[index];
    object.site = owner->site;
    object.birth_epoch = owner->birth_epoch;
    object.age_band = age_band_of(owner->born_at, dated_bytes_);
  }
  young_.swap(young);
  old_.swap(old);
  kept_young_ = dated_young_ = young_.size();
  checked_old_ = old_.size();
  count_unfollowed(heapshot);
}

void ObjectTracker::count_unfollowed(const Heapshot& heapshot) {
  for (const auto& [site, amount] : std::exchange(unfollowed_, {})) {
    ledger_.remove_live(site, amount, unfollowed_epoch_);
  }
  MappedMap<Amount> by_vtable;
  unfollowed_addresses_.truncate(0);
  const bool has_allocations = dated_bytes_ != 0;
  for (uint32_t index = 0; index < heapshot.objects.size(); ++index) {
    const Heapshot::Object& object = heapshot.objects[index];
    if (object.site != Heapshot::kNoSite) continue;
    by_vtable[object.vtable + 1] += {1, object.bytes};
    if (has_allocations) push(unfollowed_addresses_, heapshot.index.address_of(index));
  }
  std::ranges::sort(unfollowed_addresses_);
  if (by_vtable.failed()) throw std::bad_alloc();
  by_vtable.for_each([&](uint64_t key, Amount amount) {
    const SiteId site = symbols_.site_of(key - 1, kEmptyStack);
    unfollowed_[site] = amount;
    ledger_.add_live(site, amount);
  });
  unfollowed_epoch_ = ledger_.epoch();
}

void ObjectTracker::drop_all() {
  for (MappedVector<Object>* objects : {&old_, &young_}) {
    for (const Object& object : std::exchange(*objects, {})) drop(object);
  }
  kept_young_ = dated_young_ = checked_old_ = 0;
}

}  // namespace heapbuddy::mlpd
