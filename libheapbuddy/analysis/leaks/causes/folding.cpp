#include "libheapbuddy/analysis/leaks/causes/folding.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/resource_causes.h"

namespace heapbuddy {
namespace {

// A cause is compared with others by its largest sites.
constexpr size_t kComparedSites = 16;

std::span<const SiteAmount> largest_sites(const Cause& cause) {
  return std::span(cause.sites).first(std::min(kComparedSites, cause.sites.size()));
}

// Whether there are about as many as of the cause, or a few times that.
bool is_one_for_each(const Cause& part, const Cause& cause) {
  const uint64_t count = std::max(part.objects, part.items);
  return count * 2 >= cause.objects && count <= cause.objects * 16;
}

// Each relation says whether `part` is there only because of `cause`.
class Relations {
 public:
  explicit Relations(const Run& run) : run_(run), symbols_(run.symbols) {}

  bool is_held_by_programs_handles(const Cause& part, const Cause& cause) const {
    return is_made_by_program(cause) && is_held_by_handles(part, cause);
  }

  bool waits_for_blocked_finalizer(const Cause& part, const Cause& cause) const {
    return cause.kind == CauseKind::kFinalizerBlocked && waits_for_finalizer(part);
  }

  // A managed structure that keeps the wrappers of native memory is the true cause of that.
  bool is_owned_by_members(const Cause& part, const Cause& cause) const {
    if (cause.kind != CauseKind::kManaged || cause.root_kind == RootKind::kFinalizerQueue ||
        (part.kind != CauseKind::kNative && part.kind != CauseKind::kUndisposed)) {
      return false;
    }
    // Without a census, wrappers that only wait for their finalizers look held too.
    if (part.kind == CauseKind::kUndisposed && cause.holders.empty() &&
        finalized_bytes(part) > part.live_bytes) {
      return false;
    }
    const auto are_wrappers = [&](const std::string& type, uint64_t objects) {
      return objects >= kManyObjects / 2 &&
             (type == part.type || has_method_of(symbols_, stack_of(part, symbols_), type));
    };
    return are_wrappers(cause.type, cause.objects) ||
           std::ranges::any_of(largest_sites(cause), [&](const SiteAmount& site) {
             return are_wrappers(symbols_.type_name(symbols_.context(site.context).type),
                                 site.amount.objects);
           });
  }

  bool comes_with_threads(const Cause& part, const Cause& cause) const {
    if (cause.kind != CauseKind::kThreads || is_made_by_program(part)) return false;
    if (cause.shape == Shape::kPoolThreads && part.shape == Shape::kPoolThreads) return true;
    if (part.kind == CauseKind::kThreads) return shares_line(part, cause);
    if (cause.shape == Shape::kPoolThreads && part.kind == CauseKind::kDescriptors) {
      return is_one_for_each(part, cause) && shares_caller(part, cause);
    }
    if (cause.shape == Shape::kPoolThreads && !part.holders.empty() &&
        part.holders.front().starts_with("ThreadPoolGlobals.workQueue")) {
      return true;
    }
    const bool is_managed = part.kind == CauseKind::kManaged;
    if (is_managed && !part.holders.empty() && part.root_kind != RootKind::kStatic) {
      return part.root_kind != RootKind::kFinalizerQueue &&
             (is_one_for_each(part, cause) || !part.has_own_names);
    }
    return shares_line(part, cause) || is_runtimes_for(part, cause) ||
           (is_managed && part.holders.empty() && is_one_for_each(part, cause) &&
            (shares_method(part, cause) || !line_of(part) ||
             part.growth_bytes * 4 < cause.growth_bytes));
  }

  // A library that keeps an object until it is disposed may also run a thread for it. The user has
  // no other way to end that.
  bool are_threads_of_members(const Cause& part, const Cause& cause) const {
    return part.shape == Shape::kThreads && cause.kind == CauseKind::kManaged &&
           cause.has_library_holder && cause.root_kind == RootKind::kStatic &&
           (cause.has_own_names || cause.adding_site) && is_one_for_each(part, cause) &&
           is_started_by_library(part) && has_site_at_line_of(part, cause);
  }

  // Where the user's own collection keeps what owns the descriptors, that is the mistake. Otherwise
  // the objects stay because their socket is open.
  bool are_descriptors_of_members(const Cause& part, const Cause& cause) const {
    return part.kind == CauseKind::kDescriptors && cause.kind == CauseKind::kManaged &&
           cause.has_own_holder && cause.root_kind == RootKind::kStatic &&
           is_one_for_each(part, cause) && is_made_with_members(part, cause);
  }

  bool comes_with_descriptors(const Cause& part, const Cause& cause) const {
    if (cause.kind != CauseKind::kDescriptors || part.kind == CauseKind::kThreads) return false;
    if (part.kind == CauseKind::kDescriptors) return shares_line(part, cause);
    return is_one_for_each(part, cause) &&
           (shares_method(part, cause) || is_made_with_members(cause, part));
  }

  // Each AppDomain has statics, tables and threads of its own.
  bool comes_with_domains(const Cause& part, const Cause& cause) const {
    if (cause.shape != Shape::kDomains) return false;
    if (part.kind == CauseKind::kManaged && part.root_kind == RootKind::kStatic) {
      return part.root_objects * 4 >= cause.objects;
    }
    return is_runtimes(part) || (part.shape == Shape::kAssemblies && shares_caller(part, cause));
  }

  bool comes_with_code(const Cause& part, const Cause& cause) const {
    if (cause.kind != CauseKind::kAssemblies || part.kind == CauseKind::kThreads) return false;
    // Mono keeps handles for each new type, and libraries compile accessors for it.
    const bool is_for_each_assembly = cause.shape == Shape::kAssemblies && !part.has_own_names &&
                                      !is_made_by_program(part) && is_one_for_each(part, cause) &&
                                      shares_caller(part, cause);
    return is_for_each_assembly || (part.shape != Shape::kAssemblies && shares_line(part, cause)) ||
           is_runtimes_for(part, cause) ||
           (part.kind == CauseKind::kManaged && part.root_kind == RootKind::kRuntime);
  }

  bool comes_with_wrappers(const Cause& part, const Cause& cause) const {
    return cause.kind == CauseKind::kUndisposed &&
           (part.kind == CauseKind::kManaged
                ? waits_for_finalizer(part) && shares_method(part, cause)
                : is_of_same_call(part, cause));
  }

  bool is_held_by_handles(const Cause& part, const Cause& cause) const {
    if (cause.kind != CauseKind::kGcHandles) return false;
    if (part.kind == CauseKind::kGcHandles) return shares_line(part, cause);
    if (part.kind != CauseKind::kManaged) return is_runtimes(part) && shares_method(part, cause);
    const std::optional<uint64_t> target =
        run_.profile.resources.sites[cause.resource_sites.front()].target_type;
    const bool has_targets =
        (target && part.type == symbols_.type_name(static_cast<TypeId>(*target))) ||
        std::ranges::any_of(part.sites, [&](const SiteAmount& site) {
          return symbols_.context(site.context).type == target &&
                 site.amount.objects <= 2 * cause.objects &&
                 site.amount.objects * 4 >= cause.objects;
        });
    return has_targets && (part.holders.empty() || part.root_kind == RootKind::kHandle ||
                           part.root_kind == RootKind::kPinnedHandle);
  }

  // A host holds each of its scripts by a handle, and frees those as it ends.
  bool are_handles_of_members(const Cause& part, const Cause& cause) const {
    return part.doubt == Doubt::kBatch && cause.kind == CauseKind::kManaged &&
           !cause.holders.empty() && is_held_by_handles(cause, part);
  }

  bool is_of_same_call(const Cause& part, const Cause& cause) const {
    const bool is_memory = cause.kind == CauseKind::kNative || cause.kind == CauseKind::kUndisposed;
    return part.kind == cause.kind && cause.kind != CauseKind::kManaged &&
           (shares_line(part, cause) ||
            (is_memory && part.type == cause.type && shares_method(part, cause)));
  }

  // A pool's member that is in use has the same field as those that are not.
  bool is_checked_out(const Cause& part, const Cause& cause) const {
    const auto last_step = [](const Cause& one) {
      const std::string& holder = one.holders.front();
      return holder.substr(std::min(holder.rfind(" -> "), holder.size()));
    };
    return part.kind == CauseKind::kManaged && cause.kind == CauseKind::kManaged &&
           !part.holders.empty() && !cause.holders.empty() && part.type == cause.type &&
           !last_step(part).empty() && last_step(part) == last_step(cause) &&
           shares_line(part, cause);
  }

  // What a library notes as one line fills its fields ends when those are full.
  bool comes_with_filling(const Cause& part, const Cause& cause) const {
    return cause.doubt == Doubt::kFixedOwners && part.kind == CauseKind::kManaged &&
           !part.has_own_names && part.growth_bytes * 4 < cause.growth_bytes &&
           shares_line(part, cause);
  }

  // What the framework keeps for each of the user's objects: a pending receive, a weak handle.
  bool is_kept_for_members(const Cause& part, const Cause& cause) const {
    if (cause.kind == CauseKind::kManaged && part.ids.front() == cause.ids.front()) return true;
    if (cause.kind != CauseKind::kManaged || cause.holders.empty() || part.has_own_names ||
        (!cause.has_own_names && part.growth_bytes > cause.growth_bytes) ||
        is_made_by_program(part) || part.kind == CauseKind::kThreads) {
      return false;
    }
    // One method may serve a whole request, so it alone does not tie native memory to the members.
    const bool may_own_it = part.kind != CauseKind::kNative ||
                            (cause.native_bytes != 0 && !is_runtimes(part)) ||
                            has_site_at_line_of(part, cause);
    return (is_one_for_each(part, cause) || part.objects < kManyObjects || is_runtimes(part)) &&
           (shares_line(part, cause) || (may_own_it && is_made_with_members(part, cause)));
  }

 private:
  std::optional<FrameId> line_of(const Cause& cause) const {
    return run_.own_frame(stack_of(cause, symbols_));
  }

  std::optional<FrameId> line_of(ContextId context) const {
    return run_.own_frame(symbols_.context(context).stack);
  }

  // A structure's line is also the one that adds to it.
  bool shares_line(const Cause& part, const Cause& cause) const {
    const std::optional<FrameId> line = line_of(cause);
    return line &&
           (line == line_of(part) || (part.adding_site && line == line_of(*part.adding_site)));
  }

  bool shares_method(const Cause& one, const Cause& other) const {
    return line_of(one) &&
           names_of_method(symbols_, line_of(one)) == names_of_method(symbols_, line_of(other));
  }

  // Whether one of the two innermost methods of the user's is on both stacks.
  bool shares_caller(const Cause& one, const Cause& other) const {
    const auto nearest = [&](const Cause& cause) {
      std::vector<MethodId> methods;
      for (const FrameId frame : symbols_.frames_of(stack_of(cause, symbols_))) {
        const MethodId method = symbols_.frame(frame).method;
        if (methods.size() < 2 && run_.is_own(symbols_.method(method).assembly)) {
          methods.push_back(method);
        }
      }
      return methods;
    };
    const std::vector<MethodId> methods = nearest(one);
    return std::ranges::find_first_of(methods, nearest(other)) != methods.end();
  }

  bool has_site_at_line_of(const Cause& part, const Cause& cause) const {
    const std::optional<FrameId> line = line_of(part);
    return line && std::ranges::any_of(largest_sites(cause), [&](const SiteAmount& site) {
             return line_of(site.context) == line;
           });
  }

  bool is_made_with_members(const Cause& part, const Cause& cause) const {
    const std::string method = names_of_method(symbols_, line_of(part));
    return !method.empty() &&
           std::ranges::any_of(largest_sites(cause), [&](const SiteAmount& site) {
             return names_of_method(symbols_, line_of(site.context)) == method;
           });
  }

  bool is_made_by_program(const Cause& handles) const {
    return handles.kind == CauseKind::kGcHandles && handles.is_own &&
           has_method_of(symbols_, stack_of(handles, symbols_),
                         "System.Runtime.InteropServices.GCHandle") &&
           run_.is_own(caller_of("System.Runtime.InteropServices.", handles));
  }

  bool is_started_by_library(const Cause& threads) const {
    return !run_.is_own(caller_of("System.Threading.", threads));
  }

  // The assembly of the first managed method on the stack that is outside a namespace.
  std::string caller_of(std::string_view space, const Cause& cause) const {
    for (const FrameId frame : symbols_.frames_of(stack_of(cause, symbols_))) {
      const MethodDefinition& method = symbols_.method(symbols_.frame(frame).method);
      if (method.assembly != kNativeAssembly && !method.name.starts_with(space)) {
        return method.assembly;
      }
    }
    return kNativeAssembly;
  }

  bool is_runtimes(const Cause& cause) const {
    if (cause.kind == CauseKind::kManaged) {
      return !cause.holders.empty() && cause.root_kind == RootKind::kRuntime;
    }
    return !cause.resource_sites.empty() && cause.kind != CauseKind::kUndisposed &&
           ((cause.kind == CauseKind::kNative &&
             run_.profile.resources.sites[cause.resource_sites.front()].library ==
                 Resources::kRuntime) ||
            !line_of(cause));
  }

  bool is_runtimes_for(const Cause& part, const Cause& cause) const {
    return is_runtimes(part) && (!line_of(part) || shares_method(part, cause));
  }

  uint64_t finalized_bytes(const Cause& cause) const {
    uint64_t bytes = 0;
    for (const SiteId site : cause.resource_sites) {
      bytes += run_.profile.resources.sites[site].counters.finalized_bytes;
    }
    return bytes;
  }

  bool waits_for_finalizer(const Cause& part) const {
    const auto& finalizers = run_.profile.resources.finalizers;
    if (part.kind == CauseKind::kUndisposed) return true;
    if (part.kind != CauseKind::kManaged) {
      return std::ranges::any_of(finalizers, [&](const auto& entry) {
        return has_method_of(symbols_, stack_of(part, symbols_), symbols_.type_name(entry.first));
      });
    }
    if (!part.holders.empty()) return part.root_kind == RootKind::kFinalizerQueue;
    return std::ranges::any_of(part.sites, [&](const SiteAmount& site) {
      return finalizers.contains(symbols_.context(site.context).type);
    });
  }

  const Run& run_;
  const Symbols& symbols_;
};

// What the program's own handles hold is taken first, as threads also hold objects by handles.
constexpr std::array kRelations = {&Relations::is_held_by_programs_handles,
                                   &Relations::waits_for_blocked_finalizer,
                                   &Relations::comes_with_domains,
                                   &Relations::comes_with_threads,
                                   &Relations::are_threads_of_members,
                                   &Relations::is_owned_by_members,
                                   &Relations::are_descriptors_of_members,
                                   &Relations::comes_with_descriptors,
                                   &Relations::comes_with_code,
                                   &Relations::comes_with_wrappers,
                                   &Relations::is_checked_out,
                                   &Relations::comes_with_filling,
                                   &Relations::is_kept_for_members,
                                   &Relations::is_held_by_handles,
                                   &Relations::are_handles_of_members,
                                   &Relations::is_of_same_call};

// Where the pool started a thread says nothing. What each holds on its stack shows where it waits.
void name_blocked_work(const Run& run, std::span<const Cause> found, Cause& threads) {
  const auto held = std::ranges::find_if(found, [&](const Cause& one) {
    // Threads that are merely busy replace what they hold.
    const auto& survival = one.growth.survival;
    return one.kind == CauseKind::kManaged && one.root_kind == RootKind::kStack && one.grows() &&
           !(survival && survival->has_lost_many()) && is_one_for_each(one, threads) &&
           run.own_frame(stack_of(one, run.symbols));
  });
  if (held == found.end()) return;
  threads.stack = stack_of(*held, run.symbols);
  threads.is_own = held->is_own;
  threads.is_only_a_consequence = false;
  threads.ids = {id_of(threads.kind, names_of_method(run.symbols, run.own_frame(*threads.stack)))};
}

// A few threads or handles prove little by their number, but the objects that they hold may.
bool bears_out(const Cause& part, const Cause& cause) {
  const bool holds_objects =
      cause.kind == CauseKind::kThreads || cause.kind == CauseKind::kGcHandles;
  return holds_objects && cause.is_own && cause.growth.trend == Trend::kUnproven &&
         cause.doubt == Doubt::kNone && part.kind == CauseKind::kManaged &&
         part.growth.trend == Trend::kGrowing && part.objects <= 2 * cause.objects &&
         cause.objects <= 2 * part.objects;
}

void merge(Cause& into, const Cause& part) {
  into.ids.insert(into.ids.end(), part.ids.begin(), part.ids.end());
  // A static that keeps what owns the resource is part of the answer. What is loaded needs none.
  if (into.holders.empty() && into.shape != Shape::kAssemblies && into.shape != Shape::kDomains &&
      (part.root_kind == RootKind::kStatic || into.kind == CauseKind::kDescriptors)) {
    into.holders = part.holders;
  }
  if (into.kind != part.kind) {
    into.descriptors += part.kind == CauseKind::kDescriptors ? part.objects : part.descriptors;
    into.threads += part.kind == CauseKind::kThreads ? part.objects : part.threads;
  }
  // What was doubted only because it was freed at the end shares the fate of its owner.
  if (part.growth.trend != into.growth.trend && part.doubt != Doubt::kBatch) return;
  into.is_own |= part.is_own;
  into.growth_bytes += part.all_growth_bytes();
  into.live_bytes += part.live_bytes;
  into.native_bytes += part.native_bytes;
  into.profiler_bytes += part.profiler_bytes;
  // A resource is counted up to the end, and what it holds only at the last census.
  const bool lags = into.kind == CauseKind::kGcHandles && part.kind == CauseKind::kManaged &&
                    part.objects < into.objects;
  into.is_estimated |= part.is_estimated || lags;
  if (into.retained_bytes) *into.retained_bytes += part.live_bytes;
  if (into.kind == part.kind && into.type == part.type && into.kind != CauseKind::kManaged) {
    // One wrapper may own blocks from several calls.
    into.objects = into.kind == CauseKind::kUndisposed && into.stack != part.stack
                       ? std::max(into.objects, part.objects)
                       : into.objects + part.objects;
    into.is_count_estimated |= part.is_count_estimated;
  }
  if (into.kind == CauseKind::kManaged && part.kind == into.kind && part.type == into.type &&
      !part.holders.empty() && !into.holders.empty() && (part.items == 0) == (into.items == 0)) {
    into.objects += part.objects;
    into.items += part.items;
  }
  if (into.kind == CauseKind::kUndisposed) into.peak_bytes += part.peak_bytes;
  if (into.kind == CauseKind::kFinalizerBlocked && part.kind == CauseKind::kManaged) {
    into.objects += part.objects;
  }
  if (into.sizes.empty()) {
    into.sizes = part.sizes;
  } else {
    for (Reading& size : into.sizes) size.amount += amount_at(part.sizes, size.at.time_us);
  }
  if (into.kind == part.kind) {
    for (Reading& count : into.counts) count.amount += amount_at(part.counts, count.at.time_us);
  }
  add_sites(into, part.sites);
  into.resource_sites.insert(into.resource_sites.end(), part.resource_sites.begin(),
                             part.resource_sites.end());
}

}  // namespace

void fold_consequences(const Run& run, std::vector<Cause>& found) {
  std::ranges::stable_sort(found, std::greater(), [](const Cause& cause) {
    return std::pair(cause.growth.trend, cause.growth_bytes);
  });
  for (Cause& cause : found) {
    if (cause.shape == Shape::kPoolThreads) name_blocked_work(run, found, cause);
  }
  const Relations relations(run);
  std::vector<bool> is_folded(found.size());
  for (const auto relation : kRelations) {
    for (size_t cause = 0; cause < found.size() && found[cause].grows(); ++cause) {
      for (size_t part = 0; !is_folded[cause] && part < found.size() && found[part].grows();
           ++part) {
        const bool is_borne_out = bears_out(found[part], found[cause]);
        // What must end takes its consequences with it, however surely those grow.
        const bool may_fold = found[part].growth.trend <= found[cause].growth.trend ||
                              is_borne_out || found[cause].doubt == Doubt::kExpires ||
                              found[cause].doubt == Doubt::kFixedOwners;
        if (part == cause || is_folded[part] || !may_fold || found[cause].is_only_a_consequence ||
            !(relations.*relation)(found[part], found[cause])) {
          continue;
        }
        if (is_borne_out) found[cause].growth.trend = Trend::kGrowing;
        merge(found[cause], found[part]);
        is_folded[part] = true;
      }
    }
  }
  for (size_t index = found.size(); index-- > 0;) {
    if (is_folded[index] || found[index].is_only_a_consequence) {
      found.erase(found.begin() + static_cast<ptrdiff_t>(index));
    }
  }
}

}  // namespace heapbuddy
