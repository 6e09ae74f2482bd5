#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "libheapbuddy/format/version6_writer.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/report/run/allocations.h"
#include "libheapbuddy/report/run/history.h"
#include "libheapbuddy/report/run/summary.h"
#include "tests/support/classic_bytes.h"
#include "tests/support/files.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

using AllCounters = std::vector<Counters>;  // by context

// Writes a random run to "run.log". Its counters after each collection are worked out object by
// object, which is not how writers or readers do it.
std::vector<AllCounters> write_random_run(uint32_t seed, size_t contexts, uint64_t collections) {
  std::mt19937 random(seed);
  ScriptedLog log;
  for (size_t context = 0; context < contexts; ++context) {
    std::vector<std::string> methods(random() % 4);
    for (std::string& method : methods) method = "App:M" + std::to_string(random() % 5) + " ()";
    log.context("T" + std::to_string(random() % 4), methods);
  }
  struct Object {
    ContextId context;
    uint64_t bytes;
    uint64_t birth;
    uint64_t age = 0;
    bool is_alive = true;
  };
  std::vector<Object> objects;
  std::vector<AllCounters> expected;
  for (uint64_t gc = 0; gc < collections; ++gc) {
    if (random() % 2 == 0) log.add(Resize{gc * 1'000'000, 1 + random(), 1, 16});
    for (size_t born = random() % 20; born > 0; --born) {
      const auto context = static_cast<ContextId>(random() % contexts);
      objects.push_back({context, uint64_t{8} << random() % 16, gc});
      log.allocate(context, 1, objects.back().bytes);
    }
    AllCounters& counters = expected.emplace_back(contexts);
    for (auto& [context, bytes, birth, age, is_alive] : objects) {
      if (is_alive && random() % 3 == 0) {
        is_alive = false;
        log.release(context, 1, bytes, birth);
      }
      age += is_alive ? 1 : 0;
      counters[context] += is_alive
                               ? Counters{1, bytes, age, bytes * age, 1, bytes, age, bytes * age}
                               : Counters{1, bytes, age, bytes * age};
    }
    log.collect();
  }
  log.finish("run.log");
  return expected;
}

void convert_to_version6() {
  const File log(creat("run.v6", 0600));
  const File types(creat("run.v6.types", 0600));
  Version6Writer writer(log.descriptor(), types.descriptor(),
                        [](const std::string& warning) { ADD_FAILURE() << warning; });
  for (const auto source = open_log("run.log"); source->read_next(writer);) {
  }
  ASSERT_EQ(writer.flush(), 0);
}

struct CounterHistory : ProfileObserver {
  void on_collection(const Profile& profile, const Collection& /*collection*/) override {
    AllCounters& counters = by_collection.emplace_back();
    for (ContextId context = 0; context < profile.symbols.context_count(); ++context) {
      counters.push_back(profile.counters(context));
    }
  }
  std::vector<AllCounters> by_collection;
};

struct Reading {
  LogState state;
  std::vector<AllCounters> by_collection;
};

// Through to the reports. Nothing if it is refused; any other exception fails the test.
std::optional<Reading> reading_of(const std::string& bytes) {
  unlink("tried");  // emptying a file is far slower
  write_file("tried", bytes);
  try {
    CounterHistory history;
    const Profile profile = load_profile("tried", {}, &history);
    if (profile.format.has_contexts) {
      summary_report(profile);
      for (const Report& report :
           {backtraces_report(profile, {}, {}), history_report(profile, 9)}) {
        for (size_t row = 0; row < report.table->size; ++row) report.table->row(row);
      }
    }
    return Reading{profile.state, history.by_collection};
  } catch (const Error& error) {
    EXPECT_CONTAINS(error.what(), "tried: ");
    return std::nullopt;
  }
}

std::vector<std::string> backtraces_in(const std::string& path) {
  const Symbols symbols = load_profile(path).symbols;
  std::vector<std::string> backtraces;
  for (ContextId context = 0; context < symbols.context_count(); ++context) {
    std::string& text = backtraces.emplace_back(symbols.type_name(symbols.context(context).type));
    for (const FrameId frame : symbols.frames_of(symbols.context(context).stack)) {
      text += symbols.method_name_of(frame);
    }
  }
  return backtraces;
}

TEST(ReaderProperties, RandomRunsComeBackFromVersions7And6) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<AllCounters> expected = write_random_run(seed, 1 + seed, 1 + seed % 12);
    convert_to_version6();
    for (const char* path : {"run.log", "run.v6"}) {
      const Reading reading = reading_of(read_file(path)).value();
      EXPECT_EQ(reading.state, LogState::kComplete) << path;
      EXPECT_EQ(reading.by_collection, expected) << path;
    }
    EXPECT_EQ(backtraces_in("run.v6"), backtraces_in("run.log"));

    const Profile original = load_profile("run.log");
    const Profile table = load_profile("run.v6.types");
    for (size_t gc = 0; gc < expected.size(); ++gc) {
      EXPECT_EQ(table.collections.at(gc).after.live_bytes,
                original.collections[gc].after.live_bytes);
    }
  }
}

void expect_every_cut_is_a_beginning(const std::string& whole, size_t header_bytes) {
  const std::vector<AllCounters> all = reading_of(whole).value().by_collection;
  size_t seen = 0;
  for (size_t length = 0; length < whole.size(); ++length) {
    SCOPED_TRACE(length);
    const std::optional<Reading> cut = reading_of(whole.substr(0, length));
    ASSERT_EQ(cut.has_value(), length >= header_bytes);
    if (!cut) continue;
    ASSERT_EQ(cut->state, LogState::kCutShort);
    ASSERT_GE(cut->by_collection.size(), seen);
    seen = cut->by_collection.size();
    ASSERT_LE(seen, all.size());
    ASSERT_TRUE(std::equal(cut->by_collection.begin(), cut->by_collection.end(), all.begin()));
  }
  EXPECT_EQ(seen, all.size());
}

TEST(ReaderProperties, ALogCutAtAnyByteGivesTheCollectionsBeforeTheCut) {
  for (uint32_t seed = 0; seed < 2; ++seed) {
    write_random_run(seed, 3, 3);
    convert_to_version6();
    expect_every_cut_is_a_beginning(read_file("run.log"), kHeaderBytes);
    expect_every_cut_is_a_beginning(read_file("run.v6"), classic::kHeaderBytes);
  }
  for (const char* dialect : {"5", "6", "6u"}) {
    SCOPED_TRACE(dialect);
    expect_every_cut_is_a_beginning(classic_log(dialect), classic::kHeaderBytes);
  }
}

TEST(ReaderProperties, ASummaryCutAtAnyByteIsRefusedOrWhole) {
  const std::string whole = classic_summary("6u");
  const size_t unread_type_totals = 2 * 40;
  for (size_t length = 0; length < whole.size(); ++length) {
    ASSERT_EQ(reading_of(whole.substr(0, length)).has_value(),
              length >= whole.size() - unread_type_totals)
        << length;
  }
}

TEST(ReaderProperties, AGrowingLogIsReadOnceWhereverItsWriterPauses) {
  const std::vector<AllCounters> expected = write_random_run(3, 4, 4);
  convert_to_version6();
  for (const char* path : {"run.log", "run.v6"}) {
    const std::string whole = read_file(path);
    write_file("growing", whole.substr(0, kHeaderBytes));
    CounterHistory history;
    ProfileReader reader("growing", &history);
    for (size_t length = kHeaderBytes; length <= whole.size(); ++length) {
      write_file("growing", whole.substr(0, length));
      reader.read();
    }
    EXPECT_EQ(history.by_collection, expected) << path;
    EXPECT_EQ(reader.profile().state, LogState::kComplete) << path;
  }
}

std::string with_flipped_byte(std::string bytes, size_t offset, std::mt19937& random) {
  bytes[offset] = static_cast<char>(bytes[offset] ^ (1 + random() % 255));
  return bytes;
}

TEST(ReaderProperties, AnyFlippedByteOfVersion7IsRefused) {
  std::mt19937 random(7);
  write_random_run(7, 4, 4);
  const std::string whole = read_file("run.log");
  for (size_t offset = 0; offset < whole.size(); ++offset) {
    ASSERT_FALSE(reading_of(with_flipped_byte(whole, offset, random))) << offset;
  }
}

// They have no checksums, so a changed figure cannot be told from a true one.
TEST(ReaderProperties, AFlippedByteOfAClassicFileIsRefusedOrInventsNoCollection) {
  std::mt19937 random(6);
  for (const std::string& whole : {classic_log("5"), classic_log("6"), classic_log("6u"),
                                   classic_summary("6"), classic_summary("6u")}) {
    for (size_t offset = 0; offset < whole.size(); ++offset) {
      const std::optional<Reading> reading = reading_of(with_flipped_byte(whole, offset, random));
      ASSERT_LE(reading ? reading->by_collection.size() : 0, 3U) << offset;
    }
  }
}

TEST(ReaderProperties, ALongRunKeepsFewProgressRecordsButItsEndsAndItsPeak) {
  constexpr uint64_t kRecords = 150'000;
  constexpr uint64_t kPeak = 70'001;
  ScriptedLog log;
  for (uint64_t time = 0; time < kRecords; ++time) {
    log.add(Progress{time, {.rss_bytes = time == kPeak ? 99 : 1 + time % 7}});
  }
  log.finish("run.log");
  const std::deque<Progress> kept = load_profile("run.log").progress;
  EXPECT_LE(kept.size(), 65'536U);
  EXPECT_EQ(kept.front().time_us, 0U);
  EXPECT_EQ(kept.back().time_us, kRecords - 1);
  EXPECT_EQ(std::ranges::count(kept, kPeak, &Progress::time_us), 1);
  for (size_t i = 1; i < kept.size(); ++i) {
    ASSERT_LE(kept[i].time_us - kept[i - 1].time_us, kRecords / 1000);
  }
}

TEST(ReaderProperties, UnknownTagsAndAddedFieldsAreSkipped) {
  const std::vector<AllCounters> expected = write_random_run(5, 5, 5);
  const std::string whole = read_file("run.log");
  std::mt19937 random(5);
  ByteBuffer records;
  for (Decoder rest(bytes_of(whole).subspan(kHeaderBytes)); !rest.at_end();
       rest.take(kRecordChecksumBytes)) {
    const std::string junk(random() % 40, static_cast<char>(random()));
    RecordWriter(records, 0x80 + random() % 0x7f).add_encoded(bytes_of(junk));
    const Bytes prefix = rest.take(kRecordPrefixBytes);
    RecordWriter record(records, prefix[0]);
    record.add_encoded(rest.take(load_little_endian<uint32_t>(&prefix[1])));
    if (static_cast<Tag>(prefix[0]) == Tag::kCollection) record.add_encoded(bytes_of(junk));
  }
  const Header header = {.clean_exit = true, .committed_bytes = kHeaderBytes + records.size()};
  const Reading reading =
      reading_of(std::string(text_of(encode_header(header))).append(text_of(records.view())))
          .value();
  EXPECT_EQ(reading.state, LogState::kComplete);
  EXPECT_EQ(reading.by_collection, expected);
}

}  // namespace
}  // namespace heapbuddy::test
