#pragma once

#include "libheapbuddy/base/output.h"
#include "libheapbuddy/format/version6_writer.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// Reads the profile's log again, into a classic log and its table of types. Both must be new files.
void write_version6(const Profile& profile, Output& log, Output& types,
                    const Version6Writer::Warn& warn);

}  // namespace heapbuddy
