#pragma once

#include <functional>
#include <span>

#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// A Profile holds the counters of one moment. These read its log again for what came before. Both
// throw an Error if another run has replaced the log meanwhile.

// Calls `visit` with the run as it stood after each of the collections, which must be in order and
// may repeat. `then` has no id that `profile` lacks.
void replay(const Profile& profile, std::span<const uint64_t> collections,
            const std::function<void(size_t index, const Profile& then)>& visit,
            const ProgressCallback& report_progress = {});

// Shows `observer` the whole log. If that is still being written, it has ids that `profile` lacks.
void replay(const Profile& profile, ProfileObserver& observer);

[[noreturn]] void refuse_replaced_log(const Profile& profile);

}  // namespace heapbuddy
