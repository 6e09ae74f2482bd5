#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/outline/frames.h"
#include "libheapbuddy/base/output.h"

namespace heapbuddy {

constexpr size_t kUnlimitedWidth = 1'000'000;

// These count terminal cells, and take text that is already printable().
size_t display_width(std::string_view text);
std::string ellipsized(std::string_view text, size_t width);  // shortened in the middle
std::string padded_left(std::string_view text, size_t width);
std::string padded_right(std::string_view text, size_t width);

// COLUMNS if it is set, else the terminal's width. A pipe or a file has no limit.
size_t width_of(const Output& output);

// Text for people. Nothing that passes through here can steer a terminal.
class Page {
 public:
  Page(Output& output, size_t width) : output_(output), width_(width) {}

  size_t width() const { return width_; }

  // The width for what must have one, such as prose or a chart.
  size_t bounded_width() const { return width_ == kUnlimitedWidth ? 80 : width_; }

  // One line, shortened in the middle if it is too long.
  void line(std::string_view text = {});

  // One line that is never shortened, because it holds figures.
  void unfitted_line(std::string_view text);

  // Prose, wrapped at spaces. `lead` starts the first line, and the others are indented to match.
  void paragraph(std::string_view text, std::string_view lead = {});

  // Whoever writes a frame adds it here, so that write_notes() knows what was shown.
  ShownFrames& frames() { return frames_; }

  // They come after the answer.
  void write_notes(const std::vector<std::string>& notes);

 private:
  Output& output_;
  size_t width_;
  ShownFrames frames_;
};

}  // namespace heapbuddy
