#include "libheapbuddy/read/foreign_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "libheapbuddy/base/glob.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view start;
  size_t mark_offset;
  std::string_view mark;   // further in, where the start is not enough
  std::string_view names;  // patterns
  const char* what;
  const char* tools;
};

constexpr const char* kCoreTools = "gdb or lldb, or for .NET with dotnet-dump";

constexpr auto kFormats = std::to_array<ForeignFormat>({
    {"Nettrace", 0, "", "*.nettrace", "a .NET trace (.nettrace)",
     "dotnet-trace, PerfView or Visual Studio"},
    {"\x14\0\0\0!FastSerialization.1"sv, 0, "", "*.gcdump", "a .NET GC dump (.gcdump)",
     "dotnet-gcdump, PerfView or Visual Studio"},
    {"JAVA PROFILE ", 0, "", "*.hprof", "an HPROF heap dump", "VisualVM or Eclipse MAT"},
    {"\xcd\xcd\xab\xae", 0, "", "*.snap *.memsnap*", "a Unity memory snapshot",
     "Unity's Memory Profiler package"},
    {"\x7f\x45LF", 16, "\4\0"sv, "core core.* *.core", "a core dump", kCoreTools},
    {"\xcf\xfa\xed\xfe", 12, "\4\0\0\0"sv, "", "a core dump of macOS", "lldb"},
    {"MDMP", 0, "", "*.dmp *.mdmp", "a Windows memory dump (.dmp)",
     "WinDbg or Visual Studio, or for .NET with dotnet-dump"},
});

[[noreturn]] void refuse(const std::string& path, const char* how, const ForeignFormat& format) {
  throw Error(fmt::format("{}: {}{}, which heap-buddy does not read; open it with {}", path, how,
                          format.what, format.tools));
}

}  // namespace

void refuse_foreign_contents(Input& input) {
  const std::string_view start = text_of(input.peek(32));
  for (const ForeignFormat& format : kFormats) {
    if (start.starts_with(format.start) &&
        start.substr(std::min(start.size(), format.mark_offset)).starts_with(format.mark)) {
      refuse(input.path(), "", format);
    }
  }
}

void refuse_foreign_name(const std::string& path) {
  const std::string name = ascii_lower(path.substr(path.rfind('/') + 1));
  for (const ForeignFormat& format : kFormats) {
    if (matches_any_glob(format.names, name)) refuse(path, "by its name, ", format);
  }
}

}  // namespace heapbuddy
