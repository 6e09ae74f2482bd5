#include "libheapbuddy/process/runtime_support.h"

#include <algorithm>
#include <initializer_list>

#include "libheapbuddy/process/mono_functions.h"

namespace heapbuddy {
namespace {

const char* cost_of(Feature feature) {
  switch (feature) {
    case Feature::kLines: return "backtraces have no line numbers";
    case Feature::kDumps: return "there are no heap dumps or holder censuses";
    case Feature::kHandles: return "GC handles are not recorded, and a leak of them is not named";
    case Feature::kFinalizers: return "undisposed objects and a blocked finalizer are not named";
    case Feature::kAssemblies: return "loaded assemblies are not recorded";
    case Feature::kDynamicMethods: return "dynamic methods are not counted";
    case Feature::kPhases: return "collections have no phases";
    case Feature::kReasons: return "collections have no reasons";
    case Feature::kInterpreter: return "there are no backtraces under the interpreter";
    case Feature::kNativeThreads:
      return "forced collections, dumps and naming native sites each use a managed thread, whose "
             "few objects are counted too";
  }
  return "";
}

}  // namespace

const char* RuntimeSupport::why_without(Feature feature) const {
  const auto found = std::ranges::find(lost, feature, &LostFeature::feature);
  return found != lost.end() ? found->notice.c_str() : nullptr;
}

RuntimeSupport assess_runtime(const std::function<bool(const char*)>& exports, bool is_boehm) {
  const auto first_missing = [&](std::initializer_list<const char*> names) {
    const auto* const found = std::find_if_not(names.begin(), names.end(), exports);
    return found != names.end() ? *found : nullptr;
  };
  RuntimeSupport support;
  const auto check = [&](Feature feature, std::initializer_list<const char*> names) {
    if (is_boehm && (feature == Feature::kPhases || feature == Feature::kReasons)) return;
    if (const char* name = first_missing(names)) {
      support.lost.push_back(
          {feature, std::string("this Mono lacks ") + name + ", so " + cost_of(feature)});
    }
  };
#define HEAP_BUDDY_NAME(name) "mono_" #name,
#define HEAP_BUDDY_CHECK(feature, functions) check(Feature::feature, {functions(HEAP_BUDDY_NAME)});
  support.missing = first_missing({HEAP_BUDDY_REQUIRED_FUNCTIONS(HEAP_BUDDY_NAME)});
  if (support.missing == nullptr) {
    support.missing = is_boehm ? first_missing({"GC_base", "GC_is_marked"})
                               : first_missing({HEAP_BUDDY_SGEN_FUNCTIONS(HEAP_BUDDY_NAME)});
  }
  HEAP_BUDDY_FEATURES(HEAP_BUDDY_CHECK)
#undef HEAP_BUDDY_CHECK
#undef HEAP_BUDDY_NAME
  return support;
}

std::string describe_missing(const std::string& function) {
  if (function == kRuntimeMarker) {
    return "cannot find " + function +
           ": Mono is older than 5.6, or was linked into the program without -rdynamic";
  }
  return "this Mono does not export " + function +
         (is_boehm_symbol(function) ? ", which tells what is alive" : "");
}

}  // namespace heapbuddy
