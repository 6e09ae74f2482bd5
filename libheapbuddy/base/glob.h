#pragma once

#include <string_view>

namespace heapbuddy {

// Whether the whole of `text` fits `pattern`, in which each * stands for any text.
constexpr bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
  }
  return text.ends_with(pattern);
}

// The same for any of several patterns, with spaces between them.
constexpr bool matches_any_glob(std::string_view patterns, std::string_view text) {
  for (size_t space; (space = patterns.find(' ')) != std::string_view::npos;
       patterns.remove_prefix(space + 1)) {
    if (matches_glob(patterns.substr(0, space), text)) return true;
  }
  return matches_glob(patterns, text);
}

}  // namespace heapbuddy
