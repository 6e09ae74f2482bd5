#pragma once

#include <memory>
#include <string>

#include "libheapbuddy/format/header.h"
#include "libheapbuddy/format/record_sink.h"
#include "libheapbuddy/read/input.h"

namespace heapbuddy {

// What a file tells of the objects' deaths.
enum class Liveness : uint8_t {
  kFollowed,     // each object's, by the next collection that is not deferred
  kAtHeapshots,  // none, but those collections have the live totals of each type
  kInNursery,    // only those of young objects, so the live counters keep all old garbage
  kUnknown,
};

// What a file is, and what a report may ask of it.
struct LogFormat {
  uint32_t version = kPlainVersion;
  std::string description = "version 7 log";
  bool has_contexts = true;        // counters by type and backtrace
  bool has_kinds = true;           // whether a Collection was minor or major
  bool has_pauses = true;          // the timings of a Collection, and what it promoted or pinned
  bool has_process = true;         // its pid, RSS and stack use, and the profiler's own memory
  bool has_resize_objects = true;  // Resize::live_objects

  // A file of Mono's log profiler has what its options asked for, so the other three are settled
  // only once it has been read.
  bool is_mlpd = false;
  bool has_collections = true;
  bool has_allocations = true;  // if not, Usage has a nominal amount of work for each collection
  Liveness liveness = Liveness::kFollowed;

  bool is_classic() const { return version < kPlainVersion; }
  bool is_from_module() const { return !is_classic() && !is_mlpd; }
  bool has_live() const { return liveness <= Liveness::kAtHeapshots; }
};

// In a classic file's Header, a figure that was never filled in or did not fit.
constexpr uint64_t kUnknownTotal = UINT64_MAX;

// Reads a log of any version as the records of the latest.
class LogReader {
 public:
  virtual ~LogReader() = default;

  virtual const LogFormat& format() const = 0;

  // As it was when the file was opened.
  virtual const Header& header() const = 0;

  // Delivers the next record. False when there is no whole one for now; a log that is still being
  // written may have one later. Throws an Error, with path and offset, for a damaged file.
  virtual bool read_next(RecordSink& sink) = 0;

  virtual uint64_t offset() const = 0;
  virtual double fraction_read() const = 0;
  virtual bool has_writer() const = 0;

  // Whether the run goes on in a thinned copy of this file, which has taken its path.
  virtual bool is_superseded() const { return false; }

  // A reader that would have to work out the censuses and survivor tables may then leave them out.
  virtual void skip_censuses() {}
};

// Throws an Error for a missing, empty, foreign, corrupt or newer file.
std::unique_ptr<LogReader> open_log(const InputFile& file);

}  // namespace heapbuddy
