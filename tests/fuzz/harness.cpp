#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "libheapbuddy/log/writer.h"
#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy::fuzz {

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  // An argument cannot hold a NUL.
  std::istringstream stream(std::string(line.substr(0, line.find('\0'))));
  for (std::string word; std::getline(stream, word, ' ');) words.push_back(word);
  return words;
}

void save_input(Bytes bytes) {
  unlink(kInput);
  const File file(creat(kInput, 0600));
  if (write_all(file.descriptor(), bytes) != 0) std::abort();
}

void repair_records(std::vector<uint8_t>& bytes, size_t offset) {
  while (offset + kRecordPrefixBytes <= bytes.size()) {
    const size_t checked = kRecordPrefixBytes + load_little_endian<uint32_t>(&bytes[offset + 1]);
    if (offset + checked + kRecordChecksumBytes > bytes.size()) return;
    store_little_endian(&bytes[offset + checked], checksum(Bytes(bytes).subspan(offset, checked)));
    offset += checked + kRecordChecksumBytes;
  }
}

void run_commands(const std::vector<std::string_view>& lines) {
  for (const std::string_view line : lines) {
    // Outside is_accepted: a mistake in these lines must not pass for a refused file.
    const Invocation invocation = parse_command_line(words_of(line));
    is_accepted([&] { invocation.command().run(invocation); });
  }
}

void run_log_commands() {
  run_commands({"records input --limit 20", "summary input --header"});
  if (!is_accepted([] { load_profile(kInput); })) return;
  run_commands({
      "summary input",
      "history input",
      "types input --gc peak --csv --limit 5",
      "backtraces input --mine --limit 5",
      "graph input",
      "graph input --by type",
      "tree input",
      "gcstats input",
      "events input --limit 20",
      "leaks input",
      "html input -o /dev/null",
      "export input --format massif",
      "export input --format pprof",
      "export input --format folded",
      "export input --format v6 -o output",
  });
  unlink("output");
  unlink("output.types");
}

}  // namespace heapbuddy::fuzz
