#include "libheapbuddy/analysis/run/churn.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/analysis/run/pause_diagnosis.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/glob.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/model/cursors.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

// An array of 16 references.
constexpr double kFewElementsBytes = 160;

bool is_large(const Counters& counters) { return counters.average_size() > kMaxSmallObjectBytes; }

// A bit for each rule.
using Rules = uint64_t;

Rules rules_where(std::string_view GarbageRule::*condition, std::string_view text) {
  Rules rules = 0;
  Rules bit = 1;
  for (const GarbageRule& rule : garbage_rules()) {
    if ((rule.*condition).empty() || matches_any_glob(rule.*condition, text)) rules |= bit;
    bit <<= 1;
  }
  return rules;
}

// Finds the line and the rule of each context. Patterns are tried once for each name.
class Classifier {
 public:
  Classifier(const Symbols& symbols, const Charging& charging)
      : symbols_(symbols),
        own_(charged_stacks(symbols, charging)),
        calls_(symbols.stack_count()),
        type_rules_(symbols.type_count()),
        method_rules_(symbols.method_count()) {
    for (StackId stack = kFirstStack; stack < own_.size(); ++stack) {
      if (own_[stack] == stack || own_[stack] < kFirstStack) continue;
      const auto [caller, frame] = symbols.stack(stack);
      const MethodRules& rules = rules_of(frame);
      calls_[stack] = {calls_[caller].frame.value_or(frame),
                       calls_[caller].through | rules.through};
      if (caller == own_[stack]) beside_[line_of(stack)] |= rules.beside;
    }
  }

  StackId own_stack(StackId stack) const { return own_[stack]; }
  std::optional<FrameId> call_of(StackId stack) const { return calls_[stack].frame; }

  // A number for the program's innermost line, or for its method where there are no lines. The
  // code that starts an iterator or an async method has none, and counts as its caller's line. Nor
  // has Roslyn's code that makes a closure, but there the method itself is what must change.
  uint64_t line_of(StackId stack, GarbageKind kind = GarbageKind::kOther) const {
    if (own_[stack] < kFirstStack) return 0;
    const auto [caller, id] = symbols_.stack(own_[stack]);
    FrameDefinition frame = symbols_.frame(id);
    if (frame.file == kNoFile && caller >= kFirstStack && kind != GarbageKind::kClosure) {
      const FrameDefinition& outer = symbols_.frame(symbols_.stack(caller).frame);
      if (outer.file != kNoFile &&
          symbols_.method(outer.method).assembly == symbols_.method(frame.method).assembly) {
        frame = outer;
      }
    }
    return frame.file == kNoFile ? uint64_t{frame.method} + 1
                                 : uint64_t{frame.file} << 32 | frame.line;
  }

  // Null if none applies.
  const GarbageRule* rule_of(const ContextDefinition& context, const Counters& counters) {
    if (own_[context.stack] < kFirstStack) return nullptr;
    const Call& call = calls_[context.stack];
    const auto beside = beside_.find(line_of(context.stack));
    Rules rules = rules_of_type(context.type) &
                  (call.frame ? rules_of(*call.frame).calls : direct_.calls) &
                  (call.through | direct_.through) &
                  (beside != beside_.end() ? beside->second : direct_.beside);
    for (; rules != 0; rules &= rules - 1) {
      const GarbageRule& rule = garbage_rules()[std::countr_zero(rules)];
      if (rule.size == GarbageRule::Size::kAny ||
          (rule.size == GarbageRule::Size::kLarge ? is_large(counters)
                                                  : counters.average_size() <= kFewElementsBytes)) {
        return &rule;
      }
    }
    return nullptr;
  }

 private:
  struct MethodRules {
    explicit MethodRules(std::string_view name)
        : calls(rules_where(&GarbageRule::calls, name)),
          through(rules_where(&GarbageRule::through, name)),
          beside(rules_where(&GarbageRule::beside, name)) {}

    Rules calls;
    Rules through;
    Rules beside;
  };

  // The frames inside the program's innermost one.
  struct Call {
    std::optional<FrameId> frame;  // the outermost
    Rules through = 0;
  };

  const MethodRules& rules_of(FrameId frame) {
    std::optional<MethodRules>& rules = method_rules_[symbols_.frame(frame).method];
    return rules ? *rules : rules.emplace(rule_text_of(symbols_.method_name_of(frame)));
  }

  Rules rules_of_type(TypeId type) {
    std::optional<Rules>& rules = type_rules_[type];
    return rules ? *rules
                 : rules.emplace(rules_where(
                       &GarbageRule::types,
                       rule_text_of(symbols_.type_name(type), symbols_.category_of(type))));
  }

  const Symbols& symbols_;
  const std::vector<StackId> own_;
  const MethodRules direct_{kNoCall};
  std::vector<Call> calls_;  // by stack
  std::vector<std::optional<Rules>> type_rules_;
  std::vector<std::optional<MethodRules>> method_rules_;
  std::unordered_map<uint64_t, Rules> beside_;  // by line
};

// By context.
std::vector<uint64_t> bytes_between(const Profile& profile, const RepeatedMark& mark) {
  std::vector<uint64_t> bytes(profile.accountants.size());
  ProfileReader reader(profile.file);
  const Profile& then = reader.profile();
  for (const size_t index : {mark.first, mark.last}) {
    reader.read_until([&] { return then.marks.size() > index; }, {});
    if (then.marks.size() <= index) refuse_replaced_log(profile);
    for (ContextId context = 0; context < bytes.size(); ++context) {
      bytes[context] = then.counters(context).allocated_bytes - bytes[context];
    }
  }
  return bytes;
}

// Small objects fill the nursery, and large ones have collections of their own.
struct Pressure {
  explicit Pressure(const Profile& profile) {
    for (CollectionCursor cursor(profile); const CollectionEntry* const one = cursor.next();) {
      add(one->reason, 1);
    }
    for (const OmittedCollections& some : profile.omitted) add(some.reason, some.count);
  }

  void add(const std::string& reason, uint64_t count) {
    if (reason == kShutdownReason || reason == kExitDumpReason) return;
    (is_forced_reason(reason) || reason == kCollectCallReason ? forced
     : reason == "LOS overflow"                               ? of_large
     : reason == "Nursery full"                               ? of_small
                                                              : of_all) += count;
  }

  uint64_t forced = 0;
  uint64_t of_small = 0;
  uint64_t of_large = 0;
  uint64_t of_all = 0;
};

// A sum, which takes its rule, type and frames from the largest of its parts.
struct Row {
  Churn churn;
  uint64_t large_bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t largest_part_bytes = 0;

  void add(const Row& other) {
    Churn sum = other.largest_part_bytes > largest_part_bytes ? other.churn : churn;
    (sum.allocated = churn.allocated) += other.churn.allocated;
    sum.bytes_between_marks = churn.bytes_between_marks + other.churn.bytes_between_marks;
    churn = sum;
    large_bytes += other.large_bytes;
    live_bytes += other.live_bytes;
    largest_part_bytes = std::max(largest_part_bytes, other.largest_part_bytes);
  }
};

// What is made once, or is kept, is no garbage. Only a log that ends with a major collection tells
// what is kept.
bool is_garbage(const Row& row, bool has_collected) {
  const uint64_t max_live_bytes = row.churn.kind == GarbageKind::kLargeTemporary
                                      ? row.churn.allocated.bytes / 2
                                      : row.churn.allocated.bytes - 1;
  return row.churn.allocated.objects > 1 && (!has_collected || row.live_bytes <= max_live_bytes);
}

}  // namespace

// The marks of a thinned history are only some of those that were made.
std::optional<RepeatedMark> find_repeated_mark(const Profile& profile,
                                               const std::optional<std::string>& name) {
  const uint64_t start_us =
      std::max(profile.window ? profile.window->time_us : 0, profile.thinned_until_us.value_or(0));
  std::map<std::string_view, RepeatedMark> by_name;
  std::optional<RepeatedMark> commonest;
  for (size_t index = 0; index < profile.marks.size(); ++index) {
    const Mark& mark = profile.marks[index];
    if (mark.time_us < start_us || (name && mark.name != *name)) continue;
    const auto [entry, is_new] = by_name.try_emplace(mark.name, RepeatedMark{mark.name, index});
    if (is_new) continue;
    entry->second.last = index;
    ++entry->second.periods;
    if (!commonest || entry->second.periods > commonest->periods) commonest = entry->second;
  }
  if (name && !commonest) {
    throw Error(fmt::format("{}: --per needs a mark that is made at least twice, and '{}' is not",
                            profile.path, *name));
  }
  return commonest;
}

ChurnSummary find_churn(const Profile& profile, Charging charging, const std::string& match,
                        const std::optional<RepeatedMark>& mark) {
  const Symbols& symbols = profile.symbols;
  charging.mine = true;
  Classifier classifier(symbols, charging);
  const SiteMatcher matcher(symbols, match);
  const std::vector<uint64_t> between =
      mark ? bytes_between(profile, *mark) : std::vector<uint64_t>();

  ChurnSummary summary;
  uint64_t large_bytes = 0;
  std::map<std::tuple<uint64_t, TypeId, const GarbageRule*>, Row> parts;
  for (ContextId id = 0; id < profile.accountants.size(); ++id) {
    const Counters counters = profile.counters(id);
    if (counters.allocated_bytes == 0) continue;
    const ContextDefinition& context = symbols.context(id);
    const uint64_t bytes = counters.allocated_bytes;
    summary.allocated_bytes += bytes;
    summary.bytes_between_marks += mark ? between[id] : 0;
    large_bytes += is_large(counters) ? bytes : 0;
    if (!matcher.matches(context.type, context.stack)) continue;
    const GarbageRule* const rule = classifier.rule_of(context, counters);
    const GarbageKind kind = rule != nullptr ? rule->kind : GarbageKind::kOther;
    parts[{classifier.line_of(context.stack, kind), context.type, rule}].add(
        {{kind,
          {counters.allocated_objects, bytes},
          mark ? between[id] : 0,
          0,
          rule,
          context.type,
          classifier.own_stack(context.stack),
          classifier.call_of(context.stack)},
         is_large(counters) ? bytes : 0,
         counters.live_bytes,
         bytes});
  }

  std::map<std::pair<uint64_t, GarbageKind>, Row> rows;
  for (auto& [key, part] : parts) {
    part.largest_part_bytes = part.churn.allocated.bytes;
    rows[{std::get<0>(key), part.churn.kind}].add(part);
  }

  const Pressure pressure(profile);
  summary.caused_collections = pressure.of_small + pressure.of_large + pressure.of_all;
  summary.forced_collections = pressure.forced;
  const bool has_collected = !profile.collections.empty() &&
                             profile.collections.back().leaves_no_garbage() &&
                             (profile.stopped_after ? !profile.live_includes_garbage()
                                                    : profile.state == LogState::kComplete);
  // A line's row of kOther comes after its others.
  for (auto& [key, row] : rows) {
    Churn& churn = row.churn;
    if (churn.kind != GarbageKind::kOther && !is_garbage(row, has_collected)) {
      churn.kind = GarbageKind::kOther;
      churn.rule = nullptr;
      rows[{key.first, GarbageKind::kOther}].add(row);
      continue;
    }
    const auto part_of = [](uint64_t collections, uint64_t bytes, uint64_t all_bytes) {
      return static_cast<double>(collections) * share_of(bytes, all_bytes);
    };
    churn.collections = part_of(pressure.of_small, churn.allocated.bytes - row.large_bytes,
                                summary.allocated_bytes - large_bytes) +
                        part_of(pressure.of_large, row.large_bytes, large_bytes) +
                        part_of(pressure.of_all, churn.allocated.bytes, summary.allocated_bytes);
    summary.rows.push_back(churn);
  }
  std::ranges::stable_sort(summary.rows, std::greater(),
                           [](const Churn& churn) { return churn.allocated.bytes; });
  return summary;
}

}  // namespace heapbuddy
