#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "libheapbuddy/base/progress.h"

namespace heapbuddy {

// "heap-buddy: text" on standard error, as one printable line.
void warn(std::string_view text);

// Shows on standard error, if that is a terminal, once the work has lasted long enough to need it.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Empty where no bar would show. It must not outlive the bar.
  ProgressCallback callback();

 private:
  void update(double fraction);

  std::string label_;
  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace heapbuddy
