#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/format/records.h"
#include "libheapbuddy/model/resources.h"
#include "libheapbuddy/model/symbols.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {

struct CollectionEntry : Collection {
  std::string reason;  // empty if the runtime gave none
};

// Whether a collection is the shutdown's, or that of the dump at exit.
inline bool is_after_main(const CollectionEntry& collection) {
  return collection.reason == kShutdownReason || collection.reason == kExitDumpReason;
}

enum class LogState {
  kComplete,
  kRunning,     // a process is still writing it
  kKilled,      // it just stops
  kCutShort,    // the file is shorter than its header says
  kExited,      // Ending::kExit
  kTerminated,  // the same, by a signal that asks a program to end
  kAbandoned,   // Ending::kStopped
};

// Which heap a Profile's contexts, counters and usage are of. In the native one a context is a
// resource site, its type names the library, and nothing has an age.
enum class Heap { kManaged, kNative };

// The start of a part of a run, as --from names it.
struct WindowStart {
  std::string moment;  // "mark 'before'"
  uint64_t time_us = 0;
  uint64_t allocated_bytes = 0;
  bool has_garbage = false;
  // Whether the counters are those of the window alone. Live is then the gain, and nothing has an
  // age.
  bool is_subtracted = false;
  uint64_t first_collection = 0;  // once subtracted
};

// The one model that every report reads: a run, as far as its log has been read. It holds each
// context's counters at a single moment, so its size follows contexts plus collections, not their
// product. What needs their history watches the reading (ProfileObserver).
struct Profile {
  std::string path;
  Heap heap = Heap::kManaged;
  LogFormat format;
  Header header;
  LogState state = LogState::kKilled;
  int ending_signal = 0;  // with kTerminated
  Process process;
  Symbols symbols;

  std::deque<CollectionEntry> collections;
  std::deque<Resize> resizes;
  std::deque<Progress> progress;  // thinned, in a long run
  std::vector<Dump> dumps;
  std::vector<Notice> notices;
  std::deque<Unload> unloads;
  std::deque<Mark> marks;
  std::vector<MissingLines> missing_lines;
  Resources resources;
  std::optional<uint64_t> peak_rss_bytes;  // by the kernel, as of the latest Progress
  std::optional<Usage> impossible_usage;   // the latest with more live than the heap holds

  uint64_t time_us = 0;                 // of the latest record
  uint64_t epoch = 0;                   // collections finished, those without a record included
  Usage usage;                          // the latest known; agrees with the counters unless sampled
  std::vector<Accountant> accountants;  // by context, as far as any has changed
  std::vector<TypeTableRow> type_table;  // by type, after the latest collection

  // Set when reading stopped after this collection on request, rather than at the end.
  std::optional<uint64_t> stopped_after;
  // Set when it stopped at a mark or a time, which this describes. `stopped_after` is then the
  // latest collection, if there was one.
  std::optional<std::string> stopped_at;
  std::optional<WindowStart> window;

  bool has_ages() const { return heap == Heap::kManaged && !(window && window->is_subtracted); }

  Counters counters(ContextId context) const {
    return context < accountants.size() ? accountants[context].at(has_ages() ? epoch : 0)
                                        : Counters{};
  }
  bool is_sampled() const { return heap == Heap::kManaged && process.sample_bytes != 0; }

  // Whether some of what counts as live may be unreachable, and only not collected yet.
  bool live_includes_garbage() const;

  // Each is null if there is none. The second is the first after which the most bytes were live.
  const CollectionEntry* find_collection(uint64_t number) const;
  const CollectionEntry* peak_collection() const;

  // How many `collections` would hold if a slow disk had cost none.
  uint64_t expected_collections() const {
    return collections.empty()
               ? 0
               : collections.back().number + 1 - (window ? window->first_collection : 0);
  }

  // Whether more is live now than after any collection.
  bool peaks_at_end() const;
};

}  // namespace heapbuddy
