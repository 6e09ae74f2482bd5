#include "libheapbuddy/format/thinning.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/file.h"
#include "libheapbuddy/format/packing.h"
#include "libheapbuddy/format/thinned_records.h"
#include "libheapbuddy/model/profile_reader.h"
#include "tests/support/files.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kCollections = 1500;

// The framed records of a run in which objects of odd sizes die at random ages.
std::string random_run(unsigned seed) {
  struct Batch {
    ContextId context;
    uint64_t objects, size, birth;
  };
  std::mt19937 random(seed);
  ScriptedLog log;
  std::vector<ContextId> contexts;
  std::vector<Batch> batches;
  for (uint64_t number = 0; number < kCollections; ++number) {
    if (number % 50 == 0) {
      contexts.push_back(
          log.context("T" + std::to_string(random() % 9), {"M" + std::to_string(number), "Main"}));
    }
    for (unsigned count = random() % 4; count > 0; --count) {
      batches.push_back(
          {contexts[random() % contexts.size()], 1 + random() % 90, 8 + random() % 5 * 12, number});
      log.allocate(batches.back().context, batches.back().objects, batches.back().size);
    }
    std::erase_if(batches, [&](const Batch& batch) {
      const bool dies = random() % (batch.birth == number ? 2 : 300) == 0;
      if (dies) log.release(batch.context, batch.objects, batch.size, batch.birth);
      return dies;
    });
    log.collect(random() % 20 == 0 ? CollectionKind::kMajor : CollectionKind::kMinor);
  }
  log.allocate(contexts.front(), 7, 16);
  log.abandon("plain.log");
  return read_file("plain.log").substr(kHeaderBytes);
}

void save_packed(const std::string& path, const std::string& records) {
  ByteBuffer packed;
  RecordPacker packer;
  // Each record is packed by itself, as the module's writes are.
  for_each_record(bytes_of(records), [&](uint8_t tag, Bytes body) {
    ByteBuffer record;
    RecordWriter(record, tag).add_encoded(body);
    packer.pack(record.view(), packed);
  });
  const Header header{.committed_bytes = kHeaderBytes + packed.size(), .version = kPackedVersion};
  write_file(path, std::string(text_of(encode_header(header))).append(text_of(packed.view())));
}

std::string thinned(const std::string& records, size_t density) {
  const ThinnedLog log = thin_log(
      [&](RecordSink& sink) { deliver_records(bytes_of(records), sink); }, density, density / 4);
  return std::string(text_of(log.definitions.view())).append(text_of(log.history.view()));
}

std::vector<uint64_t> figures_of(const Profile& profile) {
  std::vector<uint64_t> figures = {profile.totals.collections[0], profile.totals.collections[1],
                                   profile.totals.pause_ns[0], profile.totals.pause_ns[1]};
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const Counters counters = profile.counters(context);
    if (counters.allocated_objects == 0) continue;
    figures.insert(figures.end(), {context, counters.allocated_objects, counters.allocated_bytes,
                                   counters.live_objects, counters.live_bytes, counters.live_age,
                                   counters.live_weight});
  }
  for (const TypeTableRow& row : profile.type_table) {
    if (row.live_objects == 0) continue;
    figures.insert(figures.end(), {row.type, row.live_objects, row.live_bytes});
  }
  return figures;
}

// The figures after each collection that a log lists, and under UINT64_MAX at its end.
std::map<uint64_t, std::vector<uint64_t>> history_of(const std::string& path) {
  struct Watcher : ProfileObserver {
    std::map<uint64_t, std::vector<uint64_t>> history;
    void on_collection(const Profile& profile, const Collection& collection) override {
      history[collection.number] = figures_of(profile);
    }
  } watcher;
  ProfileReader reader(path, &watcher);
  reader.read();
  watcher.history[UINT64_MAX] = figures_of(reader.profile());
  return watcher.history;
}

TEST(Packing, LosesNothing) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    save_packed("packed.log", random_run(seed));
    EXPECT_TRUE(history_of("packed.log") == history_of("plain.log")) << seed;
  }
}

TEST(Packing, DamagedContentsAreAnError) {
  RecordUnpacker unpacker;
  EXPECT_THROW(unpacker.expand(bytes_of("\xff\xff\xff\xff")), FormatError);
}

TEST(Thinning, WhatStaysIsExactHoweverOftenItIsThinned) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    const std::string records = random_run(seed);
    std::string log;
    size_t count = 0;
    for_each_record(bytes_of(records), [&](uint8_t tag, Bytes body) {
      ByteBuffer record;
      RecordWriter(record, tag).add_encoded(body);
      log += text_of(record.view());
      if (static_cast<Tag>(tag) == Tag::kCollection && ++count % 290 == 0) log = thinned(log, 32);
    });
    save_packed("thinned.log", thinned(log, 32));

    const auto whole = history_of("plain.log");
    const auto kept = history_of("thinned.log");
    EXPECT_LT(kept.size(), 130U);
    EXPECT_EQ(kept.begin()->first, 0U);
    EXPECT_TRUE(kept.contains(kCollections - 1));
    uint64_t previous = 0;
    for (const auto& [number, figures] : kept) {
      EXPECT_EQ(figures, whole.at(number)) << "seed " << seed << ", collection " << number;
      EXPECT_LT(std::min(number, kCollections) - previous, kCollections / 10);
      previous = number;
    }
  }
}

TEST(Thinning, TheHistogramGivesPausesWithinASixteenth) {
  PauseHistogram first;
  PauseHistogram second;
  for (uint64_t rank = 1; rank <= 1000; ++rank) (rank % 2 == 0 ? first : second).add(rank * 7919);
  first.add(second);
  for (uint64_t rank = 1; rank <= 1000; ++rank) {
    const auto pause = static_cast<double>(rank * 7919);
    EXPECT_NEAR(static_cast<double>(first.pause_ns_at(rank)), pause, pause / 16);
  }
}

}  // namespace
}  // namespace heapbuddy::test
