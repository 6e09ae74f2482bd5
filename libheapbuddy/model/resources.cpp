#include "libheapbuddy/model/resources.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxLibraries = 1000;
constexpr size_t kMaxLibraryNameBytes = 255;
constexpr size_t kMaxSamples = 400;
// A delegate that is kept needs only one wrapper.
constexpr uint64_t kMinRepeatedCallbacks = 12;

std::optional<FrameId> caller_of(const Symbols& symbols, StackId stack) {
  for (; stack >= kFirstStack; stack = symbols.stack(stack).caller) {
    const FrameId frame = symbols.stack(stack).frame;
    if (symbols.method(symbols.frame(frame).method).assembly != kNativeAssembly) return frame;
  }
  return std::nullopt;
}

// Besides Marshal's methods and P/Invoke, many methods of the framework get a block from Mono
// directly. Those blocks are the runtime's.
bool is_asked_for(const Symbols& symbols, StackId stack) {
  const std::optional<FrameId> frame = caller_of(symbols, stack);
  if (!frame) return false;
  const MethodDefinition& method = symbols.method(symbols.frame(*frame).method);
  return !is_framework_assembly(method.assembly) ||
         method.name.starts_with("System.Runtime.InteropServices.");
}

DynamicMethodData dynamic_method_data_of(const Symbols& symbols, StackId stack) {
  bool is_for_lines = false;
  for (const FrameId frame : symbols.frames_of(stack)) {
    const std::string& name = symbols.method_name_of(frame);
    is_for_lines |= name.ends_with("!mono_debug_add_method");
    if (!name.starts_with("System.Reflection.Emit.DynamicMethod")) continue;
    return is_for_lines                                         ? DynamicMethodData::kLines
           : name.find(":CreateDynMethod") != std::string::npos ? DynamicMethodData::kDescriptor
                                                                : DynamicMethodData::kCompiled;
  }
  return DynamicMethodData::kNone;
}

void mark_as_callbacks(ResourceUse& blocks) {
  blocks.library = Resources::kRuntime;
  blocks.dynamic_method_data = DynamicMethodData::kCallback;
}

// A dynamic method's blocks are so small that malloc's header and padding are much of their cost.
constexpr uint64_t kMallocOverheadBytes = 16;

uint64_t footprint_of(const ResourceUse& site) {
  const bool has_overhead = site.dynamic_method_data != DynamicMethodData::kNone;
  return site.resident_bytes() + (has_overhead ? site.counters.live() * kMallocOverheadBytes : 0);
}

}  // namespace

void DynamicMethodCost::count(const ResourceUse& site, bool is_added) {
  const auto add = [&](uint64_t& total, uint64_t amount) { total += is_added ? amount : -amount; };
  const ResourceCounters& counters = site.counters;
  if (site.resource == Resource::kDynamicMethod) {
    add(made_, counters.acquired);
    add(live_, counters.live());
  }
  if (site.resource == Resource::kCallback) {
    add(callbacks_made_, counters.acquired);
    add(callbacks_freed_, counters.released);
  }
  if (site.dynamic_method_data == DynamicMethodData::kNone) return;
  if (site.dynamic_method_data == DynamicMethodData::kCallback) {
    return add(callback_bytes_, footprint_of(site));
  }
  add(block_bytes_, footprint_of(site));
  if (site.dynamic_method_data == DynamicMethodData::kLines) add(line_bytes_, footprint_of(site));
  if (site.dynamic_method_data != DynamicMethodData::kDescriptor) return;
  add(descriptor_bytes_, footprint_of(site));
  add(descriptor_bytes_made_, counters.acquired_bytes + counters.acquired * kMallocOverheadBytes);
}

// The live methods account for their share of all descriptors, and the rest are those of freed
// ones. In a Mono that lacks the events to count methods, all descriptors count as needed.
uint64_t DynamicMethodCost::kept_for_profiler_bytes() const {
  const double live_share = made_ == 0 ? 1 : std::min(1.0, share_of(live_, made_));
  const auto needed = static_cast<uint64_t>(
      std::min(0x1p62, static_cast<double>(descriptor_bytes_made_) * live_share));
  const auto of_callbacks = static_cast<uint64_t>(std::min(
      0x1p62, static_cast<double>(callback_bytes_) * share_of(callbacks_freed_, callbacks_made_)));
  return line_bytes_ + excess(descriptor_bytes_, needed) + of_callbacks;
}

void Resources::add(const ResourceSite& site, const Symbols& symbols) {
  require_room("resource sites", sites.size(), kMaxResourceSites);
  if (site.target_type) require_defined("type", *site.target_type, symbols.type_count());
  sites.push_back(
      {site, kEmptyStack, site.resource == Resource::kRuntimeBlock ? kRuntime : kUnnamed});
}

void Resources::add(const SiteStack& stack, const Symbols& symbols) {
  require_defined("resource site", stack.site, sites.size());
  require_defined("stack", stack.stack, symbols.stack_count());
  ResourceUse& site = sites[stack.site];
  site.stack = stack.stack;
  count(site, false);
  if (site.resource == Resource::kRuntimeBlock) {
    site.library = kRuntime;
  } else if (stack.library.empty()) {
    site.library = is_asked_for(symbols, stack.stack) ? kMarshal : kRuntime;
  } else if (libraries.size() < kMaxLibraries) {
    const auto [entry, is_new] =
        library_ids_.try_emplace(stack.library.substr(0, kMaxLibraryNameBytes), libraries.size());
    if (is_new) libraries.push_back(entry->first);
    site.library = entry->second;
  }
  site.dynamic_method_data = is_native_memory(site.resource) && site.library == kRuntime
                                 ? dynamic_method_data_of(symbols, stack.stack)
                                 : DynamicMethodData::kNone;
  const bool is_monos =
      is_native_memory(site.resource) && (site.library == kRuntime || site.library == kMarshal);
  if (const auto frame = is_monos ? caller_of(symbols, site.stack) : std::nullopt) {
    Caller& caller = callers_[*frame];
    caller.sites.push_back(stack.site);
    if (caller.passes_callbacks) mark_as_callbacks(site);
  }
  count(site, true);
  find_callback_blocks(site, symbols);
}

// Mono compiles a wrapper for each new delegate that a line passes to a library. Its functions for
// that have no names, so its blocks for the wrappers are known by that line.
void Resources::find_callback_blocks(const ResourceUse& callbacks, const Symbols& symbols) {
  if (callbacks.resource != Resource::kCallback ||
      callbacks.counters.acquired < kMinRepeatedCallbacks) {
    return;
  }
  const std::optional<FrameId> frame = caller_of(symbols, callbacks.stack);
  if (!frame || std::exchange(callers_[*frame].passes_callbacks, true)) return;
  for (const SiteId site : callers_[*frame].sites) {
    count(sites[site], false);
    mark_as_callbacks(sites[site]);
    count(sites[site], true);
  }
}

void Resources::add(const SiteChange& change, const Symbols& symbols) {
  require_defined("resource site", change.site, sites.size());
  ResourceUse& site = sites[change.site];
  if (change.finalizer_type) {
    require_defined("type", *change.finalizer_type, symbols.type_count());
    site.finalizer_type = static_cast<TypeId>(*change.finalizer_type);
  }
  if (exit_us) {
    site.finalized_at_exit_bytes += change.added.finalized_bytes;
    return;
  }
  count(site, false);
  site.counters += change.added;
  site.peak_bytes = change.peak_bytes;
  site.untouched_bytes = change.untouched_bytes;
  count(site, true);
  find_callback_blocks(site, symbols);
}

void Resources::add(const ResourceReading& reading, const Symbols& symbols) {
  is_recorded = true;
  has_gaps |= reading.has_gaps;
  if (exit_us) return;
  now_.time_us = std::max(now_.time_us, reading.time_us);
  if (slow_finalizer) slow_finalizer->has_returned = true;
  if (reading.finalizing_type) {
    require_defined("type", *reading.finalizing_type, symbols.type_count());
    slow_finalizer = {static_cast<TypeId>(*reading.finalizing_type), reading.finalizing_since_us,
                      reading.time_us};
  }
  if (reading.stage == ResourceReading::Stage::kStart) samples.clear();
  if (reading.stage >= ResourceReading::Stage::kExit) exit_us = now_.time_us;
}

void Resources::add(const FinalizableType& type, const Symbols& symbols) {
  require_defined("type", type.type, symbols.type_count());
  require_defined("frame", type.finalizer, symbols.frame_count());
  finalizers[type.type] = type.finalizer;
}

void Resources::add(const ResidentParts& parts, uint64_t managed_bytes, uint64_t survived_bytes) {
  now_.parts = parts;
  now_.managed_bytes = managed_bytes;
  now_.survived_bytes = survived_bytes;
  now_.kept_for_profiler_bytes = dynamic_methods_.kept_for_profiler_bytes();
  // The latest sample is kept only if enough time has passed since the one before; otherwise the
  // higher of the two stays.
  if (const size_t last = samples.size() - 1;
      samples.size() > 2 && samples[last].time_us < next_kept_us_) {
    if (samples[last].parts.rss_bytes > samples[last - 1].parts.rss_bytes) {
      samples[last - 1] = samples[last];
    }
    samples.pop_back();
  } else {
    next_kept_us_ = now_.time_us + sample_gap_us_;
  }
  samples.push_back(now_);
  if (samples.size() < kMaxSamples) return;
  // Of each pair after the first sample, the higher stays.
  sample_gap_us_ = 2 * now_.time_us / kMaxSamples;
  size_t kept = 1;
  for (size_t index = 1; index + 2 < samples.size(); index += 2) {
    samples[kept++] =
        samples[samples[index + 1].parts.rss_bytes > samples[index].parts.rss_bytes ? index + 1
                                                                                    : index];
  }
  samples.erase(samples.begin() + static_cast<ptrdiff_t>(kept), samples.end() - 1);
}

bool Resources::has_estimates() const {
  return std::ranges::any_of(sites,
                             [](const ResourceUse& site) { return site.counters.samples != 0; });
}

void Resources::count(const ResourceUse& site, bool is_added) {
  dynamic_methods_.count(site, is_added);
  if (!is_native_memory(site.resource)) return;
  std::vector<uint64_t>& totals =
      site.resource == Resource::kMapping ? now_.mapping_bytes : now_.block_bytes;
  totals.resize(std::max<size_t>(totals.size(), site.library + 1));
  totals[site.library] += is_added ? footprint_of(site) : -footprint_of(site);
}

}  // namespace heapbuddy
