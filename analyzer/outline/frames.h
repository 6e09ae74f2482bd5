#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// Frames in words, one to a line.
struct FrameLines {
  std::vector<std::string> lines;
  Value::List frames;  // the frame_value()s that those name
};

// The first `max` frames of a row that has backtrace_members(), then what stands for the others.
FrameLines backtrace_lines(const Value& row, size_t max = SIZE_MAX);

// The first `max` of own_frames(), without arguments, each but the first as a caller.
FrameLines own_frame_lines(const Value::List& frames, size_t max);

// Remembers which frames a reader has seen, in order to spare them notes about others.
class ShownFrames {
 public:
  void add(const Value& frame);
  void add(const Value::List& frames);
  std::vector<std::string> relevant(std::vector<std::string> notes) const;

 private:
  std::set<std::string> assemblies_without_lines_;
};

}  // namespace heapbuddy
