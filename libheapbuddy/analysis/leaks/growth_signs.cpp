#include "libheapbuddy/analysis/leaks/growth_signs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Kind = ArrivalPattern::Kind;
using Sign = Finding::Sign;
using Trend = Finding::Trend;

// It takes this many members to show a pattern; fewer if they are large, or are samples.
constexpr double kMinMembers = 12;
constexpr double kMinLargeMembers = 5;
constexpr uint64_t kLargeMemberBytes = 16 << 10;

constexpr uint64_t kMinBufferBytes = 32 << 10;
// A buffer that doubles under steady growth last did so in the second half of the run, a
// Dictionary's slightly earlier.
constexpr double kEarliestLastDoubling = 0.44;

double real(uint64_t count) { return static_cast<double>(count); }

}  // namespace

GrowthSigns::GrowthSigns(const Candidate& candidate, const ContextSeries& series,
                         const RunAxis& axis, std::span<const Level> member_levels,
                         std::span<const Level> buffer_levels, uint64_t sample_bytes)
    : candidate_(candidate),
      series_(series),
      axis_(axis),
      levels_(member_levels.first(series.chosen + 1)),
      buffer_levels_(buffer_levels.first(series.chosen + 1)),
      sample_bytes_(sample_bytes) {
  const auto& bands = candidate.members.bands;
  members_ = axis.arrivals([&](size_t band) { return count_of(bands[band]); });
  member_count_ = count_of(candidate.members.sum());
  const bool are_large = real(excess(candidate.contents.sum().bytes, candidate.buffer.bytes)) >=
                         member_count_ * kLargeMemberBytes;
  min_count_ = are_large || sample_bytes != 0 ? kMinLargeMembers : kMinMembers;
  final_level_ = live_at(levels_.size() - 1);
  has_own_contexts_ = member_count_ >= 0.7 * final_level_;
}

Finding GrowthSigns::judge() const {
  const ArrivalPattern pattern = find_pattern(members_, min_count_);
  if (pattern.kind == Kind::kSteady && has_proven_gain(pattern)) {
    return finding(Trend::kGrowing, Sign::kMembers, pattern.first, pattern.end);
  }
  if (const auto lasting = lasting_members()) {
    return finding(Trend::kGrowing, Sign::kMembers, lasting->first, lasting->end);
  }
  if (has_members_on_their_way(pattern)) {
    // Births cannot tell this from a full structure whose overflow leaks, so the larger is named.
    const bool holds_most = member_count_ >= final_level_ / 2;
    return finding(holds_most ? Trend::kGrowing : Trend::kUnclear, Sign::kMembers, pattern.first,
                   kCells);
  }
  const bool has_turnover = pattern.kind != Kind::kTooFew && pattern.end + 2 >= kCells &&
                            allocated_before(1) > 1.2 * member_count_;
  if (gains_across_majors()) {
    return finding(may_rise_by_chance() ? Trend::kUnclear : Trend::kGrowing, Sign::kBacklog, 0,
                   kCells);
  }
  if (has_growing_buffer(pattern_without_buffer())) {
    return finding(Trend::kGrowing, has_turnover ? Sign::kBacklog : Sign::kBuffer, 0, kCells);
  }
  if (const std::optional<Finding> surge = late_surge(pattern)) return *surge;
  if (pattern.kind == Kind::kTooFew) return {};

  const bool is_unclear = pattern.kind == Kind::kLatelyStopped
                              ? has_proven_gain(pattern)
                              : may_hide_leak(pattern, has_turnover);
  return finding(is_unclear     ? Trend::kUnclear
                 : has_turnover ? Trend::kTurnover
                                : Trend::kStopped,
                 Sign::kMembers, pattern.first, pattern.end);
}

// Finds growth that began too late in the run to show a pattern, as when a server that was well for
// days runs out of memory in an hour. The level must be far above any that a major had seen before.
std::optional<Finding> GrowthSigns::late_surge(const ArrivalPattern& pattern) const {
  constexpr uint64_t kMinBytes = 1 << 20;
  constexpr size_t kMinRises = 3;
  if (!has_own_contexts_ || pattern.kind == Kind::kTooFew || pattern.end + 2 < kCells ||
      candidate_.contents.sum().bytes < kMinBytes) {
    return std::nullopt;
  }
  size_t start = levels_.size() - 1;
  size_t rises = 0;
  double earlier_peak = 0;
  bool is_rising = true;
  for (size_t index = start; index-- > 1;) {
    if (series_.readings[index].kind != Reading::Kind::kMajor) continue;
    const double level = live_at(index);
    const double later = live_at(start);
    is_rising &= level < later || level == final_level_;
    if (!is_rising) earlier_peak = std::max(earlier_peak, level);
    if (!is_rising || level > 0.9 * later) continue;
    start = index;
    ++rises;
  }
  if (is_rising || axis_.at_reading(start) < 0.5 ||
      final_level_ < 3 * std::max(earlier_peak, live_at(start))) {
    return std::nullopt;
  }
  Finding found{rises >= kMinRises ? Trend::kGrowing : Trend::kUnclear, Sign::kSurge};
  found.first_band = std::min(axis_.band_at(axis_.at_reading(start)), kAgeBands - 1);
  found.start_time_us = real(series_.readings[start].time_us);
  found.stop_time_us = axis_.time_us_at(1);
  return found;
}

// Whether old members date from much of the run, and nothing shows that their number is bounded.
bool GrowthSigns::may_hide_leak(const ArrivalPattern& pattern, bool has_turnover) const {
  if (has_turnover) {
    constexpr size_t kEndOfOld = kCells * 7 / 10;
    const double old = born_before(position_of_cell(kEndOfOld));
    if (old < 0.2 * member_count_) return false;
    if (find_pattern(members_, min_count_, kEndOfOld).kind == Kind::kSteady &&
        born_before(0.4) > 0.3 * old) {
      return !is_level_at_a_major(0.2, 0.6, 0.4 * old);
    }
  }
  return pattern.kind == Kind::kSteady && position_of_cell(pattern.end - pattern.first) >= 0.4 &&
         !has_early_buffer() && !is_level_at_a_major(0, 0.8, 0.2 * member_count_);
}

ArrivalPattern GrowthSigns::pattern_without_buffer() const {
  const size_t band = candidate_.buffer.age_band;
  Arrivals others = members_;
  spread(others, -1, axis_.at_band(band), axis_.at_band(band + 1));
  for (double& count : others) count = std::max(count, 0.0);
  return find_pattern(others, min_count_);
}

// Whether the contexts had far less live while the members were arriving than they have now, and
// never nearly as much before. Garbage only raises a level, so any reading can prove that.
bool GrowthSigns::has_proven_gain(const ArrivalPattern& pattern) const {
  if (!has_own_contexts_) return false;
  const double first = position_of_cell(pattern.first);
  const double last = std::lerp(first, position_of_cell(pattern.end), 0.8);
  const double gain = member_count_ - born_before(first);
  bool is_proven = false;
  for (size_t index = 1; index < levels_.size() && axis_.at_reading(index) <= last; ++index) {
    const double position = axis_.at_reading(index);
    const double rise = final_level_ - live_at(index);
    if (position >= std::lerp(first, last, 0.15)) {
      is_proven |= rise >= 0.7 * (member_count_ - born_before(position)) && rise >= 0.15 * gain;
    } else if (series_.readings[index].kind != Reading::Kind::kProgress && rise < 0.5 * gain) {
      return false;
    }
  }
  // If next to nothing has died, no reading is needed.
  return is_proven || allocated_before(1) <= 1.05 * member_count_;
}

// Finds a leak among objects that live for a while and die. What the sites made long ago has then
// survived as well as what they made later, unlike in a cache. Objects that are still in use are
// left out by ending earlier.
std::optional<ArrivalPattern> GrowthSigns::lasting_members() const {
  for (const size_t end : {kCells, kCells * 17 / 20, kCells * 7 / 10, kCells * 11 / 20}) {
    const ArrivalPattern pattern = find_pattern(members_, 2 * min_count_, end);
    if (pattern.kind != Kind::kSteady) continue;
    const double first = position_of_cell(pattern.first);
    const double last = position_of_cell(pattern.end);
    const double middle = (first + last) / 2;
    const auto survival = [&](double from, double to) {
      return (born_before(to) - born_before(from)) /
             std::max(1.0, allocated_before(to) - allocated_before(from));
    };
    const double early = survival(first, middle);
    const bool goes_on =
        end == kCells || (survival(last, 1) >= survival(middle, last) &&
                          (born_before(1) - born_before(last)) / (1 - last) >=
                              (born_before(last) - born_before(middle)) / (last - middle));
    const double died_before = allocated_before(first) - born_before(first) / std::max(early, 1e-9);
    const double beyond = std::min(1.0, last + 0.2);
    const bool has_no_gap = (born_before(beyond) - born_before(last)) * (last - first) >=
                            0.3 * (beyond - last) * (born_before(last) - born_before(first));
    // A few members of any large population happen to last.
    const bool is_notable = born_before(last) - born_before(first) >= 0.05 * member_count_;
    if (goes_on && (end == kCells || has_no_gap) && is_notable &&
        early >= 0.8 * survival(middle, last) && died_before <= 0.1 * allocated_before(last) &&
        !is_level_at_a_major(0.2, 0.6, 0.4 * (born_before(last) - born_before(first)))) {
      return pattern;
    }
  }
  return std::nullopt;
}

// Whether its newest members are missing only because objects are kept elsewhere before they join,
// as open sessions are before they reach a list of closed ones. The live count of its contexts has
// then gone on rising since the last birth, and there are no older objects elsewhere.
bool GrowthSigns::has_members_on_their_way(const ArrivalPattern& pattern) const {
  if (pattern.kind != Kind::kStopped && pattern.kind != Kind::kLatelyStopped) return false;
  const double first = position_of_cell(pattern.first);
  const double last = position_of_cell(pattern.end);
  const double made_since =
      allocated_before(1) - allocated_before(position_of_cell(pattern.end - 1));
  if (pattern.end + 2 >= kCells || member_count_ < 0.1 * final_level_ ||
      final_level_ - member_count_ > 1.2 * made_since) {
    return false;
  }
  // The older half of a cache with two generations looks alike, but its forerunners have died.
  if (allocated_before(first) - born_before(first) > 0.1 * allocated_before(last)) return false;
  const Arrivals gains = rise_over(Readings::kAll).gains;
  const double gain_elsewhere = std::accumulate(gains.begin() + pattern.end, gains.end(), 0.0) -
                                (member_count_ - born_before(last));
  const double rate = (born_before(last) - born_before(first)) / (last - first);
  return gain_elsewhere >= std::max(min_count_, 0.4 * rate * (1 - last)) &&
         find_pattern(gains, min_count_).kind == Kind::kSteady;
}

// Whether a major collection between two positions found nearly as much live as there is now.
bool GrowthSigns::is_level_at_a_major(double from, double to, double expected_gain) const {
  bool has_major = false;
  double highest = 0;
  for (size_t index = 1; index < levels_.size(); ++index) {
    const double position = axis_.at_reading(index);
    if (series_.readings[index].kind != Reading::Kind::kMajor || position < from || position > to) {
      continue;
    }
    has_major = true;
    highest = std::max(highest, live_at(index));
  }
  return has_major && has_own_contexts_ && final_level_ - highest < expected_gain / 4;
}

// How the contexts' live count rose to its final level. Garbage only raises a level, so each is
// bounded by the lowest later one.
GrowthSigns::Rise GrowthSigns::rise_over(Readings readings) const {
  Rise rise;
  double floor = final_level_;
  double later_position = 1;
  for (size_t index = levels_.size() - 1; index-- > 0;) {
    if (readings == Readings::kMajors && index != 0 &&
        series_.readings[index].kind != Reading::Kind::kMajor) {
      continue;
    }
    const double level = live_at(index);
    const double position = axis_.at_reading(index);
    rise.largest_fall = std::max(rise.largest_fall, level - floor);
    rise.longest_step = std::max(rise.longest_step, later_position - position);
    spread(rise.gains, std::max(floor - level, 0.0), position,
           std::exchange(later_position, position));
    floor = std::min(floor, level);
  }
  return rise;
}

// Finds a structure that grows although its members are replaced, such as a queue whose consumer
// falls behind. The gain must be well above the largest fall.
std::optional<ArrivalPattern> GrowthSigns::gains_across_majors() const {
  if (!has_own_contexts_) return std::nullopt;
  const auto [gains, largest_fall, longest_step] = rise_over(Readings::kMajors);
  const ArrivalPattern pattern = find_pattern(gains, 2 * kMinMembers);
  const double late_gain = std::accumulate(gains.begin() + kCells / 2, gains.end(), 0.0);
  const double noise =
      std::max(largest_fall, 2 * final_level_ / std::sqrt(std::max(member_count_, 1.0)));
  const bool is_growing = pattern.kind == Kind::kSteady &&
                          pattern.end - pattern.first >= kCells / 2 && longest_step <= 0.3 &&
                          late_gain >= std::max(2 * noise, final_level_ / 4);
  return is_growing ? std::optional(pattern) : std::nullopt;
}

// If all members are replaced between two majors, as in a batch that fills and is flushed, each
// major finds a level that is independent of the last. A few such levels may well be in rising
// order.
bool GrowthSigns::may_rise_by_chance() const {
  constexpr size_t kEnoughMajors = 10;
  size_t majors = 0;
  double previous = 0;
  for (size_t index = 1; index + 1 < levels_.size(); ++index) {
    if (series_.readings[index].kind != Reading::Kind::kMajor || axis_.at_reading(index) > 0.97) {
      continue;
    }
    ++majors;
    previous = axis_.at_reading(index);
  }
  return majors < kEnoughMajors && born_before(previous) < 0.1 * member_count_;
}

// Follows the size of the buffers that its contexts made. They must have been outgrown again and
// again, and later than the members explain.
bool GrowthSigns::has_growing_buffer(const ArrivalPattern& members) const {
  const Candidate::Buffer& buffer = candidate_.buffer;
  if (buffer.bytes < kMinBufferBytes) return false;
  struct Step {
    double position;
    double bytes;
  };
  std::vector<Step> steps = {{0, 0}};
  for (size_t index = 1; index < buffer_levels_.size(); ++index) {
    const Amount& before = buffer_levels_[index - 1].allocated;
    const Amount& after = buffer_levels_[index].allocated;
    const double size = share_of(after.bytes - before.bytes, after.objects - before.objects);
    if (size <= 1.05 * steps.back().bytes) continue;
    steps.push_back({std::min((axis_.at_reading(index - 1) + axis_.at_reading(index)) / 2,
                              axis_.at_band(buffer.age_band + 1)),
                     size});
  }
  if (steps.size() < 4 || real(buffer.bytes) < 0.8 * steps.back().bytes ||
      real(buffer.bytes) > 2 * steps.back().bytes) {
    return false;
  }
  const Step& previous = steps[steps.size() - 2];
  const bool doubles = steps.back().bytes >= 1.4 * previous.bytes &&
                       buffer_levels_.back().allocated.bytes < 4 * buffer.bytes;
  const double last = doubles ? axis_.at_band(buffer.age_band + 1) : steps.back().position;
  if (last < (doubles ? kEarliestLastDoubling : 0.8) || previous.position < 0.15) return false;
  const auto a_fifth = std::ranges::find_if(
      steps, [&](const Step& step) { return step.bytes >= steps.back().bytes / 5; });
  const auto a_half = std::ranges::find_if(
      steps, [&](const Step& step) { return step.bytes >= steps.back().bytes * 0.6; });
  if (last - a_fifth->position < 0.2 || a_half->position < 0.3) return false;
  if (members.kind == Kind::kTooFew) return true;
  // A bounded queue is full, and needs no larger buffer, once it spans as long as it does now.
  const bool reaches_end = members.end + 2 >= kCells;
  return last > 0.1 + position_of_cell(reaches_end ? members.end - members.first : members.end);
}

// Whether an array with room for all the members has not been outgrown since early in the run.
bool GrowthSigns::has_early_buffer() const {
  return real(candidate_.buffer.bytes) >= 4 * real(candidate_.members.sum().objects) &&
         axis_.at_band(candidate_.buffer.age_band + 1) < kEarliestLastDoubling;
}

// In a sampled run the unit is a sample. One small sample stands for hundreds of objects, so counts
// of objects would be mostly noise. An object larger than the interval is one sample.
double GrowthSigns::count_of(const Amount& amount) const {
  return sample_bytes_ == 0
             ? real(amount.objects)
             : std::min(real(amount.objects), real(amount.bytes) / real(sample_bytes_));
}

double GrowthSigns::born_before(double position) const {
  double count = 0;
  for (size_t cell = 0; cell < kCells; ++cell) {
    count += members_[cell] * std::clamp((position - position_of_cell(cell)) * kCells, 0.0, 1.0);
  }
  return count;
}

double GrowthSigns::allocated_before(double position) const {
  for (size_t index = 1; index < levels_.size() && position < 1; ++index) {
    const double from = axis_.at_reading(index - 1);
    const double to = axis_.at_reading(index);
    if (to <= position) continue;
    return std::lerp(count_of(levels_[index - 1].allocated), count_of(levels_[index].allocated),
                     (position - from) / (to - from));
  }
  return count_of(levels_.back().allocated);
}

Finding GrowthSigns::finding(Trend trend, Sign sign, size_t first_cell, size_t end_cell) const {
  const double first = position_of_cell(first_cell);
  const double last = position_of_cell(end_cell);
  Finding found{trend, sign};
  // A start that is no denser than the rest is part of the growth.
  const bool has_load =
      born_before(first) * (last - first) > 2 * first * (born_before(last) - born_before(first));
  if (trend >= Trend::kUnclear && has_load) found.first_band = axis_.band_at(first);
  if (trend >= Trend::kUnclear && born_before(last) < 0.9 * member_count_) {
    found.end_band = axis_.band_at(last);
  }
  found.start_time_us = axis_.time_us_at(first);
  found.stop_time_us = axis_.time_us_at(last);
  return found;
}

}  // namespace heapbuddy
