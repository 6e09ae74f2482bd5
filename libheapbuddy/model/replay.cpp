#include "libheapbuddy/model/replay.h"

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/model/moments.h"

namespace heapbuddy {
namespace {

void require_same_run(const Profile& profile, const Profile& then, bool has_arrived) {
  if (has_arrived && then.process.start_unix_us == profile.process.start_unix_us) return;
  refuse_replaced_log(profile);
}

}  // namespace

void refuse_replaced_log(const Profile& profile) {
  throw Error(profile.path + ": the log was replaced while it was being read");
}

void replay(const Profile& profile, std::span<const uint64_t> collections,
            const std::function<void(size_t index, const Profile& then)>& visit,
            const ProgressCallback& report_progress) {
  ProfileReader reader(profile.file, nullptr, profile.heap);
  reader.skip_censuses();
  const Profile& then = reader.profile();
  for (size_t index = 0; index < collections.size(); ++index) {
    if (then.stopped_after != collections[index]) reader.read(collections[index], report_progress);
    require_same_run(profile, then,
                     then.stopped_after && then.accountants.size() <= profile.accountants.size() &&
                         then.type_table.size() <= profile.type_table.size());
    visit(index, then);
  }
}

void replay(const Profile& profile, ProfileObserver& observer) {
  require_same_run(
      profile, load_profile(profile.file, {}, &observer, {}, profile.heap, Censuses::kNotNeeded),
      true);
}

}  // namespace heapbuddy
