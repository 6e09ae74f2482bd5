#include <gtest/gtest.h>

#include <string>

#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "tests/support/files.h"

// Made-up files, for the versions, machines and orders of events that no test can ask Mono for.
namespace heapbuddy::test {
namespace {

constexpr uint64_t kClass = 0xf0001000;
constexpr uint64_t kVtable = 0xf0002000;
constexpr uint64_t kNursery = 0x10000000;
constexpr uint64_t kOld = 0xe0000000;

class Mlpd {
 public:
  explicit Mlpd(uint8_t version = 17, uint8_t pointer_bytes = 8)
      : version_(version), is_narrow_(pointer_bytes == 4) {
    file_ = std::string("\x01ZPM\2") + '\0' + static_cast<char>(version) +
            static_cast<char>(pointer_bytes) + std::string(22, '\0');
    for (const std::string text : {"log:alloc,heapshot", "arm", "android"}) {
      file_ += fixed(text.size() + 1, 4) + text + '\0';
    }
  }

  Mlpd& define(const std::string& name) {
    event(0x22).byte(1).pointer(class_).pointer(0).events_ += name + '\0';
    if (version_ >= 15) event(0x22).byte(7).pointer(vtable_).pointer(0).pointer(class_);
    return *this;
  }
  Mlpd& use_another_type() {
    class_ += 8;
    vtable_ += 8;
    return *this;
  }
  Mlpd& allocate(uint64_t address, uint8_t bytes = 32) {
    return event(0x00).vtable().object(address).byte(bytes);
  }
  Mlpd& start(bool is_major) { return gc(6, is_major).gc(7, is_major).sync(1).gc(0, is_major); }
  Mlpd& move(uint64_t from, uint64_t to) { return event(0x31).byte(2).object(from).object(to); }
  Mlpd& root(uint64_t address) {
    event(0x36).byte(1);
    return version_ >= 15 ? pointer(8).object(address) : byte(0).object(address).byte(1).byte(0);
  }
  Mlpd& gc(uint8_t what, bool is_major) { return event(0x11).byte(what).byte(is_major ? 1 : 0); }
  Mlpd& end(bool is_major, const std::vector<uint64_t>& heapshot = {}) {
    gc(5, is_major).gc(8, is_major);
    for (const uint64_t address : heapshot) {
      event(0x26).object(address).vtable().byte(32).byte(0);
      if (version_ >= 16) byte(0);
    }
    if (!heapshot.empty()) event(0x16);
    return sync(2);
  }
  Mlpd& sync(uint8_t kind) { return event(0x0a).byte(kind).flush(); }
  Mlpd& flush() { return flush_dated(time_ns_ += 1'000'000); }
  Mlpd& flush_dated(uint64_t time_ns) {
    file_ +=
        "\x01LPM" + fixed(events_.size(), 4) + fixed(time_ns, 8) + std::string(32, '\0') + events_;
    events_.clear();
    return *this;
  }
  Mlpd& event(uint8_t type) { return byte(type).byte(1); }

  const std::string& bytes() const { return file_; }
  Profile read() const {
    write_file("made.mlpd", file_);
    return load_profile("made.mlpd");
  }

 private:
  static std::string fixed(uint64_t value, size_t size) {
    std::string bytes;
    for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value);
    return bytes;
  }
  Mlpd& byte(uint8_t value) {
    events_ += static_cast<char>(value);
    return *this;
  }
  // On a 32-bit machine the upper half of the addresses is negative.
  Mlpd& pointer(uint64_t address) {
    auto value = is_narrow_ ? static_cast<int32_t>(address) : static_cast<int64_t>(address);
    for (; value < -64 || value >= 64; value >>= 7) byte(value | 0x80);
    return byte(value & 0x7f);
  }
  Mlpd& object(uint64_t address) { return pointer(address / 8); }
  Mlpd& vtable() { return pointer(version_ >= 15 ? vtable_ : class_); }

  uint8_t version_;
  bool is_narrow_;
  uint64_t class_ = kClass;
  uint64_t vtable_ = kVtable;
  uint64_t time_ns_ = 0;
  std::string file_;
  std::string events_;
};

std::string refusal_of(const std::string& bytes) {
  write_file("bad.mlpd", bytes);
  try {
    load_profile("bad.mlpd");
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// Of three objects one dies young, one is promoted and then dies, and one is pinned and then moves.
Mlpd three_lives(uint8_t version = 17, uint8_t pointer_bytes = 8) {
  Mlpd file(version, pointer_bytes);
  file.define("Item").allocate(kNursery).allocate(kNursery + 32).allocate(kNursery + 64);
  file.start(false).move(kNursery, kOld).root(kNursery + 64).end(false);
  // Before version 15 a root has the address from before the move.
  file.start(true).move(kNursery + 64, kOld + 32).root(version >= 15 ? kOld + 32 : kNursery + 64);
  return file.end(true, {kOld + 32});
}

TEST(MlpdReader, FollowsObjectsInEveryVersionAndWidth) {
  for (uint8_t version = 13; version <= 17; ++version) {
    for (const uint8_t pointer_bytes : {4, 8}) {
      SCOPED_TRACE(version * 100 + pointer_bytes);
      const Profile profile = three_lives(version, pointer_bytes).read();
      EXPECT_EQ(profile.symbols.type_name(0), "Item");
      EXPECT_EQ(profile.counters(0), (Counters{3, 96, 3, 96, 1, 32, 2, 64}));
      EXPECT_EQ(profile.collections.at(0).freed_bytes, 32U);
      EXPECT_EQ(profile.collections.at(0).promoted_bytes, 32U);
      const HeapGraph graph = load_heap(profile.path);
      ASSERT_EQ(graph.roots.size(), 1U);
      EXPECT_EQ(graph.root_places[graph.roots[0].place].kind,
                version == 13 ? RootKind::kFinalizerQueue : RootKind::kStack);
    }
  }
}

TEST(MlpdReader, NamesATypeThatAnotherThreadsBufferDefinesLater) {
  const Profile profile = Mlpd().allocate(kNursery).flush().define("Late").sync(0).read();
  EXPECT_EQ(profile.symbols.type_name(profile.symbols.context(0).type), "Late");
}

TEST(MlpdReader, NamesAndFollowsAnObjectWhoseTypeIsDefinedAPauseLate) {
  Mlpd file;
  file.define("Early").allocate(kNursery).use_another_type();
  file.allocate(kNursery + 32).allocate(kNursery + 64);
  file.start(false).move(kNursery + 32, kOld).end(false);
  const Profile profile = file.define("Late").flush_dated(1).sync(0).read();
  ASSERT_EQ(profile.symbols.type_count(), 2U);
  EXPECT_EQ(profile.symbols.type_name(1), "Late");
  EXPECT_EQ(profile.counters(1).allocated_objects, 2U);
  EXPECT_EQ(profile.counters(1).live_objects, 1U);
}

TEST(MlpdReader, CountsAnObjectWhoseTypeIsNeverNamed) {
  const Profile profile = Mlpd().allocate(kNursery).sync(0).read();
  EXPECT_EQ(profile.symbols.type_name(0), "(unknown type)");
  EXPECT_EQ(profile.counters(0).allocated_objects, 1U);
}

TEST(MlpdReader, AReusedVtableIsAnotherType) {
  Mlpd file;
  file.define("First").allocate(kNursery).sync(0).define("Second").allocate(kNursery + 32, 40);
  const Profile profile = file.sync(0).read();
  EXPECT_EQ(profile.symbols.type_name(profile.symbols.context(1).type), "Second");
  EXPECT_EQ(profile.counters(0).allocated_bytes, 32U);
  EXPECT_EQ(profile.counters(1).allocated_bytes, 40U);
}

TEST(MlpdReader, KeepsAnObjectThatStaysPinnedWithoutARoot) {
  Mlpd file;
  file.define("Item").allocate(kNursery).allocate(kNursery + 32, 40).allocate(kNursery + 72, 48);
  file.start(false).move(kNursery, kOld).root(kNursery + 32).root(kNursery + 72).end(false);
  // This takes the place of the third.
  file.allocate(kNursery + 80).start(false).end(false);
  EXPECT_EQ(file.read().usage.live_bytes, 32U + 40);
}

TEST(MlpdReader, FollowsTwoCollectionsOfOnePauseInOrder) {
  Mlpd file;
  file.define("Item").allocate(kNursery, 40).start(false).move(kNursery, kOld).end(false);
  // The old object leaves a slot, which the new one then takes.
  file.allocate(kNursery, 48).start(true).move(kOld, kOld + 64).gc(5, true);
  file.gc(0, true).move(kNursery, kOld).end(true, {kOld});
  const Profile profile = file.read();
  EXPECT_EQ(profile.usage.live_bytes, 48U);
  EXPECT_EQ(profile.totals.majors(), 2U);
}

TEST(MlpdReader, FollowsAnEndingThreadsObjectsThroughThePausesThatItsBufferMissed) {
  Mlpd file;
  file.define("Item").allocate(kNursery, 8).allocate(kNursery + 128);
  file.start(false).move(kNursery, kOld);
  file.move(kNursery + 8, kOld + 8).root(kNursery + 80).end(false);
  // Another object has come to the first one's address.
  file.allocate(kNursery + 8, 16).start(false).move(kNursery + 8, kOld + 48).end(false);
  // One was moved, one died and one was pinned.
  file.allocate(kNursery + 8, 40).allocate(kNursery + 48, 32).allocate(kNursery + 80, 48);
  file.flush_dated(1).sync(0);
  EXPECT_EQ(file.read().usage.live_bytes, 8U + 16 + 40 + 48);
  file.start(true).move(kNursery + 80, kOld + 64).end(true, {kOld + 8, kOld + 64});
  EXPECT_EQ(file.read().usage.live_bytes, 40U + 48);
  EXPECT_EQ(file.read().usage.allocated_objects, 6U);
}

TEST(MlpdReader, CountsOnceAnObjectThatAHeapshotHadBeforeItsAllocationCame) {
  Mlpd file;
  file.define("Item").allocate(kNursery).start(true).move(kNursery, kOld);
  file.move(kNursery + 32, kOld + 32).end(true, {kOld, kOld + 32});
  file.allocate(kNursery + 32).flush_dated(1).sync(0);
  EXPECT_EQ(file.read().usage.live_objects, 2U);
  EXPECT_EQ(file.read().usage.live_bytes, 64U);
}

TEST(MlpdReader, DropsALateBuffersGarbageBeyondTheKnownNursery) {
  Mlpd file;
  file.define("Item").allocate(kNursery).start(false).move(kNursery, kOld).end(false);
  file.allocate(kNursery + 4096).allocate(kNursery + 4128).flush_dated(1).sync(0);
  EXPECT_EQ(file.read().usage.allocated_objects, 3U);
  EXPECT_EQ(file.read().usage.live_objects, 1U);
}

TEST(MlpdReader, GivesAHeapshotsObjectOnlyToTheLateAllocationOfItsAddress) {
  Mlpd file;
  file.define("Item").allocate(kNursery).start(true).move(kNursery, kOld);
  file.move(kNursery + 32, kOld + 32).end(true, {kOld, kOld + 32});
  file.allocate(kOld + 4096, 96).allocate(kNursery + 32).flush_dated(1).sync(0);
  EXPECT_EQ(file.read().usage.live_objects, 2U);
  EXPECT_EQ(file.read().usage.live_bytes, 64U);
}

TEST(MlpdReader, WithoutHeapshotsForgetsWhatIsOverwritten) {
  Mlpd file;
  file.define("Item");
  for (int round = 0; round < 300'000; ++round) file.allocate(kOld + uint64_t{8} * (round % 2));
  file.allocate(kNursery).start(true).move(kNursery, kOld).end(true);
  const Profile profile = file.read();
  EXPECT_FALSE(profile.format.has_live());
  EXPECT_EQ(profile.usage.live_objects, 1U);
}

TEST(MlpdReader, ACutFileReadsAsFarAsItGoes) {
  const std::string whole = three_lives().bytes();
  const size_t header_bytes = Mlpd().bytes().size();
  uint64_t collections = 0;
  for (size_t size = 4; size <= whole.size(); ++size) {
    if (size < header_bytes) {
      EXPECT_CONTAINS(refusal_of(whole.substr(0, size)), "ends inside its header");
      continue;
    }
    write_file("cut.mlpd", whole.substr(0, size));
    const Profile profile = load_profile("cut.mlpd");
    EXPECT_EQ(profile.state, LogState::kKilled);
    EXPECT_GE(profile.epoch, std::exchange(collections, profile.epoch));
    EXPECT_EQ(profile.censuses.size(), size == whole.size() ? 1U : 0U);
  }
  EXPECT_EQ(collections, 2U);
}

TEST(MlpdReader, RefusesOtherVersionsAndDamage) {
  EXPECT_CONTAINS(refusal_of(Mlpd(12).bytes()), "data version 12");
  EXPECT_CONTAINS(refusal_of(Mlpd(18).bytes()), "data version 18");
  const std::string offset = "at byte " + std::to_string(Mlpd().bytes().size());
  EXPECT_CONTAINS(refusal_of(Mlpd().event(0x0f).flush().bytes()), offset + ": an event is of no");
  EXPECT_CONTAINS(refusal_of(Mlpd().event(0x00).flush().bytes()), "past its buffer's end");
  EXPECT_CONTAINS(refusal_of(Mlpd().bytes() + std::string(100, 'x')), "no buffer of events");
}

}  // namespace
}  // namespace heapbuddy::test
