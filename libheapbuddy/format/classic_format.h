#pragma once

#include <cstdint>
#include <string_view>

// What the files of the classic heap-buddy have in common. docs/classic-files.md has the layouts.
namespace heapbuddy::classic {

constexpr uint32_t kNewestVersion = 6;
constexpr size_t kHeaderBytes = 60;
constexpr uint64_t kMicrosecondsPerSecond = 1'000'000;

enum class Tag : uint8_t {
  kType = 0x01,
  kMethod = 0x02,
  kContext = 0x03,
  kCollection = 0x04,
  kResize = 0x05,
  kEnd = 0xff,
};

// The number of the collection that shutdown adds. Nothing is marked before it.
constexpr int32_t kFinalCollection = -1;

// Follows the identity. Each figure is -1 until it is first refreshed.
struct Totals {
  int32_t gcs = -1;
  int32_t types = -1;
  int32_t methods = -1;
  int32_t contexts = -1;
  int32_t resizes = -1;
  int64_t allocated_bytes = -1;
  int32_t allocated_objects = -1;

  static void fields(auto& self, auto&& visit) {
    visit(self.gcs);
    visit(self.types);
    visit(self.methods);
    visit(self.contexts);
    visit(self.resizes);
    visit(self.allocated_bytes);
    visit(self.allocated_objects);
  }
};

// The format cannot mark a backtrace as partial, so ours end in one of these made-up methods.
constexpr std::string_view kTruncatedMethod = "heap-buddy:FramesPastTheDepthLimit ()";
constexpr std::string_view kOverflowMethod = "heap-buddy:BacktracesPastTheContextLimit ()";

}  // namespace heapbuddy::classic
