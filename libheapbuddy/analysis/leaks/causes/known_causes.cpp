#include "libheapbuddy/analysis/leaks/causes/known_causes.h"

#include <glib.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// Windows' editors and shells save text with a byte-order mark, and some as UTF-16.
std::string in_utf8(std::string_view text, const std::string& path) {
  std::string result(text);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    const std::unique_ptr<char, void (*)(void*)> converted(
        g_convert(text.data(), static_cast<gssize>(text.size()), "UTF-8", "UTF-16", nullptr,
                  nullptr, nullptr),
        g_free);
    if (converted) result = converted.get();
  }
  if (result.find('\0') != std::string::npos) {
    throw Error(path +
                ": this is no text; --ignore takes a file with an id or a holder on each line");
  }
  return result;
}

// Without what is not seen on a screen, and without the marks that a holder may be copied with.
std::string bare(std::string_view text) {
  std::string result(text);
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xc2\xa0", "[*]", "(repeated)", "\""}) {
    for (size_t at = 0; (at = result.find(mark, at)) != std::string::npos;) {
      result.erase(at, mark.size());
    }
  }
  std::erase_if(result, [](char letter) { return g_ascii_isspace(letter); });
  return result;
}

}  // namespace

void KnownCauses::add_lines(std::string_view text, const std::string& path) {
  const std::string all = in_utf8(text, path);
  for (std::string_view rest = all; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const std::string entry = bare(line.substr(0, line.find('#')));
    if (entry.empty()) continue;
    ids_.insert(ascii_lower(entry));
    holders_.insert(entry);
  }
}

void KnownCauses::add(const Diagnosis& baseline) {
  for (const Cause& cause : baseline.causes) ids_.insert(cause.ids.begin(), cause.ids.end());
  for (const auto* causes : {&baseline.unproven, &baseline.minor}) {
    for (const Cause& cause : *causes) unproven_ids_.insert(cause.ids.begin(), cause.ids.end());
  }
}

bool KnownCauses::has(const Cause& cause) const {
  // A holder is known by its whole path, or by any number of its last steps.
  const auto is_known = [&](const std::string& holder) {
    const std::string path = bare(holder);
    for (size_t start = 0; !holders_.contains(path.substr(start)); start += 2) {
      if ((start = path.find("->", start)) == std::string::npos) return false;
    }
    return true;
  };
  const auto has_id = [&](const std::string& id) {
    return ids_.contains(id) ||
           (cause.growth.trend != Trend::kGrowing && unproven_ids_.contains(id));
  };
  return std::ranges::any_of(cause.ids, has_id) || std::ranges::any_of(cause.holders, is_known);
}

void KnownCauses::set_aside(Diagnosis& diagnosis) const {
  const auto is_known = [&](const Cause& cause) { return has(cause); };
  for (std::vector<Cause>* causes : {&diagnosis.causes, &diagnosis.unproven}) {
    std::ranges::copy_if(*causes, std::back_inserter(diagnosis.ignored), is_known);
    std::erase_if(*causes, is_known);
  }
}

std::vector<Cause> own_additions(const Diagnosis& baseline, const Diagnosis& diagnosis) {
  std::map<std::string, uint64_t> earlier_bytes;
  for (const auto* causes :
       {&baseline.causes, &baseline.unproven, &baseline.minor, &baseline.not_leaks}) {
    for (const Cause& cause : *causes) earlier_bytes[cause.ids.front()] += cause.live_bytes;
  }
  std::vector<Cause> added;
  for (const auto* causes : {&diagnosis.causes, &diagnosis.unproven, &diagnosis.not_leaks}) {
    std::ranges::copy_if(*causes, std::back_inserter(added), [&](const Cause& cause) {
      return cause.is_own && cause.live_bytes * 2 > earlier_bytes[cause.ids.front()] * 3;
    });
  }
  return added;
}

}  // namespace heapbuddy
