#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// What the module can do on a given Mono, judged by the names that it exports.
namespace heapbuddy {

// Every Mono since 5.6 exports this, and nothing else does.
constexpr const char* kRuntimeMarker = "mono_profiler_create";

// Such a name also counts if it is only in the file's full symbol table.
inline bool is_boehm_symbol(std::string_view name) { return name.starts_with("GC_"); }

// What a fork of Mono may lack while the rest is still recorded.
enum class Feature {
  kLines,
  kDumps,
  kHandles,
  kFinalizers,
  kAssemblies,
  kDynamicMethods,
  kPhases,
  kReasons,
  kInterpreter,
  kNativeThreads,
};

struct LostFeature {
  Feature feature;
  std::string notice;  // names the function, and what its absence costs
};

struct RuntimeSupport {
  const char* missing = nullptr;  // a function without which nothing is recorded
  std::vector<LostFeature> lost;

  // Null if the runtime has it.
  const char* why_without(Feature feature) const;
};

// Boehm has neither phases nor reasons, so those are never among what it has lost.
RuntimeSupport assess_runtime(const std::function<bool(const char*)>& exports, bool is_boehm);

// Why nothing is recorded, given RuntimeSupport::missing.
std::string describe_missing(const std::string& function);

}  // namespace heapbuddy
