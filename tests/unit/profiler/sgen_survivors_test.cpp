#include <gtest/gtest.h>

#include <array>
#include <string>

#include "profiler/mono/sgen/survivors.h"
#include "tests/support/fake_heap.h"
#include "tests/support/files.h"

namespace heapbuddy::test {
namespace {

// A heap of one-word objects, whose first half is the nursery.
class Liveness : public testing::Test {
 protected:
  static inline std::array<uintptr_t, 16> heap_;
  static uint64_t at(size_t index) { return reinterpret_cast<uintptr_t>(&heap_[index]); }

  Liveness() {
    heap_.fill(0);
    collector_.nursery_start = at(0);
    collector_.nursery_end = at(8);
    contexts_.context_of(kEmptyStack, contexts_.type_named("T"));
  }

  void allocate(size_t index, bool is_unsized = false) {
    tracker_.add(TrackedObject{.address = at(index), .bytes = 24, .is_unsized = is_unsized});
  }

  std::string walk(std::initializer_list<size_t> walked, WalkOccasion occasion) {
    AddressSet seen;
    for (const size_t index : walked) seen.insert(at(index));
    const char* fault = survivors_.apply_walk(stopped_, seen, occasion, 0);
    return fault != nullptr ? fault : "";
  }

  const WorldStopped stopped_ = WorldStoppedForTests::make();
  ContextTable contexts_{64, 100};
  AccountantTable accountants_{contexts_, {}, 0};
  FakeHeap collector_;
  ObjectTracker tracker_{accountants_, collector_};
  SgenSurvivors survivors_{tracker_};
};

TEST_F(Liveness, HeadersTellMovedPinnedAndDead) {
  for (const size_t index : {0, 1, 2, 15}) allocate(index);
  heap_[0] = at(8) | 1;
  heap_[1] = 2;
  EXPECT_EQ(survivors_.read_headers(stopped_), 24U);
  EXPECT_EQ(accountants_.usage().live_objects, 3U);
  EXPECT_EQ(walk({1, 8, 15}, WalkOccasion::kMinor), "");
  EXPECT_EQ(walk({1, 8}, WalkOccasion::kMajor), "");
  EXPECT_EQ(accountants_.usage().live_objects, 2U);
}

TEST_F(Liveness, ARuntimeThatMarksMovesOtherwiseIsNoticed) {
  allocate(0);
  heap_[0] = at(8) | 4;
  survivors_.read_headers(stopped_);
  EXPECT_CONTAINS(walk({8}, WalkOccasion::kMinor), "objects that were not followed");
}

TEST_F(Liveness, ARuntimeThatUsesThePinBitOtherwiseIsNoticed) {
  allocate(0);
  heap_[0] = 2;
  survivors_.read_headers(stopped_);
  EXPECT_CONTAINS(walk({}, WalkOccasion::kMajor), "a survivor was not where they said");
}

TEST_F(Liveness, MovesAndAWalkOfTheNurseryTellTheSameAsHeaders) {
  for (const size_t index : {0, 1, 2, 15}) allocate(index);
  SgenMoves moves;
  moves.add(at(0), at(8));
  moves.add(at(15), at(14));
  moves.add(at(8), at(9));
  moves.build_index();
  AddressSet nursery;
  nursery.insert(at(1));
  EXPECT_EQ(survivors_.apply_moves(stopped_, moves, nursery, true), 24U);
  EXPECT_EQ(walk({1, 9, 14}, WalkOccasion::kMinor), "");
  EXPECT_EQ(accountants_.usage().live_objects, 3U);
}

// One of SGen's blocks, with 24-byte slots, that holds two old objects.
class Marks : public Liveness {
 protected:
  Marks() {
    block_.fill(0);
    block_[0] = 24;
    for (const size_t word : {kFirst, kSecond}) {
      tracker_.add(TrackedObject{address_of(word), 24});
    }
  }

  static uint64_t address_of(size_t word) { return reinterpret_cast<uintptr_t>(&block_[word]); }

  // A major collection in which only the first is marked, if any, and a walk would see `walked`.
  void collect(bool is_first_marked, std::initializer_list<size_t> walked) {
    block_[5 + kFirst / 64] = is_first_marked ? uint64_t{1} << kFirst % 64 : 0;
    survivors_.read_marks(stopped_, false);
    if (survivors_.marks().is_trusted()) return;
    ++walks_;
    AddressSet seen;
    for (const size_t word : walked) seen.insert(address_of(word));
    EXPECT_EQ(survivors_.apply_walk(stopped_, seen, WalkOccasion::kMajor, 0), nullptr);
  }

  static constexpr size_t kFirst = 100;
  static constexpr size_t kSecond = 103;
  alignas(65536) static inline std::array<uint64_t, 2048> block_;
  int walks_ = 0;
};

TEST_F(Marks, ReplaceTheWalkOnceTheyHaveAgreedWithIt) {
  collect(true, {kFirst});
  collect(false, {});
  EXPECT_EQ(walks_, 1);
  EXPECT_EQ(accountants_.usage().live_objects, 0U);
  EXPECT_FALSE(survivors_.marks().take_new_failure());
}

TEST_F(Marks, ThatDisagreeWithTheWalkAreNeverUsed) {
  collect(true, {kFirst, kSecond});
  collect(true, {kFirst, kSecond});
  EXPECT_EQ(walks_, 2);
  EXPECT_EQ(accountants_.usage().live_objects, 2U);
  EXPECT_TRUE(survivors_.marks().take_new_failure());
}

TEST_F(Marks, InABlockOfAnotherShapeAreNotBelieved) {
  collect(true, {kFirst});
  block_[0] = 0;
  collect(false, {kFirst});
  EXPECT_EQ(accountants_.usage().live_objects, 1U);
  EXPECT_TRUE(survivors_.marks().take_new_failure());
}

TEST_F(Liveness, AStringCaughtBeforeItsLengthIsSetIsCorrectedLater) {
  allocate(9, true);
  collector_.string_bytes = 1000;
  EXPECT_EQ(walk({9}, WalkOccasion::kMajor), "");
  EXPECT_EQ(accountants_.usage().allocated_bytes, 1000U);
  EXPECT_EQ(walk({}, WalkOccasion::kMajor), "");
  EXPECT_EQ(accountants_.usage().live_bytes, 0U);
}

}  // namespace
}  // namespace heapbuddy::test
