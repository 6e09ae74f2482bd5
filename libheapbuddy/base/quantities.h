#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

// Sizes, times and counts as people type and read them. k, M and G are powers of 1024 throughout.
namespace heapbuddy {

// Each throws an Error that starts with `what` (an option's name) and names the cause.
uint64_t parse_size(std::string_view what, std::string_view text);
std::chrono::nanoseconds parse_duration(std::string_view what, std::string_view text);
uint64_t parse_count(std::string_view what, std::string_view text, uint64_t min = 0,
                     uint64_t max = UINT64_MAX);
double parse_percent(std::string_view what, std::string_view text);  // up to 100
double parse_any_percent(std::string_view what, std::string_view text);

std::string format_count(uint64_t count);                     // 48,211
std::string format_bytes(uint64_t bytes);                     // 96 B, 4.0 kB, 375 kB, 17.6 MB
std::string format_decimal(double value, int places);         // halves round away from zero
std::string format_milliseconds(double milliseconds);         // 0.42 ms, 1.50 s, 2.5 min
std::string count_of(uint64_t count, std::string_view noun);  // 1 type, 2 types

constexpr double milliseconds_of_us(uint64_t microseconds) {
  return static_cast<double>(microseconds) / 1e3;
}
constexpr double milliseconds_of_ns(uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e6;
}

// From 0 to 1; 0 if there is no whole.
constexpr double share_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// By how much `one` is larger; 0 if it is not.
constexpr uint64_t excess(uint64_t one, uint64_t other) { return one > other ? one - other : 0; }

std::string ascii_lower(std::string_view text);
std::string_view trimmed(std::string_view text);  // without the white space around it

}  // namespace heapbuddy
