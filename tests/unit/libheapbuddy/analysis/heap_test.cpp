#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libheapbuddy/export/hprof.h"
#include "libheapbuddy/format/dump_writer.h"
#include "libheapbuddy/read/input.h"
#include "libheapbuddy/report/heap/dump_diff.h"
#include "libheapbuddy/report/heap/retained.h"
#include "libheapbuddy/report/heap/why.h"
#include "tests/support/files.h"

namespace heapbuddy::test {
namespace {

constexpr const char* kPath = "test.heap";
constexpr size_t kNull = SIZE_MAX;

// Writes a heap that a test makes up. Objects are known by number, and all have the same size.
class ScriptedHeap {
 public:
  static constexpr uint64_t kObjectBytes = 64;

  explicit ScriptedHeap(const std::vector<std::string>& types = {"A", "B", "C"}) {
    for (ClassId id = 0; id < types.size(); ++id) {
      writer_.add(ClassDefinition{types[id], {}, ClassKind::kInstance, kObjectBytes, 0});
      writer_.add(FieldDefinition{id, "left", FieldType::kReference, 16});
      writer_.add(FieldDefinition{id, "right", FieldType::kReference, 24});
    }
    for (const RootKind kind : {RootKind::kHandle, RootKind::kStack, RootKind::kEphemeron}) {
      writer_.add(RootRange{slot_of(kind), 1, kind, {}, {}});
    }
  }

  void object(size_t number, ClassId type, const std::vector<size_t>& fields = {}) {
    offsets_.clear();
    targets_.clear();
    for (size_t field = 0; field < fields.size(); ++field) {
      if (fields[field] == kNull) continue;
      offsets_.push_back(16 + 8 * field);
      targets_.push_back(address_of(fields[field]));
    }
    writer_.add_object({address_of(number), type, kObjectBytes, 0}, offsets_, targets_.data(), {});
  }

  void root(size_t number, RootKind kind = RootKind::kHandle) {
    writer_.add(RootSlot{slot_of(kind), address_of(number)});
  }

  void ephemeron(size_t key, size_t value) {
    writer_.add(Ephemeron{address_of(key), address_of(value)});
    root(value, RootKind::kEphemeron);
  }

  DumpWriter& writer() { return writer_; }

  HeapGraph load() {
    EXPECT_EQ(writer_.finish(0, 0), 0);
    return load_graph(kPath, {}, Addresses::kKeep);
  }

  static uint64_t address_of(size_t number) { return 0x7f00'0000'0000 + number * kObjectBytes; }

 private:
  static uint64_t slot_of(RootKind kind) { return 100 + static_cast<uint64_t>(kind); }

  File file_{open(kPath, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  DumpWriter writer_{file_.descriptor(), {}, 1, {}};
  std::vector<uintptr_t> offsets_;
  std::vector<uintptr_t> targets_;
};

using Paths = std::map<std::string, uint64_t>;

Paths paths_of(const HeapGraph& graph, const std::string& type, size_t limit = SIZE_MAX) {
  const Table table = *why_report(graph, type, limit).table;
  Paths paths;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    paths[row["path"].text()] += row["objects"].count();
  }
  return paths;
}

struct RandomHeap {
  std::vector<std::vector<size_t>> targets;
  std::vector<size_t> roots;
  std::vector<size_t> stack_roots;

  void reach(std::vector<size_t> pending, size_t removed, const std::vector<bool>& barred,
             std::vector<bool>& reached) const {
    while (!pending.empty()) {
      const size_t object = pending.back();
      pending.pop_back();
      if (object == removed || reached[object] || barred[object]) continue;
      reached[object] = true;
      pending.insert(pending.end(), targets[object].begin(), targets[object].end());
    }
  }

  // A stack does not count as holding what a lasting root reaches.
  std::vector<bool> reachable_without(size_t removed) const {
    const std::vector<bool> none(targets.size());
    std::vector<bool> lasting = none;
    std::vector<bool> reached = none;
    reach(roots, kNull, none, lasting);
    reach(roots, removed, none, reached);
    reach(stack_roots, removed, lasting, reached);
    return reached;
  }

  // By definition: what can no longer be reached once it is gone.
  std::set<size_t> retained_by(size_t object) const {
    const std::vector<bool> with = reachable_without(kNull);
    const std::vector<bool> without = reachable_without(object);
    std::set<size_t> retained;
    for (size_t other = 0; other < targets.size(); ++other) {
      if (with[other] && !without[other]) retained.insert(other);
    }
    return retained;
  }
};

// Sparse and dense, near and far, with loops, repeated edges, ephemerons and shuffled addresses.
RandomHeap write_random_heap(unsigned seed, ScriptedHeap& heap) {
  std::mt19937 random(seed);
  const size_t count = 1 + random() % 70;
  const size_t max_fields = 2 + seed % 4;
  RandomHeap model{std::vector<std::vector<size_t>>(count), {}, {}};
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  for (const size_t object : order) {
    std::vector<size_t>& targets = model.targets[object];
    for (size_t fields = random() % (max_fields + 1); fields > 0; --fields) {
      targets.push_back((random() % 3 == 0 ? random() : object + random() % 4) % count);
    }
    heap.object(object, object % 3, targets);
    while (random() % 8 == 0) heap.ephemeron(object, targets.emplace_back(random() % count));
  }
  for (size_t roots = 1 + random() % 3; roots > 0; --roots) {
    heap.root(model.roots.emplace_back(random() % count));
  }
  for (size_t roots = random() % 4; roots > 0; --roots) {
    heap.root(model.stack_roots.emplace_back(random() % count), RootKind::kStack);
  }
  return model;
}

TEST(Dominators, EqualTheDefinitionOnRandomGraphs) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    ScriptedHeap heap;
    const RandomHeap model = write_random_heap(seed, heap);
    const HeapGraph graph = heap.load();
    const Dominators tree = find_dominators(graph);
    const auto number_at = [&](uint32_t position) {
      return (graph.addresses[tree.nodes[position].object] - ScriptedHeap::address_of(0)) /
             ScriptedHeap::kObjectBytes;
    };
    const std::vector<bool> reachable = model.reachable_without(kNull);
    ASSERT_EQ(tree.first_without_path - 1, std::count(reachable.begin(), reachable.end(), true));
    ASSERT_EQ(tree.nodes[0].retained_bytes, model.targets.size() * ScriptedHeap::kObjectBytes);
    for (uint32_t position = 1; position < tree.first_without_path; ++position) {
      std::set<size_t> retained;
      for (uint32_t at = position; at < tree.nodes[position].end; ++at) {
        retained.insert(number_at(at));
      }
      ASSERT_EQ(retained, model.retained_by(number_at(position)));
      ASSERT_EQ(tree.nodes[position].retained_bytes, retained.size() * ScriptedHeap::kObjectBytes);
    }
  }
}

TEST(Retained, CountsNestedInstancesOnce) {
  ScriptedHeap heap;
  heap.object(0, 0, {1});
  heap.object(1, 1, {2, 3});
  heap.object(2, 0, {4});
  heap.object(3, 2);
  heap.object(4, 1);
  heap.root(0);
  heap.root(3);
  const HeapGraph graph = heap.load();
  const Dominators dominators = find_dominators(graph);
  const Table table = *retained_by_type(graph, dominators, {}).table;
  ASSERT_EQ(table.size, 3U);
  const std::array<uint64_t, 3> retained_objects = {4, 3, 1};
  for (size_t index = 0; index < table.size; ++index) {
    EXPECT_EQ(table.row(index)["type"].text(), std::string(1, "ABC"[index]));
    EXPECT_EQ(table.row(index)["retained_bytes"].count(), retained_objects[index] * 64);
  }
  const Table holders = *retained_by_object(graph, dominators, {SIZE_MAX, "", "B"}).table;
  ASSERT_EQ(holders.size, 1U);
  EXPECT_EQ(holders.row(0)["held_by"].text(), "GC handle -> A.left");
}

TEST(Retained, SurvivesFiveMillionLinkedNodes) {
  constexpr size_t kNodes = 5'000'000;
  ScriptedHeap heap;
  // The last node's link to the second makes path compression climb the whole list.
  std::vector<size_t> next(1);
  for (size_t node = 0; node < kNodes; ++node) {
    next[0] = node + 1 < kNodes ? node + 1 : 1;
    heap.object(node, node + 1 < kNodes ? 0 : 1, next);
  }
  heap.root(0);
  const HeapGraph graph = heap.load();
  const HolderNode tree = holder_tree(graph, find_dominators(graph));
  ASSERT_EQ(tree.children.size(), 1U);
  EXPECT_EQ(tree.children[0].objects, kNodes - 1);
  EXPECT_EQ(tree.children[0].retained_bytes, kNodes * 64);
  EXPECT_EQ(paths_of(graph, "B"), (Paths{{"GC handle -> (A.left)+", 1}}));
}

TEST(HolderTree, GivesALargerSiblingItsOwnNode) {
  ScriptedHeap heap;
  heap.object(0, 0, {3, 4});
  heap.object(1, 0);
  heap.object(2, 0);
  heap.object(3, 1);
  heap.object(4, 1);
  for (size_t object = 0; object < 3; ++object) heap.root(object);
  const HeapGraph graph = heap.load();
  const HolderNode tree = holder_tree(graph, find_dominators(graph));
  ASSERT_EQ(tree.children.size(), 2U);
  EXPECT_EQ(tree.children[0].largest, 0U);
  EXPECT_EQ(tree.children[0].retained_bytes, 3 * 64U);
  EXPECT_EQ(tree.children[1].objects, 2U);
  EXPECT_EQ(tree.children[1].largest_retained_bytes, 64U);
}

TEST(HolderTree, NamesOnlyTheLastingRootsThatShareAnObject) {
  ScriptedHeap heap;
  for (size_t object = 0; object < 3; ++object) heap.object(object, 0, {3});
  heap.object(3, 1);
  heap.root(0);
  heap.root(1);
  heap.root(2, RootKind::kStack);
  const HeapGraph graph = heap.load();
  const HolderNode tree = holder_tree(graph, find_dominators(graph));
  const auto shared = std::ranges::find(tree.children, "B", &HolderNode::type);
  ASSERT_NE(shared, tree.children.end());
  EXPECT_EQ(shared->root, "shared by several roots of one place: GC handle");
}

TEST(Why, CollapsesTreesAndAlternatingLists) {
  ScriptedHeap heap({"Tree", "Ping", "Pong"});
  for (size_t node = 1; node < 1024; ++node) {
    heap.object(node, 0, node < 512 ? std::vector{2 * node, 2 * node + 1} : std::vector<size_t>{});
  }
  for (size_t node = 2000; node < 3000; ++node) {
    heap.object(node, 1 + node % 2, {node < 2999 ? node + 1 : kNull});
  }
  heap.root(1);
  heap.root(2000);
  const HeapGraph graph = heap.load();
  EXPECT_EQ(paths_of(graph, "Tree"), (Paths{{"GC handle", 1},
                                            {"GC handle -> (Tree.left)+", 9},
                                            {"GC handle -> (Tree.right)+", 9},
                                            {"GC handle -> (Tree.left | Tree.right)+", 1004}}));
  EXPECT_EQ(paths_of(graph, "Pong"),
            (Paths{{"GC handle -> Ping.left", 1}, {"GC handle -> (Ping.left | Pong.left)+", 499}}));
}

TEST(Why, TakesTheShortestPathFromALastingRoot) {
  ScriptedHeap heap;
  heap.object(0, 0, {1, 2});
  heap.object(1, 1, {2});
  heap.object(2, 2);
  heap.root(2, RootKind::kStack);
  heap.root(0);
  EXPECT_EQ(paths_of(heap.load(), "C"), (Paths{{"GC handle -> A.right", 1}}));
}

TEST(Why, NeverHidesObjectsWithoutAPath) {
  ScriptedHeap heap;
  heap.object(0, 1, {1, 2});
  heap.object(1, 0);
  heap.object(2, 0);
  heap.object(3, 0, {3, 99});
  heap.root(0);
  const HeapGraph graph = heap.load();
  const Paths shown = paths_of(graph, "A", 0);
  EXPECT_EQ(shown, (Paths{{"no path from a root", 1}}));
  const Report report = retained_by_type(graph, find_dominators(graph), {});
  EXPECT_CONTAINS(report.heading, "No path from a root leads to 1 of them (64 B).");
  EXPECT_EQ(report.notes, std::vector<std::string>{"1 reference led to no object of the dump."});
}

std::string recorded_dump() {
  Input input(source_path("tests/data/held-objects-v1.heap.gz"));
  return std::string(text_of(input.peek(size_t{4} << 20)));
}

// The cause, or nothing if every report could be made.
std::optional<std::string> refusal_of(std::string_view dump) {
  write_file(kPath, dump);
  try {
    const HeapGraph graph = load_graph(kPath);
    const Dominators dominators = find_dominators(graph);
    for (const Report& report :
         {retained_by_site(graph, dominators, {}), retained_by_object(graph, dominators, {}),
          retained_tree(graph, dominators, 5), why_report(graph, ""),
          dump_diff_report(graph, graph, {})}) {
      if (report.table->size > 0) report.table->row(0);
    }
    Output nowhere("/dev/null", {}, [](const std::string& /*path*/) {});
    write_hprof(kPath, {}, nowhere);
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

TEST(DumpReader, ReadsARecordedDumpOfVersion1) {
  write_file(kPath, recorded_dump());
  const HeapGraph graph = load_graph(kPath);
  EXPECT_EQ(paths_of(graph, "Receipt"),
            (Paths{{"static Bus.Tick -> Action.delegates[*] -> Action.m_target", 200}}));
  const Value row =
      retained_by_site(graph, find_dominators(graph), {1, "", "Receipt"}).table->row(0);
  EXPECT_EQ(row["retained_bytes"].count(), 200U * (24 + 1032));
  EXPECT_EQ(row["frames"].list().at(0)["method"].text(), "HeldObjects:Subscribe (int)");
}

TEST(DumpReader, RefusesEveryCutAndFlip) {
  const std::string whole = recorded_dump();
  std::mt19937 random(1);
  for (size_t round = 0; round < 150; ++round) {
    const size_t place = round < DumpHeader::kBytes ? round : random() % whole.size();
    EXPECT_TRUE(refusal_of(whole.substr(0, place))) << "cut at " << place;
    std::string flipped = whole;
    flipped[place] = static_cast<char>(flipped[place] ^ 1 << random() % 8);
    EXPECT_TRUE(refusal_of(flipped)) << "flip at " << place;
  }
  EXPECT_CONTAINS(refusal_of(whole.substr(0, whole.size() - 1)).value_or(""), "a partial dump");
  EXPECT_CONTAINS(refusal_of(whole + "x").value_or(""), "follows the last record");
  EXPECT_EQ(refusal_of(whole), std::nullopt);
}

// With its checksum put right, damage reaches the decoder and whatever trusts that.
TEST(DumpReader, SurvivesDamageThatChecksumsMiss) {
  const std::string whole = recorded_dump();
  std::vector<std::pair<size_t, size_t>> records;
  for (size_t start = DumpHeader::kBytes; start < whole.size();) {
    const size_t body_bytes = load_little_endian<uint32_t>(&bytes_of(whole)[start + 1]);
    records.emplace_back(start, body_bytes);
    start += kRecordPrefixBytes + body_bytes + kRecordChecksumBytes;
  }
  std::mt19937 random(2);
  size_t refused = 0;
  constexpr size_t kRounds = 80;
  for (size_t round = 0; round < kRounds; ++round) {
    const auto [start, body_bytes] = records[round % records.size()];
    std::string damaged = whole;
    auto* const record = reinterpret_cast<uint8_t*>(&damaged[start]);
    record[kRecordPrefixBytes + random() % body_bytes] ^= 1 << random() % 8;
    const size_t checked_bytes = kRecordPrefixBytes + body_bytes;
    store_little_endian(record + checked_bytes, checksum({record, checked_bytes}));
    const std::optional<std::string> cause = refusal_of(damaged);
    if (!cause) continue;
    ++refused;
    EXPECT_CONTAINS(*cause, "test.heap: corrupt dump");
  }
  EXPECT_GT(refused, 0U);
  EXPECT_LT(refused, kRounds);
}

TEST(DumpReader, NamesWhatIsWrong) {
  const auto cause_after = [](auto write) {
    ScriptedHeap heap;
    write(heap);
    heap.writer().finish(0, 0);
    return refusal_of(read_file(kPath)).value_or("");
  };
  EXPECT_CONTAINS(cause_after([](auto& heap) { heap.object(0, 7); }), "class 7 is not defined");
  EXPECT_CONTAINS(cause_after([](auto& heap) {
                    heap.object(0, 0, {0, 0, 0, 0, 0, 0, 0});
                  }),
                  "a reference lies outside");
  EXPECT_CONTAINS(cause_after([](auto& heap) {
                    heap.writer().add(ClassDefinition{"Loop", 3});
                  }),
                  "ancestors");
  EXPECT_CONTAINS(cause_after([](auto& heap) {
                    for (int copy = 0; copy < 1000; ++copy) heap.object(0, 0);
                  }),
                  "objects overlap");
  EXPECT_CONTAINS(cause_after([](auto& heap) {
                    heap.writer().add_object({8, 0, uint64_t{1} << 50, 0}, {}, nullptr, {});
                  }),
                  "size is out of range");

  { const ScriptedHeap never_finished; }
  EXPECT_CONTAINS(refusal_of(read_file(kPath)).value_or(""), "its writing never finished");
  std::string newer = recorded_dump();
  newer[4] = kDumpVersion + 1;
  EXPECT_CONTAINS(refusal_of(newer).value_or(""), "version 3 is newer");
}

}  // namespace
}  // namespace heapbuddy::test
