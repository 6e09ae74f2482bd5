#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// A point of a run, as --gc, --from or --to names it.
struct Moment {
  enum class Kind { kEnd, kNumber, kPeak, kLast, kMarkOrTime };
  Kind kind = Kind::kEnd;
  uint64_t number = 0;    // of a collection
  std::string text = {};  // as it was typed. A mark of that name comes before any other meaning
  bool takes_last_mark = false;
};

// Takes "N", "peak" or "last".
Moment parse_moment(std::string_view what, std::string_view text);

// These also take a time with its unit, or a mark. Of several marks with one name, --from takes the
// first and --to the last.
Moment parse_from(std::string_view what, std::string_view text);
Moment parse_to(std::string_view what, std::string_view text);

// In a file of the log profiler, censuses take time to work out. Other logs deliver them
// regardless.
enum class Censuses { kNeeded, kNotNeeded };

// The run as it stood at `moment`. Throws an Error if the log has no such collection.
Profile load_profile(const InputFile& file, const Moment& moment = {},
                     ProfileObserver* observer = nullptr,
                     const ProgressCallback& report_progress = {}, Heap heap = Heap::kManaged,
                     Censuses censuses = Censuses::kNeeded);

// Notes in `profile` where its window starts. Throws an Error unless `start` is earlier.
void start_window(Profile& profile, const Profile& start);

// Also leaves only what happened since: in the counters, the totals and the collections.
void subtract_start(Profile& profile, const Profile& start);

}  // namespace heapbuddy
