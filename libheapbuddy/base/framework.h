#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace heapbuddy {

// Whether an assembly, by its name, belongs to the runtime, an engine or the profiler rather than
// to the program. Native code counts as that, so the program's own frame is always a line of C#.
inline bool is_framework_assembly(std::string_view name) {
  constexpr auto kFamilies = std::to_array<std::string_view>(
      {"(native)", "mscorlib", "netstandard", "System", "Mono", "Microsoft", "I18N", "WindowsBase",
       "Unity", "UnityEngine", "UnityEditor", "Godot", "GodotSharp", "GodotSharpEditor",
       "GodotTools", "HeapBuddy"});
  return std::find(kFamilies.begin(), kFamilies.end(), name.substr(0, name.find('.'))) !=
         kFamilies.end();
}

}  // namespace heapbuddy
