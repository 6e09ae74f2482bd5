#include "analyzer/terminal/page.h"

#include <glib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "libheapbuddy/base/text.h"

namespace heapbuddy {
namespace {

constexpr size_t kMinWidth = 20;

size_t width_of_letter(const char* letter) {
  if (static_cast<unsigned char>(*letter) < 0x80) return 1;
  const gunichar code = g_utf8_get_char(letter);
  return g_unichar_iszerowidth(code) ? 0 : g_unichar_iswide(code) ? 2 : 1;
}

std::string spaces_to_fill(std::string_view text, size_t width) {
  return std::string(width - std::min(width, display_width(text)), ' ');
}

}  // namespace

size_t display_width(std::string_view text) {
  size_t width = 0;
  for (const char* letter = text.begin(); letter < text.end(); letter = g_utf8_next_char(letter)) {
    width += width_of_letter(letter);
  }
  return width;
}

std::string ellipsized(std::string_view text, size_t width) {
  if (text.size() <= width || display_width(text) <= width) return std::string(text);
  constexpr std::string_view kDots = "...";
  size_t room = width - std::min(width, kDots.size());
  // The tail gets more of the room, since the end of a name or a frame identifies it best.
  const size_t tail_room = room - room * 2 / 5;
  const char* head_end = text.begin();
  while (room >= tail_room + width_of_letter(head_end)) {
    room -= width_of_letter(head_end);
    head_end = g_utf8_next_char(head_end);
  }
  const char* tail = text.end();
  while (room >= width_of_letter(g_utf8_prev_char(tail))) {
    tail = g_utf8_prev_char(tail);
    room -= width_of_letter(tail);
  }
  return std::string(text.begin(), head_end)
      .append(kDots.substr(0, width))
      .append(tail, text.end());
}

std::string padded_left(std::string_view text, size_t width) {
  return spaces_to_fill(text, width).append(text);
}

std::string padded_right(std::string_view text, size_t width) {
  return std::string(text) + spaces_to_fill(text, width);
}

size_t width_of(const Output& output) {
  const char* columns = std::getenv("COLUMNS");
  size_t width = columns != nullptr ? std::strtoul(columns, nullptr, 10) : 0;
  winsize window{};
  if (width == 0 && output.is_terminal()) {
    width =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
  }
  return width == 0 ? kUnlimitedWidth : std::clamp(width, kMinWidth, kUnlimitedWidth);
}

void Page::line(std::string_view text) { unfitted_line(ellipsized(printable(text), width_)); }

void Page::unfitted_line(std::string_view text) {
  output_.write(printable(text.substr(0, text.find_last_not_of(' ') + 1)));
  output_.write("\n");
}

void Page::paragraph(std::string_view text, std::string_view lead) {
  const std::string words = printable(text);
  std::string current = printable(lead);
  const size_t indent = display_width(current);
  for (size_t start = 0; start < words.size();) {
    const size_t end = std::min(words.find(' ', start), words.size());
    const std::string_view word = std::string_view(words).substr(start, end - start);
    if (display_width(current) > indent) {
      if (display_width(current) + 1 + display_width(word) > bounded_width()) {
        line(current);
        current.assign(indent, ' ');
      } else {
        current += ' ';
      }
    }
    current += word;
    start = end + 1;
  }
  line(current);
}

void Page::write_notes(const std::vector<std::string>& notes) {
  const std::vector<std::string> relevant = frames_.relevant(notes);
  if (!relevant.empty()) line();
  for (const std::string& note : relevant) paragraph(note, "Note: ");
}

}  // namespace heapbuddy
