#include "analyzer/top/follower.h"

#include <sys/stat.h>

#include <utility>

#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/report/heap/holder_series.h"
#include "libheapbuddy/report/leaks/causes.h"
#include "libheapbuddy/report/run/memory.h"

namespace heapbuddy {
namespace {

constexpr size_t kHolders = 3;
using namespace std::chrono_literals;

constexpr size_t kCausesShown = 3;
// The view must not stall, so a larger dump is left to `leaks`.
constexpr uint64_t kMaxDumpBytes = 64 << 20;
// The next diagnosis waits this many times as long as the last one took.
constexpr int kRestPerDiagnosis = 20;

uint64_t microseconds_of(std::chrono::nanoseconds time) { return time < 0ns ? 0 : time / 1us; }

std::chrono::nanoseconds time_since_written(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return 0ns;
  return std::chrono::system_clock::now().time_since_epoch() -
         std::chrono::seconds(status.st_mtim.tv_sec) -
         std::chrono::nanoseconds(status.st_mtim.tv_nsec);
}

}  // namespace

Follower::Follower(const std::string& path, std::chrono::nanoseconds window, Charging charging)
    : charging_(std::move(charging)), window_us_(microseconds_of(window)) {
  ProgressBar bar("Reading");
  start_reading(path, bar.callback());
  advanced_at_ = Clock::now() - time_since_written(path);
  catch_up();
}

void Follower::start_reading(const InputFile& file, const ProgressCallback& report_progress) {
  activity_.emplace(window_us_);
  history_ = {};
  reader_.emplace(file, static_cast<ProfileObserver*>(this));
  reader_->read(std::nullopt, report_progress);
}

void Follower::catch_up() {
  // The next run may be writing to the same file.
  if (is_running()) {
    const uint64_t time_before_us = reader_->profile().time_us;
    if (reader_->is_superseded()) {
      start_reading(reader_->profile().path, {});
    } else {
      reader_->read();
    }
    if (reader_->profile().time_us != time_before_us) {
      advanced_at_ = Clock::now();
    } else if (is_running()) {
      activity_->note_silence_until(time_before_us + microseconds_of(Clock::now() - advanced_at_));
    }
  }
  diagnose_if_due();
}

void Follower::diagnose_if_due() {
  const Profile& profile = reader_->profile();
  const Clock::time_point start = Clock::now();
  if (!profile.format.has_contexts ||
      (is_running() && (diagnosed_time_us_ == profile.time_us || start < next_diagnosis_))) {
    return;
  }
  try {
    diagnosis_ = diagnosis_members(
        profile,
        diagnose(profile, history_, {.charging = charging_, .max_dump_bytes = kMaxDumpBytes}),
        charging_, kCausesShown);
  } catch (const Error&) {
    // The log can be moved or replaced while it is followed. The last diagnosis then stays.
    if (!diagnosed_time_us_) throw;
  }
  diagnosed_time_us_ = profile.time_us;
  next_diagnosis_ = Clock::now() + kRestPerDiagnosis * (Clock::now() - start);
}

Report Follower::report(const ActivityQuery& query) const {
  Report report = activity_report(reader_->profile(), *activity_, query);
  report.fields.push_back({"memory_parts", memory_rows(reader_->profile())});
  report.fields.push_back({"holders", largest_holders(reader_->profile(), kHolders)});
  append(report.fields, diagnosis_);
  return report;
}

void Follower::on_change(const Profile& profile, const ContextChange& change) {
  activity_->on_change(profile, change);
  history_.on_change(profile, change);
}

void Follower::on_survivors(const Profile& profile, const Survivors& survivors) {
  history_.on_survivors(profile, survivors);
}

void Follower::on_collection(const Profile& profile, const Collection& collection) {
  activity_->on_collection(profile, collection);
  history_.on_collection(profile, collection);
}

void Follower::on_site_change(const Profile& profile, const SiteChange& change) {
  history_.on_site_change(profile, change);
}

void Follower::on_resource_reading(const Profile& profile, const ResourceReading& reading) {
  history_.on_resource_reading(profile, reading);
}

void Follower::on_progress(const Profile& profile, const Progress& progress) {
  activity_->on_progress(profile, progress);
}

}  // namespace heapbuddy
