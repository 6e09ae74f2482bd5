#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "libheapbuddy/model/profile.h"

// These go through all the records of one kind that a Profile was read from, in order. If it holds
// only some of them, they read its log again. What next() returns is null at the end, and is valid
// until the next call.
namespace heapbuddy {

class CollectionCursor : private RecordSink {
 public:
  explicit CollectionCursor(const Profile& profile);
  const CollectionEntry* next();

 private:
  void on_collection(const Collection& collection) override;
  void on_reason(const Reason& reason) override;

  const Profile& profile_;
  std::unique_ptr<LogReader> log_;
  std::deque<CollectionEntry> ahead_;
  uint64_t taken_ = 0;
};

class ResizeCursor : private RecordSink {
 public:
  explicit ResizeCursor(const Profile& profile);
  const Resize* next();

 private:
  void on_resize(const Resize& resize) override { latest_ = resize; }

  const Profile& profile_;
  std::unique_ptr<LogReader> log_;
  std::optional<Resize> latest_;
  uint64_t taken_ = 0;
};

}  // namespace heapbuddy
