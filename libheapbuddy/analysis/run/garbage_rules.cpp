#include "libheapbuddy/analysis/run/garbage_rules.h"

#include <array>

#include "libheapbuddy/base/glob.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

using enum GarbageKind;
using enum GarbageRule::Size;

constexpr std::string_view kValues = "struct:* enum:*";
constexpr std::string_view kEnumerators = "*Enumerator *EnumeratorSimple";
constexpr std::string_view kText =
    "class:System.String class:System.Char[] class:System.String[] class:System.Text.StringBuilder";
constexpr std::string_view kFormatting =
    "string:Concat* string:Format* System.Text.StringBuilder:AppendFormat* System.Console:Write* "
    "System.IO.TextWriter*:Write*";

constexpr const char* kEquatableCause =
    "a struct without IEquatable<T> and its own GetHashCode is boxed for each comparison";
constexpr const char* kEquatableAdvice =
    "Implement IEquatable<T> and override GetHashCode in the struct, or give the collection an "
    "IEqualityComparer<T>.";
constexpr const char* kLoopAdvice =
    "Write it as a loop over the collection, and put any results in a list that is used again.";
constexpr const char* kAsyncAdvice =
    "Where the result is often ready, return a kept Task or a ValueTask from a method that is not "
    "async. Otherwise do more work for each await.";
constexpr const char* kReuseBuilder =
    "Append the parts to one StringBuilder that is kept and cleared, and make the string only "
    "when the text has changed.";

constexpr const char* kEnumeratorCause = "each foreach over this collection makes an enumerator";
constexpr const char* kIndexAdvice =
    "Loop by index, or use an array or a generic collection declared by its own type.";

constexpr auto kRules = std::to_array<GarbageRule>({
    {.kind = kBoxing,
     .types = kValues,
     .through = "System.Tuple`*",
     .cause = "a Tuple boxes its items to hash and compare them",
     .advice = "Use a ValueTuple, or a struct that implements IEquatable<T>."},
    {.kind = kBoxing,
     .types = "struct:* enum:* class:System.Object[]",
     .calls = "System.Collections.* System.Array:* System.Linq.* System.ValueType:*",
     .through = "System.Collections.Generic.ObjectEqualityComparer* System.ValueType:*",
     .cause = kEquatableCause,
     .advice = kEquatableAdvice},
    {.kind = kBoxing,
     .types = kValues,
     .calls = "System.Collections.* System.Array:* System.Linq.*",
     .through = "System.Collections.Generic.ObjectComparer*",
     .cause = "a struct without IComparable<T> is boxed for each comparison",
     .advice = "Implement IComparable<T> in the struct, or pass an IComparer<T>."},

    {.kind = kLinq,
     .types = "class:System.Linq.*Iterator* class:System.Linq.*Enumerable*",
     .calls = kNoCall,
     .cause = "a query makes an iterator for each operator",
     .advice = kLoopAdvice},
    {.kind = kLinq,
     .calls = "System.Linq.Enumerable* System.Linq.Ordered* System.Linq.Grouped* "
              "System.Linq.Lookup* System.Linq.Grouping* System.Linq.*Partition*",
     .cause = "a query makes iterators and buffers each time that it runs",
     .advice = kLoopAdvice},

    {.kind = kAsync,
     .calls = "System.Runtime.CompilerServices.Async* System.Runtime.CompilerServices.*Await*",
     .cause = "each call of an async method makes a task, and an await that waits saves its state",
     .advice = kAsyncAdvice},
    {.kind = kAsync,
     .types = "async:*",
     .cause = "each call of an async method makes an object for its state",
     .advice = kAsyncAdvice},
    {.kind = kAsync,
     .types = "class:System.Threading.Tasks.Task "
              "class:System.Threading.Tasks.Task.* class:System.Threading.Tasks.TaskCompletion* "
              "class:System.Threading.Tasks.Continuation*",
     .calls = "(none) System.Threading.Tasks.Task*",
     .cause = "a task is made for each piece of work",
     .advice = "Give each task a batch of work, and keep the completed tasks of common results."},

    {.kind = kEnumerator,
     .types = "class:System.Collections.*>c__Iterator* class:System.Collections.*>d__*",
     .cause = kEnumeratorCause,
     .advice = kIndexAdvice},
    {.kind = kEnumerator,
     .types = "class:*>c__Iterator* class:*>d__*",
     .calls = kNoCall,
     .cause = "each call of a method with 'yield' makes an iterator",
     .advice = "Fill a list that the caller keeps, loop by index, or return a struct enumerator."},
    {.kind = kEnumerator,
     .types = "struct:*Enumerator",
     .cause = "foreach over an interface boxes the collection's enumerator",
     .advice = "Declare the collection by its own type, such as List<T>, or loop by index."},
    {.kind = kEnumerator,
     .types = kEnumerators,
     .calls = "(none) *GetEnumerator",
     .cause = kEnumeratorCause,
     .advice = kIndexAdvice},
    {.kind = kEnumerator,
     .calls = "System.Collections.Generic.Sorted*:GetEnumerator",
     .cause = "each foreach over a sorted collection makes a stack for its walk",
     .advice = "Keep the items in a sorted List<T> or a SortedList<K,V>, and loop by index."},

    {.kind = kBoxing,
     .types = "struct:*",
     .calls = "System.Collections.Generic.Dictionary* System.Collections.Generic.HashSet* "
              "System.Collections.Concurrent.ConcurrentDictionary*",
     .through = "*:FindEntry *:TryInsert *:Remove *:Contains *:AddIfNotPresent *:TryGetValue "
                "*:TryAdd *:GetOrAdd",
     .cause = kEquatableCause,
     .advice = kEquatableAdvice},
    {.kind = kBoxing,
     .types = kValues,
     .through = "System.Enum:ToString System.Enum:GetName",
     .cause = "an enumeration's value is boxed to find its name",
     .advice = "Look the name up in an array of strings."},
    {.kind = kBoxing,
     .types = kValues,
     .calls = kNoCall,
     .beside = kFormatting,
     .cause = "a value is boxed to be put into a string",
     .advice = "Append the parts to a kept StringBuilder, and look up the text of enumerations and "
               "of common numbers in an array."},
    {.kind = kBoxing,
     .types = kValues,
     .calls = kNoCall,
     .beside = "System.Collections.ArrayList:* System.Collections.Hashtable:* "
               "System.Collections.Queue:* System.Collections.Stack:*",
     .cause = "a value is boxed to go into a collection of objects",
     .advice = "Use a generic collection, such as List<T> or Dictionary<K,V>."},
    {.kind = kBoxing,
     .types = kValues,
     .calls = "(none) System.Nullable*:Box",
     .cause = "a value is converted to object or to an interface",
     .advice = "Make the parameter or variable generic, or of the value's own type. For a log "
               "call, test the level first."},
    {.kind = kBoxing,
     .types = kValues,
     .cause = "the method that the line calls boxes values",
     .advice = "Use a typed or generic form of that call, or keep its result."},

    {.kind = kClosure,
     .types = "*>c__AnonStorey* *>c__DisplayClass*",
     .calls = kNoCall,
     .cause = "variables that a lambda captures are put in an object as their scope begins",
     .advice = "Pass the values as arguments, or replace the lambda with a loop. If it is seldom "
               "needed, move it into a method of its own."},
    {.kind = kClosure,
     .types = "delegate:*",
     .calls = kNoCall,
     .cause = "a delegate is made for a method or for a lambda that captures",
     .advice = "Make the delegate once and keep it in a field, or use a lambda that captures "
               "nothing."},
    {.kind = kClosure,
     .calls = "System.Delegate:Combine* System.Delegate:Remove* System.MulticastDelegate:*Impl",
     .cause = "each += or -= on an event copies its list of handlers",
     .advice = "Subscribe once, or keep the handlers in a List."},

    {.kind = kParamsArray,
     .types = "class:System.Object[] class:System.String[]",
     .calls = kNoCall,
     .beside = "string:Concat string:Format* string:Join* System.IO.Path:Combine",
     .size = kFewElements,
     .cause = "the parts of a string are passed in an array",
     .advice = kReuseBuilder},
    {.kind = kParamsArray,
     .types = "class:System.Char[]",
     .calls = kNoCall,
     .beside = "string:Split* string:Trim* string:CreateTrimmed*",
     .size = kFewElements,
     .cause = "the separators are passed in a new array",
     .advice = "Keep the array in a static readonly field."},
    {.kind = kParamsArray,
     .types = "class:System.Object[]",
     .calls = kNoCall,
     .size = kFewElements,
     .cause = "a small object[] is made each time, as for a call with 'params'",
     .advice = "Add overloads for the usual numbers of arguments. For a log call, test the level "
               "first."},

    {.kind = kStringBuilding,
     .types = kText,
     .calls = "string:Concat* string:Format* string:Join* string:Insert string:Pad*",
     .cause = "each + or Format makes a new string",
     .advice = kReuseBuilder},
    {.kind = kStringBuilding,
     .types = "class:System.String",
     .calls = "System.Text.StringBuilder:*",
     .through = "System.Number:*",
     .cause = "Mono's StringBuilder makes a string of each number that it appends",
     .advice = "Keep a table of the common numbers' strings, or append the digits one by one."},
    {.kind = kStringBuilding,
     .types = kText,
     .calls = "System.Text.StringBuilder:*",
     .cause = "a StringBuilder is made, grows, or is turned into a string",
     .advice = "Keep one StringBuilder with enough capacity and clear it. Make the string only "
               "when the text has changed."},
    {.kind = kStringBuilding,
     .types = "class:System.Text.StringBuilder",
     .calls = kNoCall,
     .cause = "a StringBuilder is made each time",
     .advice = "Keep one StringBuilder with enough capacity and clear it."},
    {.kind = kStringBuilding,
     .types = kText,
     .calls = "System.Console:Write* System.IO.TextWriter*:Write*",
     .through = "string:Format*",
     .cause = "the text is formatted into a string before it is written",
     .advice = "Write the parts one by one, or write less often."},
    {.kind = kStringBuilding,
     .types = "class:System.String",
     .calls = "*:ToString System.Number:*",
     .cause = "a value is turned into a new string",
     .advice = "Keep the string until the value changes, or keep a table of the common ones."},
    {.kind = kStringBuilding,
     .types = kText,
     .calls = "string:Substring string:InternalSubString string:Split* string:Trim* "
              "string:CreateTrimmed* string:Replace* string:Remove",
     .cause = "each piece or changed copy of a string is a new string",
     .advice = "Work with positions in the original, by IndexOf and string.CompareOrdinal."},
    {.kind = kStringBuilding,
     .types = "class:System.String",
     .calls = "string:ToLower* string:ToUpper*",
     .cause = "changing the case copies the string",
     .advice = "Compare with StringComparison.OrdinalIgnoreCase, or give the collection "
               "StringComparer.OrdinalIgnoreCase."},

    {.kind = kCollectionGrowth,
     .types = "*[]",
     .calls = "System.Collections.* System.IO.MemoryStream:* System.Array:Resize*",
     .through = "*:EnsureCapacity *:SetCapacity *:IncreaseCapacity *:Resize *:GrowTable "
                "*:rehash System.Collections.Stack:Push",
     .cause = "a collection outgrows its array, and copies it into a larger one",
     .advice = "Keep one collection and clear it, or make it with the capacity that it will need."},

    {.kind = kLargeTemporary,
     .types = "*]",
     .calls = kNoCall,
     .size = kLarge,
     .cause = "a large array is made each time, and only a major collection frees it",
     .advice = "Keep one buffer and use it again, or rent it from ArrayPool<T>.Shared."},
    {.kind = kLargeTemporary,
     .types = "*] class:System.String",
     .size = kLarge,
     .cause = "the call makes a large object, and only a major collection frees it",
     .advice = "Keep its result, or work in pieces through a buffer that is used again."},
});
static_assert(kRules.size() <= 64);

// "List[]" for "List<Enumerator<int>>[]", so that no pattern matches a type's arguments. The angle
// brackets in a compiler's names are never last.
std::string without_last_arguments(std::string name) {
  const size_t end = name.find_last_not_of("[],") + 1;
  if (end == 0 || name[end - 1] != '>') return name;
  int depth = 0;
  for (size_t start = end; start-- > 0;) {
    depth += name[start] == '>' ? 1 : name[start] == '<' ? -1 : 0;
    if (depth == 0) return name.erase(start, end - start);
  }
  return name;
}

// A log from before categories were recorded still has these names.
Category category_by_name(const std::string& type) {
  if (type.ends_with(']')) return Category::kOther;
  if (matches_any_glob("System.Int16 System.Int32 System.Int64 System.UInt16 System.UInt32 "
                       "System.UInt64 System.Byte System.Char System.Boolean System.Single "
                       "System.Double System.Decimal System.DateTime System.TimeSpan System.Guid "
                       "System.Collections.Generic.*.Enumerator",
                       type)) {
    return Category::kStruct;
  }
  return matches_any_glob("System.Action System.Func System.Predicate", type) ? Category::kDelegate
                                                                              : Category::kOther;
}

}  // namespace

const char* name_of(GarbageKind kind) {
  constexpr std::array kNames = {
      "boxing", "closure",         "params_array",      "enumerator",      "linq",
      "async",  "string_building", "collection_growth", "large_temporary", "other"};
  static_assert(kNames.size() == static_cast<size_t>(kOther) + 1);
  return kNames[static_cast<size_t>(kind)];
}

std::span<const GarbageRule> garbage_rules() { return kRules; }

std::string rule_text_of(const std::string& type, Category category) {
  constexpr std::array kPrefixes = {"class:", "struct:", "enum:", "delegate:", "async:"};
  static_assert(kPrefixes.size() == static_cast<size_t>(Category::kLast) + 1);
  const std::string name = without_last_arguments(type);
  if (category == Category::kOther) category = category_by_name(name);
  return kPrefixes[static_cast<size_t>(category)] + name;
}

std::string rule_text_of(const std::string& method) {
  return without_last_arguments(without_arguments(method));
}

}  // namespace heapbuddy
