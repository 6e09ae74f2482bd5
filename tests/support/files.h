#pragma once

#include <string>
#include <string_view>

// Every test starts in an empty folder of its own (main.cpp), so it names files by relative paths.
namespace heapbuddy::test {

std::string read_file(const std::string& path);  // throws if there is none
void write_file(const std::string& path, std::string_view contents);
bool file_exists(const std::string& path);

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace heapbuddy::test

// For messages that show the whole text when it fails.
#define EXPECT_CONTAINS(text, part) EXPECT_PRED2(::heapbuddy::test::contains, (text), (part))
#define EXPECT_LACKS(text, part) EXPECT_FALSE(::heapbuddy::test::contains((text), (part))) << (text)
