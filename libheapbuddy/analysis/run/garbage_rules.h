#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "libheapbuddy/format/records.h"

// What is known about the usual kinds of garbage, as data.
namespace heapbuddy {

enum class GarbageKind : uint8_t {
  kBoxing,
  kClosure,
  kParamsArray,
  kEnumerator,
  kLinq,
  kAsync,
  kStringBuilding,
  kCollectionGrowth,
  kLargeTemporary,
  kOther,
};

const char* name_of(GarbageKind kind);

// What GarbageRule::calls is compared with where the line itself allocates.
constexpr std::string_view kNoCall = "(none)";

// A rule applies if all its conditions hold. The first four are lists for matches_any_glob(), which
// are compared with rule_text_of() a type or a method.
struct GarbageRule {
  enum class Size : uint8_t { kAny, kFewElements, kLarge };

  GarbageKind kind;
  std::string_view types = "*";
  std::string_view calls = "*";   // the method that the program's line called
  std::string_view through = {};  // if given, a method from that one inward
  std::string_view beside = {};   // if given, a method that allocates for the same line
  Size size = Size::kAny;
  const char* cause;
  const char* advice;
};

// The first that applies decides. There are at most 64.
std::span<const GarbageRule> garbage_rules();

// A type's name after its category: "struct:Cell", "enum:", "delegate:", "async:" or "class:".
// It has no type arguments.
std::string rule_text_of(const std::string& type, Category category);

// A method's name without its arguments and its own type arguments.
std::string rule_text_of(const std::string& method);

}  // namespace heapbuddy
