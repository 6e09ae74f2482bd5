#include "libheapbuddy/report/run_fields.h"

#include "libheapbuddy/model/caveats.h"

namespace heapbuddy {

Report start_report(const Profile& profile) {
  Report report;
  report.fields = {{"complete", profile.state == LogState::kComplete},
                   {"estimated", profile.heap == Heap::kNative ? profile.resources.has_estimates()
                                                               : profile.is_sampled()}};
  if (profile.window) {
    report.fields.push_back({"from_ms", milliseconds_of_us(profile.window->time_us)});
  }
  if (profile.window || profile.stopped_at) {
    report.fields.push_back({"to_ms", milliseconds_of_us(profile.time_us)});
  }
  report.notes = caveats_of(profile);
  return report;
}

Value kind_value(const Profile& profile, const Collection& collection) {
  return profile.format.has_kinds ? name_of(collection.kind) : Value();
}

Value if_allocations(const Profile& profile, Value value) {
  return profile.format.has_allocations ? std::move(value) : Value();
}

Value if_live(const Profile& profile, Value value) {
  return profile.format.has_live() ? std::move(value) : Value();
}

Value::Object moment_members(const Profile& profile) {
  const Value::Member garbage = {"includes_garbage", profile.live_includes_garbage()};
  if (profile.collections.empty()) return {{"gc", {}}, {"after_major", false}, garbage};
  const Collection& latest = profile.collections.back();
  const bool is_major = latest.kind == CollectionKind::kMajor;
  return {{"gc", latest.number},
          {"after_major", profile.format.has_kinds ? Value(is_major) : Value()},
          garbage};
}

}  // namespace heapbuddy
