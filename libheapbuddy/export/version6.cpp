#include "libheapbuddy/export/version6.h"

#include <memory>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/model/caveats.h"

namespace heapbuddy {

void write_version6(const Profile& profile, Output& log, Output& types,
                    const Version6Writer::Warn& warn) {
  require_live_by_backtrace(profile, "a version 6 log");
  Version6Writer writer(log.descriptor(), types.descriptor(), warn);
  const std::unique_ptr<LogReader> source = open_log(profile.file);
  while (source->read_next(writer)) {
  }
  // Only a collection carries counters, so what followed the last one needs the final one.
  if (!writer.has_ended()) writer.on_end({profile.time_us, Ending::kStopped});
  if (const int error = writer.flush()) throw SystemError("cannot write " + log.path(), error);
}

}  // namespace heapbuddy
