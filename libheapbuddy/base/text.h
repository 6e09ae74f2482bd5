#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Names come from the profiled program, and may hold any bytes.
namespace heapbuddy {

// Bytes that are not UTF-8, and NULs, become U+FFFD.
std::string valid_utf8(std::string_view text);

// Whether a character would steer a terminal, or reorder or break the line, instead of showing.
bool is_control(uint32_t code_point);

// Valid UTF-8 on one line, with control characters spelled out as \x1b or \u202e.
std::string printable(std::string_view text);

// A search for a piece of text that ignores case and the spaces around it. An empty one is found
// everywhere. A leading ^ ties it to the start of a name, with or without its namespace or class,
// and a trailing $ to the end.
class TextSearch {
 public:
  explicit TextSearch(std::string_view wanted);
  bool is_in(std::string_view text) const;

 private:
  std::string wanted_;
  std::string unanchored_;
  bool is_at_start_;
  bool is_at_end_;
};

}  // namespace heapbuddy
