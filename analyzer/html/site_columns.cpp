#include "analyzer/html/site_columns.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <utility>

#include "analyzer/html/own_assemblies.h"
#include "analyzer/html/site_history.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

constexpr size_t kBytesPerChange = 15;
constexpr double kMinCommonShare = 0.005;

// A list for JSON that adds its rough size to a shared count.
class SizedList {
 public:
  explicit SizedList(size_t& bytes) : bytes_(bytes) {}

  // Returns the item's place.
  uint32_t add(Value item) {
    const std::string* text = item.get_if<std::string>();
    bytes_ += text != nullptr ? text->size() + 4 : std::to_string(item.count()).size() + 2;
    items_.push_back(std::move(item));
    return items_.size() - 1;
  }
  size_t size() const { return items_.size(); }
  Value take() { return std::move(items_); }

 private:
  size_t& bytes_;
  Value::List items_;
};

// Copies definitions out of the log's Symbols as they are asked for, and numbers them anew.
class UsedSymbols {
 public:
  UsedSymbols(const Symbols& symbols, const OwnCode& own_code, size_t& bytes)
      : symbols_(symbols),
        own_code_(own_assemblies(symbols, own_code)),
        bytes_(bytes),
        type_ids_(symbols.type_count(), kNoPlace),
        method_ids_(symbols.method_count(), kNoPlace),
        frame_ids_(symbols.frame_count(), kNoPlace),
        stack_ids_(symbols.stack_count(), kNoPlace) {
    std::iota(stack_ids_.begin(), stack_ids_.begin() + kFirstStack, kEmptyStack);
    for (uint32_t root = kEmptyStack; root < kFirstStack; ++root) add_stack(root, 0);
  }

  uint32_t add_type(const std::string& name) {
    brief_types_.add(brief_type(name));
    return types_.add(readable_type(name));
  }

  uint32_t type(TypeId type) {
    if (type_ids_[type] == kNoPlace) type_ids_[type] = add_type(symbols_.type_name(type));
    return type_ids_[type];
  }

  uint32_t stack(StackId innermost) {
    std::vector<StackId> missing;
    for (StackId next = innermost; stack_ids_[next] == kNoPlace;
         next = symbols_.stack(next).caller) {
      missing.push_back(next);
    }
    for (; !missing.empty(); missing.pop_back()) {
      const auto [caller, its_frame] = symbols_.stack(missing.back());
      stack_ids_[missing.back()] = symbols_.is_wrapper(its_frame)
                                       ? stack_ids_[caller]
                                       : add_stack(stack_ids_[caller], frame(its_frame));
    }
    return stack_ids_[innermost];
  }

  void move_to(Value::Object& members) {
    members.push_back({"types", types_.take()});
    members.push_back({"brief_types", brief_types_.take()});
    members.push_back({"methods", methods_.take()});
    members.push_back({"brief_methods", brief_methods_.take()});
    members.push_back({"method_is_framework", method_is_framework_.take()});
    members.push_back({"files", files_.take()});
    members.push_back({"frame_method", frame_method_.take()});
    members.push_back({"frame_file", frame_file_.take()});
    members.push_back({"frame_line", frame_line_.take()});
    members.push_back({"stack_caller", stack_caller_.take()});
    members.push_back({"stack_frame", stack_frame_.take()});
  }

 private:
  uint32_t add_stack(uint32_t caller, uint32_t frame) {
    stack_caller_.add(caller);
    return stack_frame_.add(frame);
  }

  uint32_t frame(FrameId frame) {
    if (frame_ids_[frame] == kNoPlace) {
      const FrameDefinition& definition = symbols_.frame(frame);
      frame_method_.add(method(definition.method));
      frame_file_.add(file(definition.file));
      frame_ids_[frame] = frame_line_.add(definition.line);
    }
    return frame_ids_[frame];
  }

  uint32_t method(MethodId method) {
    if (method_ids_[method] == kNoPlace) {
      const MethodDefinition& definition = symbols_.method(method);
      method_is_framework_.add(own_code_.includes(definition.assembly) ? 0 : 1);
      const std::string& name = symbols_.readable_name(method);
      method_ids_[method] = methods_.add(name);
      brief_methods_.add(definition.assembly == kNativeAssembly
                             ? name
                             : brief_method(definition.name, name.ends_with("(async)")));
    }
    return method_ids_[method];
  }

  uint32_t file(FileId file) {
    if (file >= file_ids_.size()) file_ids_.resize(file + 1, kNoPlace);
    if (file_ids_[file] == kNoPlace) file_ids_[file] = files_.add(symbols_.file_path(file));
    return file_ids_[file];
  }

  const Symbols& symbols_;
  OwnCode own_code_;
  size_t& bytes_;
  std::vector<uint32_t> type_ids_, method_ids_, frame_ids_, stack_ids_, file_ids_;
  SizedList types_{bytes_}, brief_types_{bytes_}, methods_{bytes_}, brief_methods_{bytes_},
      method_is_framework_{bytes_}, files_{bytes_};
  SizedList frame_method_{bytes_}, frame_file_{bytes_}, frame_line_{bytes_};
  SizedList stack_caller_{bytes_}, stack_frame_{bytes_};
};

class SiteColumns {
 public:
  explicit SiteColumns(size_t& bytes) : bytes_(bytes) {}

  size_t size() const { return type_.size(); }

  uint32_t add(uint32_t type, uint32_t stack, const Counters& counters) {
    type_.add(type);
    stack_.add(stack);
    allocated_objects_.add(counters.allocated_objects);
    allocated_bytes_.add(counters.allocated_bytes);
    allocated_age_.add(counters.allocated_age);
    live_objects_.add(counters.live_objects);
    return live_bytes_.add(counters.live_bytes);
  }

  void move_to(Value::Object& members) {
    members.push_back({"type", type_.take()});
    members.push_back({"stack", stack_.take()});
    members.push_back({"allocated_objects", allocated_objects_.take()});
    members.push_back({"allocated_bytes", allocated_bytes_.take()});
    members.push_back({"allocated_age", allocated_age_.take()});
    members.push_back({"live_objects", live_objects_.take()});
    members.push_back({"live_bytes", live_bytes_.take()});
  }

 private:
  size_t& bytes_;
  SizedList type_{bytes_}, stack_{bytes_}, allocated_objects_{bytes_}, allocated_bytes_{bytes_};
  SizedList allocated_age_{bytes_}, live_objects_{bytes_}, live_bytes_{bytes_};
};

// For each stack, its innermost part through which enough pruned contexts run to be worth showing.
std::vector<StackId> common_callers_of(const Symbols& symbols,
                                       std::span<const RankedContext> pruned) {
  std::vector<double> weights(symbols.stack_count());
  double total = 0;
  for (const RankedContext& one : pruned) {
    weights[symbols.context(one.context).stack] += one.importance;
    total += one.importance;
  }
  // A caller's id is always the lower.
  for (StackId stack = weights.size() - 1; stack >= kFirstStack; --stack) {
    weights[symbols.stack(stack).caller] += weights[stack];
  }
  std::vector<StackId> common_callers(weights.size(), kEmptyStack);
  for (StackId stack = kEmptyStack; stack < common_callers.size(); ++stack) {
    const bool is_common = stack < kFirstStack || weights[stack] > total * kMinCommonShare;
    common_callers[stack] = is_common ? stack : common_callers[symbols.stack(stack).caller];
  }
  return common_callers;
}

// Merges the pruned contexts by type and trunk, so that the large boxes of a flame graph keep their
// size. After `most` such sites the rest are merged by type alone, and after as many more into one.
void add_pruned(const Profile& profile, std::span<const RankedContext> pruned, size_t max,
                UsedSymbols& used, SiteColumns& sites, std::vector<uint32_t>& site_of) {
  constexpr TypeId kOtherTypes = kNoPlace;
  const std::vector<StackId> common_callers = common_callers_of(profile.symbols, pruned);
  std::map<std::pair<TypeId, StackId>, uint32_t> places;
  std::vector<Site> merged;
  for (const RankedContext& one : pruned) {
    const auto [type, stack] = profile.symbols.context(one.context);
    std::pair key(type, common_callers[stack]);
    if (merged.size() >= max && !places.contains(key)) key.second = kEmptyStack;
    if (merged.size() >= 2 * max && !places.contains(key)) key.first = kOtherTypes;
    const auto [place, is_new] = places.try_emplace(key, merged.size());
    if (is_new) merged.push_back({key.first, key.second, {}});
    merged[place->second].counters += profile.counters(one.context);
    site_of[one.context] = sites.size() + place->second;
  }
  for (const Site& site : merged) {
    sites.add(site.type == kOtherTypes ? used.add_type("(other types)") : used.type(site.type),
              used.stack(site.stack), site.counters);
  }
}

std::string describe_pruned(const Profile& profile, std::span<const RankedContext> pruned,
                            size_t all) {
  uint64_t pruned_bytes = 0;
  for (const RankedContext& one : pruned) {
    pruned_bytes += profile.counters(one.context).allocated_bytes;
  }
  return fmt::format(
      "The {} smallest of {} were pruned from this page; they allocated {} ({}%). They count in "
      "totals, but their inner frames are missing. 'heap-buddy backtraces{}' has them all.",
      format_count(pruned.size()), count_of(all, "backtrace"), format_bytes(pruned_bytes),
      format_decimal(100 * share_of(pruned_bytes, profile.usage.allocated_bytes), 1),
      profile.heap == Heap::kNative ? " --native" : "");
}

}  // namespace

PageSection site_columns_of(const Profile& profile, const std::vector<const Collection*>& detailed,
                            const OwnCode& own_code, const PageLimits& limits,
                            const ProgressCallback& report_progress) {
  const std::vector<RankedContext> ranked = ranked_contexts(profile, detailed, report_progress);
  size_t bytes = 0;
  UsedSymbols used(profile.symbols, own_code, bytes);
  SiteColumns sites(bytes);
  std::vector<uint32_t> site_of(profile.accountants.size(), kNoPlace);
  size_t kept = 0;
  for (; kept < ranked.size() && bytes < limits.site_bytes; ++kept) {
    const ContextId context = ranked[kept].context;
    const auto [type, stack] = profile.symbols.context(context);
    site_of[context] = sites.add(used.type(type), used.stack(stack), profile.counters(context));
    bytes += ranked[kept].changes * kBytesPerChange;
  }
  const std::span<const RankedContext> pruned = std::span(ranked).subspan(kept);
  add_pruned(profile, pruned, limits.types, used, sites, site_of);

  const Report start = start_report(profile);
  PageSection part = {"backtraces", {}, start.notes};
  part.members = {
      {"first_pruned", kept},
      {"is_estimated", Value(start.fields)["estimated"]},
      {"end_moment", describe_moment(profile)},
      {"has_allocations", profile.format.has_allocations},
      {"has_live", profile.format.has_live()},
      {"peaks_at_end", profile.peaks_at_end()},
      {"pruning", pruned.empty() ? "" : describe_pruned(profile, pruned, ranked.size())}};
  const size_t site_count = sites.size();
  used.move_to(part.members);
  sites.move_to(part.members);
  part.members.push_back(
      {"snapshots", live_bytes_by_site(profile, detailed, site_of, site_count, report_progress)});
  return part;
}

}  // namespace heapbuddy
