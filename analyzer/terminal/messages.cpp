#include "analyzer/terminal/messages.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/base/text.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

void write_error_stream(std::string_view text) { write_all(STDERR_FILENO, bytes_of(text)); }

}  // namespace

void warn(std::string_view text) { write_error_stream("heap-buddy: " + printable(text) + "\n"); }

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), next_draw_(std::chrono::steady_clock::now() + 300ms) {}

ProgressBar::~ProgressBar() {
  if (drawn_) write_error_stream("\r\033[K");
}

ProgressCallback ProgressBar::callback() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [this](double fraction) { update(fraction); };
}

void ProgressBar::update(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;
  drawn_ = true;
  constexpr size_t kCells = 30;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<size_t>(fraction * kCells), '#');
  write_error_stream(fmt::format("\r{} [{:<{}}] {:3.0f}%", label_, filled, kCells, fraction * 100));
}

}  // namespace heapbuddy
