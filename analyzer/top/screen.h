#pragma once

#include <signal.h>
#include <termios.h>

#include <chrono>
#include <string>
#include <vector>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

enum class Emphasis { kNone, kStrong, kFaint, kInverse };

struct Span {
  std::string text;
  Emphasis emphasis = Emphasis::kNone;
};

using ScreenLine = std::vector<Span>;

// The leading spans that fit whole, made printable. A span is never cut, as part of a number would
// read as another number.
ScreenLine fitted_line(const ScreenLine& line, size_t columns);

struct ScreenSize {
  size_t columns = 80;
  size_t rows = 24;
};

// The whole terminal, for as long as this lives. It is given back as it was however that ends: by
// return, by exception, by a signal to quit, and for the time of a Ctrl-Z.
class Screen {
 public:
  struct Input {
    std::string keys;
    bool closed = false;  // the terminal has gone
  };

  // Whether standard input and output are a terminal that can move its cursor.
  static bool is_available();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  ScreenSize size() const;

  // Nothing in `lines` can steer the terminal. What does not fit is left out.
  void draw(const std::vector<ScreenLine>& lines) const;

  // Returns early for a key, or when the screen must be drawn again.
  Input wait(std::chrono::nanoseconds timeout);

 private:
  void take_terminal();
  void give_terminal_back() const;
  void handle_signal();

  termios saved_mode_{};
  sigset_t saved_mask_{};
  File signals_;
};

}  // namespace heapbuddy
