#include "libheapbuddy/census/framework_types.h"

#include <algorithm>
#include <array>

#include "libheapbuddy/base/framework.h"

namespace heapbuddy {
namespace {

using enum StateField::Meaning;

constexpr auto kPlumbingPrefixes = std::to_array<std::string_view>(
    {"System.Collections.", "System.Threading.", "System.Runtime.CompilerServices.",
     "System.Text.StringBuilder", "System.IO.MemoryStream"});

// Up to the first dot.
constexpr auto kLibraryFamilies = std::to_array<std::string_view>(
    {"nunit", "nunit-console", "nunit-console-runner", "nunit3-console", "nunitlite", "xunit",
     "xsp4", "fastcgi-mono-server4", "mod-mono-server4", "Newtonsoft", "log4net", "NLog", "Serilog",
     "FSharp"});

constexpr auto kStateFields = std::to_array<StateField>({
    {"System.Collections.Generic.List", "_size", kItems},
    {"System.Collections.Generic.Queue", "_size", kItems},
    {"System.Collections.Generic.Stack", "_size", kItems},
    {"System.Collections.Generic.SortedList", "_size", kItems},
    {"System.Collections.Generic.HashSet", "_count", kItems},
    {"System.Collections.Generic.Dictionary", "_count", kItems},
    {"System.Collections.Generic.Dictionary", "_freeCount", kFreeItems},
    {"System.Collections.ArrayList", "_size", kItems},
    {"System.Collections.Queue", "_size", kItems},
    {"System.Collections.Stack", "_size", kItems},
    {"System.Collections.Hashtable", "_count", kItems},
    {"System.IO.MemoryStream", "_length", kItems},

    // Task.Delay and CancelAfter wait on a Timer, and ASP.NET keeps its sessions in its cache.
    {kTimerType, "next_run", kDueMonotonic},
    {kTimerType, "period_ms", kPeriod},
    {"System.Threading.Timer.Scheduler", "current_next_run", kDueMonotonic},
    {kLeaseType, "_leaseExpireTime", kDueUtc},
    {"System.Web.Caching.CacheItem", "ExpiresAt", kDueLocal},
    {"System.Runtime.Caching.MemoryCacheEntry", "_utcAbsExp", kDueUtc},

    {"System.Net.Sockets.Socket", "is_closed", kDisposed},
    {"", "disposed", kDisposed},
    {"", "_disposed", kDisposed},
    {"", "m_disposed", kDisposed},
    {"", "isDisposed", kDisposed},
    {"", "_isDisposed", kDisposed},
    {"", "disposedValue", kDisposed},
    {"", "<Disposed>k__BackingField", kDisposed},
    {"", "<IsDisposed>k__BackingField", kDisposed},
});

}  // namespace

bool is_plumbing_type(std::string_view name) {
  return std::ranges::any_of(kPlumbingPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_framework_type(std::string_view name, std::string_view assembly) {
  return is_framework_assembly(assembly.empty() ? name : assembly);
}

bool is_well_known_library(std::string_view assembly) {
  return std::ranges::count(kLibraryFamilies, assembly.substr(0, assembly.find('.'))) != 0;
}

std::span<const StateField> state_fields() { return kStateFields; }

}  // namespace heapbuddy
