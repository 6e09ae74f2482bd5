#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/census/census.h"
#include "libheapbuddy/format/records.h"
#include "libheapbuddy/model/resources.h"
#include "libheapbuddy/model/symbols.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {

struct CollectionEntry : Collection {
  std::string reason;  // empty if the runtime gave none
  bool has_survivors = false;
};

struct OmittedEntry : OmittedCollections {
  uint64_t first_number = 0;    // of all that their Gap lacks
  uint64_t max_live_bytes = 0;  // of that Gap
};

// Of all the run's collections and resizes, those that a Profile or its log no longer lists
// included. The arrays are by CollectionKind.
struct RunTotals {
  std::array<uint64_t, 2> collections{};
  std::array<uint64_t, 2> pause_ns{};
  uint64_t listed = 0;    // collections with a record of their own
  uint64_t deferred = 0;  // of those
  uint64_t resizes = 0;
  uint64_t listed_resizes = 0;

  uint64_t all_collections() const { return collections[0] + collections[1]; }
  uint64_t majors() const { return collections[static_cast<size_t>(CollectionKind::kMajor)]; }
  void add(const Collection& sum, uint64_t count);
  void subtract_collections(const RunTotals& earlier);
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
// context's counters at a single moment and a bounded number of collections, so its size follows
// the contexts alone. What needs the counters' history watches the reading (ProfileObserver).
struct Profile {
  std::string path;
  InputFile file;  // to read it again
  Heap heap = Heap::kManaged;
  LogFormat format;
  Header header;
  LogState state = LogState::kKilled;
  int ending_signal = 0;  // with kTerminated
  Process process;
  Symbols symbols;

  // Of a long run these hold only some: the latest resizes, and what choose_points() keeps of the
  // others. CollectionCursor and ResizeCursor have all that the log has.
  std::deque<CollectionEntry> collections;
  std::deque<Resize> resizes;
  std::deque<Progress> progress;
  RunTotals totals;
  std::deque<OmittedEntry> omitted;
  std::optional<uint64_t> thinned_until_us;  // the end of the latest Gap
  std::vector<Dump> dumps;                   // but for those that the module has deleted
  std::vector<PackedCensus> censuses;        // of a long run, those that choose_censuses() keeps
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

  // Whether the program came to its own end.
  bool has_ended() const { return state == LogState::kComplete || state == LogState::kExited; }

  bool has_ages() const {
    return heap == Heap::kManaged && format.liveness == Liveness::kFollowed &&
           !(window && window->is_subtracted);
  }

  Counters counters(ContextId context) const {
    return context < accountants.size() ? accountants[context].at(has_ages() ? epoch : 0)
                                        : Counters{};
  }
  bool is_sampled() const { return heap == Heap::kManaged && process.sampling; }

  // Whether the live figures after it are its own, and fit to be shown.
  bool has_live_at(const Collection& collection) const {
    return format.liveness == Liveness::kFollowed || (format.has_live() && !collection.deferred);
  }

  // Whether what it freed is known.
  bool has_deaths_at(const Collection& collection) const {
    return !format.is_mlpd || (collection.promoted_bytes && !collection.deferred);
  }

  // Whether some of what counts as live may be unreachable, and only not collected yet.
  bool live_includes_garbage() const;

  // Each is null if there is none. The second is the first after which the most bytes were live.
  const CollectionEntry* find_collection(uint64_t number) const;
  const CollectionEntry* peak_collection() const;

  // One of `censuses`, with its contexts checked. Throws an Error if it is damaged.
  Census unpack(const PackedCensus& packed) const;
  uint64_t first_collection() const { return window ? window->first_collection : 0; }

  // Those of which a slow disk has left nothing.
  uint64_t lost_collections() const;

  // Whether more is live now than after any collection.
  bool peaks_at_end() const;
};

}  // namespace heapbuddy
