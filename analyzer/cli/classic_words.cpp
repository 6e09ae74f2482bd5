#include "analyzer/cli/classic_words.h"

#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/settings.h"

namespace heapbuddy {
namespace {

using Word = std::vector<std::string>::const_iterator;

// Applies the word at `next`, moving past its argument if it has one. False if it is unknown.
bool apply_word(Word& next, Word end, TableRequest& request) {
  const std::string word = ascii_lower(*next);
  const auto is = [&](std::initializer_list<std::string_view> spellings) {
    return std::find(spellings.begin(), spellings.end(), word) != spellings.end();
  };
  if (is({"total", "count", "average", "age", "live"})) {
    request.selection.sort = word;
  } else if (is({"backtrace", "backtraces", "bt"})) {
    request.selection.sort = "bt";
  } else if (is({"all"})) {
    request.selection.limit = SIZE_MAX;
  } else if (is({"full", "long", "unellipsized"})) {
    request.whole_names = true;
  } else if (is({"match", "matching", "like"})) {
    if (++next == end) throw Error("'" + word + "' needs the text to look for after it");
    request.selection.match = *next;
  } else if (!word.empty() && word.find_first_not_of("0123456789") == std::string::npos) {
    request.selection.limit = parse_count("the number of rows", word, 1);
  } else {
    return is({"sort", "sorted", "by", "size", "bytes", "top", "and", "with", "names"});
  }
  return true;
}

}  // namespace

TableRequest read_classic_words(const Invocation& invocation) {
  TableRequest request{kDefaultLog, selection_of(invocation)};
  const std::vector<std::string>& words = invocation.operands();
  for (auto next = words.begin(); next != words.end(); ++next) {
    const bool is_first = next == words.begin();
    const bool is_file = is_first && access(next->c_str(), F_OK) == 0;
    if (!is_file && apply_word(next, words.end(), request)) continue;
    if (is_first) {
      request.log = *next;
    } else {
      warn("ignoring the unknown word '" + *next + "'");
    }
  }
  return request;
}

}  // namespace heapbuddy
