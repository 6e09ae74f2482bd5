#include "libheapbuddy/model/cursors.h"

#include <algorithm>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

// A reason follows its collection, and other collections may come between them. A Profile is sure
// to hold this many too.
constexpr size_t kLookAhead = 2048;

}  // namespace

// The native heap's figures are not those of the records, so there the Profile's own must do.
CollectionCursor::CollectionCursor(const Profile& profile) : profile_(profile) {
  if (profile.totals.listed > profile.collections.size() && profile.heap == Heap::kManaged) {
    log_ = open_log(profile.file);
  }
}

const CollectionEntry* CollectionCursor::next() {
  if (!log_) {
    return taken_ < profile_.collections.size() ? &profile_.collections[taken_++] : nullptr;
  }
  if (taken_ == profile_.totals.listed) return nullptr;
  if (taken_++ > 0) ahead_.pop_front();
  while (ahead_.size() < kLookAhead && log_->read_next(*this)) continue;
  if (ahead_.empty()) refuse_replaced_log(profile_);
  return &ahead_.front();
}

void CollectionCursor::on_collection(const Collection& collection) {
  if (collection.number >= profile_.first_collection()) ahead_.push_back({collection, {}});
}

void CollectionCursor::on_reason(const Reason& reason) {
  const auto found = std::find_if(ahead_.rbegin(), ahead_.rend(), [&](const Collection& one) {
    return one.number <= reason.collection;
  });
  if (found == ahead_.rend() || found->number != reason.collection) return;
  found->reason = reason.text.substr(0, kMaxReasonBytes);
}

ResizeCursor::ResizeCursor(const Profile& profile) : profile_(profile) {
  if (profile.totals.listed_resizes > profile.resizes.size()) log_ = open_log(profile.file);
}

const Resize* ResizeCursor::next() {
  if (!log_) return taken_ < profile_.resizes.size() ? &profile_.resizes[taken_++] : nullptr;
  if (taken_ == profile_.totals.listed_resizes) return nullptr;
  ++taken_;
  for (latest_.reset(); !latest_;) {
    if (!log_->read_next(*this)) refuse_replaced_log(profile_);
  }
  return &*latest_;
}

}  // namespace heapbuddy
