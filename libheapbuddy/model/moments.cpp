#include "libheapbuddy/model/moments.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {
namespace {

// Empty for the end of the log.
std::optional<uint64_t> collection_at(const Profile& profile, const Moment& moment) {
  if (profile.collections.empty()) {
    throw Error(profile.path + ": the log holds no collection; without --gc, reports show its end");
  }
  if (moment.kind == Moment::Kind::kPeak && profile.peaks_at_end()) return std::nullopt;
  return moment.kind == Moment::Kind::kPeak   ? profile.peak_collection()->number
         : moment.kind == Moment::Kind::kLast ? profile.collections.back().number
                                              : moment.number;
}

// `then` has been read up to that collection or, if there is none, to the end.
void require_details(const Profile& then, uint64_t number) {
  if (then.stopped_after && then.collections.back().deferred && !then.format.is_mlpd) {
    throw Error(
        fmt::format("{}: the disk was too slow to record collection {} in detail; try another",
                    then.path, number));
  }
  if (then.stopped_after) return;
  const auto& collections = then.collections;
  const auto next = std::ranges::lower_bound(collections, number, {}, &Collection::number);
  if (!then.omitted.empty() && next != collections.begin() && next != collections.end()) {
    throw Error(fmt::format("{}: max-size has thinned collection {} out of the log; try {} or {}",
                            then.path, number, (next - 1)->number, next->number));
  }
  throw Error(fmt::format("{}: there is no collection {}; the log has {} to {}", then.path, number,
                          collections.front().number, collections.back().number));
}

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

Moment parse_point(std::string_view what, std::string_view text, bool takes_last_mark) {
  const std::string word = ascii_lower(text);
  Moment moment = {Moment::Kind::kMarkOrTime};
  if (word == "peak" || word == "last" || is_number(word)) moment = parse_moment(what, text);
  moment.text = text;
  moment.takes_last_mark = takes_last_mark;
  return moment;
}

// How many marks have been read once that one has.
std::optional<size_t> mark_count_at(const Profile& whole, const Moment& moment) {
  std::optional<size_t> count;
  for (size_t index = 0; index < whole.marks.size() && !moment.text.empty(); ++index) {
    if (whole.marks[index].name == moment.text && (!count || moment.takes_last_mark)) {
      count = index + 1;
    }
  }
  return count;
}

uint64_t time_us_of(const Profile& whole, const std::string& text) {
  if (text.find_first_of("0123456789.") != 0) {
    constexpr size_t kNamesShown = 8;
    std::vector<std::string_view> names;
    for (const Mark& mark : whole.marks) {
      if (names.size() < kNamesShown && std::ranges::count(names, mark.name) == 0) {
        names.push_back(mark.name);
      }
    }
    throw Error(
        fmt::format("{}: '{}' is not a collection's number, 'peak', 'last', a time or a mark; {}",
                    whole.path, text,
                    names.empty() ? "the log has no marks"
                                  : fmt::format("its marks include {}", fmt::join(names, ", "))));
  }
  const auto time_us = static_cast<uint64_t>(parse_duration("--from or --to", text).count() / 1000);
  if (time_us <= whole.time_us) return time_us;
  throw Error(fmt::format("{}: {} is past the end of the log, at {}", whole.path, text,
                          format_milliseconds(milliseconds_of_us(whole.time_us))));
}

// Counts are logged a few times a second, so a time means the first record of them at or after it.
Profile read_to(const Profile& whole, const Moment& moment, ProfileObserver* observer,
                const ProgressCallback& report_progress, Censuses censuses) {
  ProfileReader reader(whole.file, observer, whole.heap);
  if (censuses == Censuses::kNotNeeded) reader.skip_censuses();
  const Profile& then = reader.profile();
  std::optional<std::string> description;
  if (const std::optional<size_t> marks = mark_count_at(whole, moment)) {
    reader.read_until([&] { return then.marks.size() == *marks; }, report_progress);
    description = fmt::format("mark '{}'", moment.text);
  } else if (moment.kind == Moment::Kind::kMarkOrTime) {
    const uint64_t time_us = time_us_of(whole, moment.text);
    const auto is_at = [&](const auto& records) {
      return !records.empty() && records.back().time_us >= time_us;
    };
    reader.read_until(
        [&] { return time_us == 0 || is_at(then.progress) || is_at(then.collections); },
        report_progress);
    description = format_milliseconds(milliseconds_of_us(then.time_us));
  } else {
    const std::optional<uint64_t> number = collection_at(whole, moment);
    reader.read(number, report_progress);
    if (number) require_details(then, *number);
  }
  Profile profile = std::move(reader).profile();
  profile.state = whole.state;
  if (profile.format.liveness == Liveness::kInNursery) {
    profile.format.liveness = whole.format.liveness;
  }
  profile.stopped_at = description;
  if (description && !profile.collections.empty()) {
    profile.stopped_after = profile.collections.back().number;
  }
  // A collection's reason follows it.
  for (CollectionEntry& collection : profile.collections) {
    if (const CollectionEntry* known = whole.find_collection(collection.number)) {
      collection.reason = known->reason;
    }
  }
  return profile;
}

// Another thread may allocate between a mark's collection and its record. That is little, and
// counts as live.
bool has_garbage(const Profile& profile) {
  const bool is_at_mark = profile.stopped_at && profile.stopped_at->starts_with("mark");
  return !is_at_mark && profile.usage.live_bytes != 0 && profile.live_includes_garbage();
}

}  // namespace

Moment parse_moment(std::string_view what, std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "peak") return {Moment::Kind::kPeak};
  if (word == "last") return {Moment::Kind::kLast};
  if (word.empty() || word.find_first_not_of("0123456789") != std::string::npos) {
    throw Error(fmt::format("{}: '{}' is not a collection's number, 'peak' or 'last'", what, text));
  }
  return {Moment::Kind::kNumber, parse_count(what, text)};
}

Moment parse_from(std::string_view what, std::string_view text) {
  return parse_point(what, text, false);
}

Moment parse_to(std::string_view what, std::string_view text) {
  return parse_point(what, text, true);
}

Profile load_profile(const InputFile& file, const Moment& moment, ProfileObserver* observer,
                     const ProgressCallback& report_progress, Heap heap, Censuses censuses) {
  // For an earlier moment the whole log is read first, to find which is meant and how the run
  // ended.
  const bool is_end = moment.kind == Moment::Kind::kEnd;
  ProfileReader reader(file, is_end ? observer : nullptr, heap);
  if (censuses == Censuses::kNotNeeded || !is_end) reader.skip_censuses();
  reader.read(std::nullopt, report_progress);
  if (heap == Heap::kNative && !reader.profile().resources.is_recorded) {
    throw Error(file.path() +
                ": native memory was not recorded; record with 'heap-buddy run', or add native=on");
  }
  return is_end ? std::move(reader).profile()
                : read_to(reader.profile(), moment, observer, report_progress, censuses);
}

void start_window(Profile& profile, const Profile& start) {
  const std::string moment = start.stopped_at.value_or(
      start.stopped_after ? fmt::format("collection {}", *start.stopped_after) : "the end");
  if (start.time_us > profile.time_us) {
    throw Error(fmt::format("{}: --from ({}) is later than --to", profile.path, moment));
  }
  profile.window = {moment, start.time_us, start.usage.allocated_bytes,
                    has_garbage(start) || has_garbage(profile)};
}

void subtract_start(Profile& profile, const Profile& start) {
  start_window(profile, start);
  Usage& usage = profile.usage;
  usage.live_objects = usage.live_bytes = 0;
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const Counters now = profile.counters(context);
    const Counters before = start.counters(context);
    const Counters since = {
        .allocated_objects = excess(now.allocated_objects, before.allocated_objects),
        .allocated_bytes = excess(now.allocated_bytes, before.allocated_bytes),
        .live_objects = excess(now.live_objects, before.live_objects),
        .live_bytes = excess(now.live_bytes, before.live_bytes)};
    (profile.accountants[context] = {}).apply(since, 0);
    usage.live_objects += since.live_objects;
    usage.live_bytes += since.live_bytes;
  }
  usage.allocated_objects = excess(usage.allocated_objects, start.usage.allocated_objects);
  usage.allocated_bytes = excess(usage.allocated_bytes, start.usage.allocated_bytes);
  const uint64_t first = start.collections.empty() ? 0 : start.collections.back().number + 1;
  std::erase_if(profile.collections, [&](const Collection& one) { return one.number < first; });
  std::erase_if(profile.omitted, [&](const OmittedEntry& one) { return one.first_number < first; });
  profile.totals.subtract_collections(start.totals);
  profile.window->is_subtracted = true;
  profile.window->first_collection = first;
}

}  // namespace heapbuddy
