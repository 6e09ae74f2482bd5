#include "libheapbuddy/analysis/leaks/debris.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/resource_causes.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// A kind can be the debris only of those before it.
constexpr std::array kOrder = {CauseKind::kFinalizerBlocked, CauseKind::kThreads,
                               CauseKind::kAssemblies,       CauseKind::kUndisposed,
                               CauseKind::kGcHandles,        CauseKind::kNative};

class DebrisFinder {
 public:
  DebrisFinder(const Profile& profile, const Charging& charging)
      : profile_(profile),
        symbols_(profile.symbols),
        charging_(charging),
        own_(own_stacks(symbols_, charging)) {}

  // Whether `part` is a managed structure that keeps the wrappers of `native`, and so is the true
  // cause.
  bool holds_wrappers(const Cause& part, const Cause& native) const {
    if (part.kind != CauseKind::kManaged || part.root_kind == RootKind::kFinalizerQueue ||
        (native.kind != CauseKind::kNative && native.kind != CauseKind::kUndisposed)) {
      return false;
    }
    // Without a dump, wrappers that only wait for their finalizers look held too.
    if (native.kind == CauseKind::kUndisposed && !part.dump &&
        finalized_bytes(native) > native.live_bytes) {
      return false;
    }
    return std::ranges::any_of(
        std::span(part.sites).first(std::min<size_t>(kComparedSites, part.sites.size())),
        [&](const SiteAmount& site) {
          const std::string& type = symbols_.type_name(symbols_.context(site.context).type);
          return site.amount.objects >= 5 &&
                 (type == native.type || has_method_of(symbols_, stack_of(native, symbols_), type));
        });
  }

  bool is_made_by_program(const Cause& handles) const {
    return has_method_of(symbols_, stack_of(handles, symbols_),
                         "System.Runtime.InteropServices.GCHandle");
  }

  bool follows_from(const Cause& part, const Cause& cause) const {
    const bool is_managed = part.kind == CauseKind::kManaged;
    const bool is_of_runtime =
        is_managed ? part.dump && part.root_kind == RootKind::kRuntime : is_runtimes(part);
    switch (cause.kind) {
      case CauseKind::kFinalizerBlocked: return waits_for_finalizer(part);
      case CauseKind::kThreads:
        if (part.kind == CauseKind::kGcHandles && is_made_by_program(part)) return false;
        if (is_managed && part.dump && part.root_kind != RootKind::kStatic) {
          return part.root_kind != RootKind::kFinalizerQueue && is_one_for_each(part, cause);
        }
        return shares_line(part, cause) ||
               (is_of_runtime && (!own_frame(part) || shares_method(part, cause))) ||
               (is_managed && !part.dump &&
                (shares_method(part, cause) || !own_frame(part) ||
                 part.growth_bytes * 4 < cause.growth_bytes) &&
                is_one_for_each(part, cause));
      case CauseKind::kAssemblies:
        return shares_line(part, cause) ||
               (is_of_runtime && (!own_frame(part) || shares_method(part, cause) || is_managed));
      case CauseKind::kGcHandles:
        return is_managed && (!part.dump || part.shape == Shape::kHandles) &&
               is_target(part, cause);
      case CauseKind::kUndisposed:
        return is_managed ? waits_for_finalizer(part) && shares_method(part, cause)
                          : part.kind == cause.kind &&
                                (shares_line(part, cause) ||
                                 (part.type == cause.type && shares_method(part, cause)));
      case CauseKind::kNative:
        return part.kind == cause.kind && (shares_line(part, cause) ||
                                           (part.type == cause.type && shares_method(part, cause)));
      default: return false;
    }
  }

 private:
  static constexpr size_t kComparedSites = 8;

  std::optional<FrameId> own_frame(const Cause& cause) const {
    return own_frame(stack_of(cause, symbols_));
  }

  std::optional<FrameId> own_frame(StackId whole) const {
    const StackId stack = own_[whole];
    if (stack < kFirstStack ||
        !charging_.own_code.includes(symbols_.method(innermost_method(symbols_, stack)).assembly)) {
      return std::nullopt;
    }
    return symbols_.stack(stack).frame;
  }

  // A structure's line is also the one that adds to it.
  bool shares_line(const Cause& part, const Cause& cause) const {
    const std::optional<FrameId> line = own_frame(cause);
    return line &&
           (line == own_frame(part) ||
            (part.adding_site && line == own_frame(symbols_.context(*part.adding_site).stack)));
  }

  // A lambda counts as the method that declares it.
  bool shares_method(const Cause& one, const Cause& other) const {
    if (!own_frame(one) || !own_frame(other)) return false;
    const auto method_of = [&](const Cause& cause) {
      const std::string& name = symbols_.method_name_of(*own_frame(cause));
      const std::string declaring = declaring_method(name);
      return declaring.empty() ? name.substr(0, name.rfind(" (")) : declaring;
    };
    return method_of(one) == method_of(other);
  }

  // Whether there are about as many as of the cause, or a few times that.
  static bool is_one_for_each(const Cause& part, const Cause& cause) {
    return part.objects * 2 >= cause.objects && part.objects <= cause.objects * 16;
  }

  bool is_runtimes(const Cause& cause) const {
    return !cause.resource_sites.empty() && cause.kind != CauseKind::kUndisposed &&
           ((cause.kind == CauseKind::kNative &&
             profile_.resources.sites[cause.resource_sites.front()].library ==
                 Resources::kRuntime) ||
            !own_frame(cause));
  }

  uint64_t finalized_bytes(const Cause& cause) const {
    uint64_t bytes = 0;
    for (const SiteId site : cause.resource_sites) {
      bytes += profile_.resources.sites[site].counters.finalized_bytes;
    }
    return bytes;
  }

  bool waits_for_finalizer(const Cause& part) const {
    const auto& finalizers = profile_.resources.finalizers;
    if (part.kind == CauseKind::kUndisposed) return true;
    if (part.kind != CauseKind::kManaged) {
      return std::ranges::any_of(finalizers, [&](const auto& entry) {
        return has_method_of(symbols_, stack_of(part, symbols_), symbols_.type_name(entry.first));
      });
    }
    if (part.dump) return part.root_kind == RootKind::kFinalizerQueue;
    return std::ranges::any_of(part.sites, [&](const SiteAmount& site) {
      return finalizers.contains(symbols_.context(site.context).type);
    });
  }

  bool is_target(const Cause& part, const Cause& handles) const {
    const std::optional<uint64_t> target =
        profile_.resources.sites[handles.resource_sites.front()].target_type;
    return std::ranges::any_of(part.sites, [&](const SiteAmount& site) {
      return symbols_.context(site.context).type == target &&
             site.amount.objects <= 2 * handles.objects &&
             site.amount.objects * 4 >= handles.objects;
    });
  }

  const Profile& profile_;
  const Symbols& symbols_;
  const Charging& charging_;
  const std::vector<StackId> own_;
};

void merge(Cause& into, const Cause& part) {
  into.growth_bytes += part.growth_bytes + part.later_growth_bytes;
  into.live_bytes += part.live_bytes;
  into.native_bytes += part.native_bytes;
  into.profiler_bytes += part.profiler_bytes;
  if (into.retained_bytes) *into.retained_bytes += part.live_bytes;
  if (into.kind == part.kind && into.type == part.type && into.kind != CauseKind::kUndisposed) {
    into.objects += part.objects;
    into.is_count_estimated |= part.is_count_estimated;
  }
  into.peak_bytes += into.kind == CauseKind::kUndisposed ? part.peak_bytes : 0;
  into.is_estimated |= part.is_estimated;
  into.sites.insert(into.sites.end(), part.sites.begin(), part.sites.end());
  std::ranges::stable_sort(into.sites, std::greater(),
                           [](const SiteAmount& site) { return site.amount.bytes; });
  into.resource_sites.insert(into.resource_sites.end(), part.resource_sites.begin(),
                             part.resource_sites.end());
  if (into.kind == CauseKind::kFinalizerBlocked && part.kind == CauseKind::kManaged) {
    into.objects += part.objects;
  }
  // A static that keeps what owns the resource is part of the answer.
  if (into.holders.empty() && part.root_kind == RootKind::kStatic) into.holders = part.holders;
}

// Moves into `causes[index]` all that `belongs(part)`, and returns its new index.
template <class Belongs>
size_t absorb(Diagnosis& diagnosis, size_t index, Belongs belongs) {
  std::vector<Cause>& causes = diagnosis.causes;
  for (size_t other = causes.size(); other-- > 0;) {
    if (other == index || !belongs(causes[other], causes[index])) continue;
    merge(causes[index], causes[other]);
    causes.erase(causes.begin() + static_cast<ptrdiff_t>(other));
    if (other < index) --index;
  }
  std::erase_if(diagnosis.unproven,
                [&](const Cause& part) { return belongs(part, causes[index]); });
  return index;
}

}  // namespace

void fold_debris(const Profile& profile, const Charging& charging, Diagnosis& diagnosis) {
  std::vector<Cause>& causes = diagnosis.causes;
  if (std::ranges::all_of(causes,
                          [](const Cause& cause) { return cause.kind == CauseKind::kManaged; })) {
    return;
  }
  const DebrisFinder finder(profile, charging);
  const auto rank = [](const Cause& cause) {
    return std::ranges::find(kOrder, cause.kind) - kOrder.begin();
  };
  // What the program's own handles hold is taken first, as threads also hold objects by handles.
  for (size_t index = 0; index < causes.size(); ++index) {
    if (causes[index].kind != CauseKind::kGcHandles || !finder.is_made_by_program(causes[index])) {
      continue;
    }
    index = absorb(diagnosis, index, [&](const Cause& part, const Cause& handles) {
      return finder.follows_from(part, handles);
    });
  }
  for (const CauseKind kind : kOrder) {
    // The managed holders of wrappers take their turn once a blocked finalizer has taken what waits
    // behind it.
    for (size_t index = 0; kind == CauseKind::kThreads && index < causes.size(); ++index) {
      index = absorb(diagnosis, index, [&](const Cause& native, const Cause& holder) {
        return finder.holds_wrappers(holder, native);
      });
    }
    for (size_t index = 0; index < causes.size(); ++index) {
      if (causes[index].kind != kind) continue;
      index = absorb(diagnosis, index, [&](const Cause& part, const Cause& cause) {
        return (rank(part) > rank(cause) || (part.kind == kind && rank(part) >= 2)) &&
               finder.follows_from(part, cause);
      });
    }
  }
}

}  // namespace heapbuddy
