#include <gtest/gtest.h>

#include <mutex>
#include <utility>
#include <vector>

#include "libheapbuddy/format/record_sink.h"
#include "profiler/accounting/pause_accounting.h"
#include "tests/support/fake_heap.h"

namespace heapbuddy::test {
namespace {

class PausesWithoutARuntime : public testing::Test {
 protected:
  PausesWithoutARuntime() {
    heap_.nursery_start = 0x1000;
    heap_.nursery_end = 0x2000;
    contexts_.context_of(kEmptyStack, contexts_.type_named("T"));
  }

  // Thread states are never freed, so the tests share one set, which each leaves drained.
  struct Threads {
    Semaphore wakes;
    ContextTable contexts{64, 100};
    UnwindRules rules{[](uintptr_t /*address*/) { return FrameRule::bare(CodeKind::kUnusable); }};
    ChunkPool chunks{wakes};
    ThreadStates states{chunks, rules, contexts, {}};
  };
  static Threads& threads() {
    static auto* const shared = new Threads;
    return *shared;
  }

  static void allocate(uint64_t address, uint64_t bytes) {
    threads().states.current().allocations.push(address, bytes, 0);
  }

  void stop_world() {
    pauses_.begin_pause();
    pauses_.on_stopping();
    pauses_.on_stopped(stopped_);
  }

  // Frees the young objects below `lowest_survivor`.
  void collect(CollectionKind kind, uint64_t lowest_survivor) {
    accounting_.tracker.update_young(stopped_, [&](const TrackedObject& object) {
      return Survival{object.address < lowest_survivor ? Survival::Kind::kDead
                                                       : Survival::Kind::kPinned};
    });
    Collection reported;
    reported.kind = kind;
    pauses_.end_collection(stopped_, reported, nullptr);
  }

  struct Logged : RecordSink {
    void on_collection(const Collection& collection) override { collections.push_back(collection); }
    void on_resize(const Resize& resize) override {
      resizes.push_back({collections.size(), resize.heap_bytes});
    }
    std::vector<Collection> collections;
    std::vector<std::pair<size_t, uint64_t>> resizes;  // collections before it, and the new size
  };
  Logged logged() {
    ByteBuffer records;
    accounting_.accountants.swap_records(records);
    Logged sink;
    deliver_records(records.view(), sink);
    return sink;
  }

  const WorldStopped stopped_ = WorldStoppedForTests::make();
  const Settings settings_{};
  const RunClock clock_{};
  Health health_;
  FakeHeap heap_;
  ContextTable contexts_{64, 100};
  Accounting accounting_{settings_, contexts_, threads().rules, threads().states, heap_};
  PauseAccounting pauses_{clock_, health_, accounting_, threads().wakes};
};

TEST_F(PausesWithoutARuntime, TwoCollectionsShareOnePauseAndEachHasItsOwnDeaths) {
  allocate(0x1000, 24);
  allocate(0x1100, 32);
  allocate(0x1200, 40);
  const uint64_t start_ns = monotonic_ns();
  stop_world();
  collect(CollectionKind::kMinor, 0x1100);
  pauses_.on_resize(4096);
  collect(CollectionKind::kMajor, 0x1200);
  EXPECT_EQ(pauses_.end_pause().size(), 2U);
  const uint64_t elapsed_ns = monotonic_ns() - start_ns;

  const Logged log = logged();
  ASSERT_EQ(log.collections.size(), 2U);
  const Collection& minor = log.collections[0];
  const Collection& major = log.collections[1];
  EXPECT_EQ(minor.freed_bytes, 24U);
  EXPECT_EQ(major.freed_bytes, 32U);
  EXPECT_EQ(major.number, 1U);
  EXPECT_EQ(major.after.allocated_bytes, 96U);
  EXPECT_EQ(accounting_.published.collected_live_bytes.load(), 40U);
  EXPECT_LE(minor.pause_ns + major.pause_ns, elapsed_ns);
  EXPECT_TRUE(minor.phases_ns[kSuspend] && !major.phases_ns[kSuspend]);
  EXPECT_EQ(log.resizes, (decltype(log.resizes){{2, 4096}}));
}

TEST_F(PausesWithoutARuntime, AStopWithoutACollectionCountsOnlyIfItIsPartOfTheNext) {
  for (const bool is_part : {false, true}) {
    stop_world();
    pauses_.charge_to_profiler_ns(uint64_t{1} << 50);
    EXPECT_TRUE(pauses_.end_pause(is_part).empty());
    stop_world();
    collect(CollectionKind::kMajor, 0);
    pauses_.end_pause();
    const Collection collection = logged().collections.at(0);
    EXPECT_EQ(collection.profiler_ns >= uint64_t{1} << 50, is_part);
    EXPECT_EQ(collection.longest_stop_ns.has_value(), is_part);
  }
}

TEST_F(PausesWithoutARuntime, MoreLiveThanTheHeapHoldsStopsTheRecordingAndFreesTheLock) {
  heap_.bytes = 100;
  allocate(0x1000, 104);
  stop_world();
  collect(CollectionKind::kMajor, 0);
  EXPECT_TRUE(pauses_.end_pause().empty());
  EXPECT_FALSE(health_.is_recording());
  EXPECT_TRUE(logged().collections.empty());
  EXPECT_TRUE(std::unique_lock(accounting_.lock, std::try_to_lock));
}

}  // namespace
}  // namespace heapbuddy::test
