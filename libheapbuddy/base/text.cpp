#include "libheapbuddy/base/text.h"

#include <fmt/core.h>
#include <glib.h>

#include <algorithm>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

std::string take(char* allocated) {
  std::string text = allocated;
  g_free(allocated);
  return text;
}

std::string case_folded(std::string_view text) {
  return take(g_utf8_casefold(valid_utf8(text).c_str(), -1));
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  if (text.empty() || g_utf8_validate_len(text.data(), text.size(), nullptr)) {
    return std::string(text);
  }
  return take(g_utf8_make_valid(text.data(), static_cast<gssize>(text.size())));
}

bool is_control(uint32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
         (code_point >= 0x2028 && code_point <= 0x202e) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

std::string printable(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char byte) { return byte >= ' ' && byte <= '~'; })) {
    return std::string(text);
  }
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (const char* next = valid.c_str(); *next != '\0';) {
    const char* const end = g_utf8_next_char(next);
    const gunichar letter = g_utf8_get_char(next);
    if (!is_control(letter)) {
      shown.append(next, end);
    } else {
      shown += letter < 0x100 ? fmt::format("\\x{:02x}", letter) : fmt::format("\\u{:04x}", letter);
    }
    next = end;
  }
  return shown;
}

TextSearch::TextSearch(std::string_view wanted)
    : wanted_(case_folded(trimmed(wanted))),
      unanchored_(wanted_),
      is_at_start_(wanted_.starts_with('^')),
      is_at_end_(wanted_.ends_with('$')) {
  if (is_at_end_) unanchored_.pop_back();
  if (is_at_start_) unanchored_.erase(0, 1);
}

// A compiler's names may hold a $, so the text is also looked for as it was typed.
bool TextSearch::is_in(std::string_view text) const {
  if (wanted_.empty()) return true;
  const std::string name = case_folded(text);
  if (name.find(wanted_) != std::string::npos) return true;
  if (unanchored_.empty() || (!is_at_start_ && !is_at_end_)) return false;
  if (!is_at_start_) return name.ends_with(unanchored_);
  int depth = 0;  // in generic arguments, where no name of its own starts
  for (size_t start = 0; start < name.size(); ++start) {
    const std::string_view rest = std::string_view(name).substr(start);
    const bool starts_name =
        start == 0 ||
        (depth == 0 && std::string_view(".:/+").find(name[start - 1]) != std::string_view::npos);
    if (starts_name && (is_at_end_ ? rest == unanchored_ : rest.starts_with(unanchored_))) {
      return true;
    }
    depth += name[start] == '<' ? 1 : name[start] == '>' ? -1 : 0;
  }
  return false;
}

}  // namespace heapbuddy
