#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <sstream>

#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace heapbuddy::fuzz {
namespace {

// The offsets and body lengths of the whole records from `offset` on.
std::vector<std::pair<size_t, size_t>> records_of(Bytes bytes, size_t offset) {
  std::vector<std::pair<size_t, size_t>> records;
  while (offset + kRecordPrefixBytes <= bytes.size()) {
    const size_t body_bytes = load_little_endian<uint32_t>(&bytes[offset + 1]);
    const size_t end = offset + kRecordPrefixBytes + body_bytes + kRecordChecksumBytes;
    if (end > bytes.size()) break;
    records.emplace_back(std::exchange(offset, end), body_bytes);
  }
  return records;
}

}  // namespace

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

size_t repair_records(std::vector<uint8_t>& bytes, size_t offset) {
  for (const auto& [start, body_bytes] : records_of(bytes, offset)) {
    const size_t checked = kRecordPrefixBytes + body_bytes;
    store_little_endian(&bytes[start + checked], checksum(Bytes(bytes).subspan(start, checked)));
    offset = start;
  }
  return offset;
}

size_t mutate_records(uint8_t* data, size_t size, size_t max_size, unsigned seed, size_t offset) {
  std::mt19937 random(seed);
  const auto records = records_of({data, size}, offset);
  if (records.empty() || size + kMaxVarintBytes > max_size || random() % 2 == 0) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  const auto [start, body_bytes] = records[random() % records.size()];
  if (body_bytes == 0) return LLVMFuzzerMutate(data, size, max_size);

  // One byte becomes a number at or next to a power of two, or its negative.
  const uint64_t magnitude = (uint64_t{1} << random() % 64) - random() % 2;
  std::array<uint8_t, kMaxVarintBytes> number{};
  const size_t added =
      store_varint(number.data(), random() % 4 == 0 ? -magnitude : magnitude) - number.data() - 1;
  uint8_t* const place = data + start + kRecordPrefixBytes + random() % body_bytes;
  std::copy_backward(place + 1, data + size, data + size + added);
  std::copy_n(number.begin(), added + 1, place);
  store_little_endian(data + start + 1, static_cast<uint32_t>(body_bytes + added));
  return size + added;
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
      "churn input",
      "tests input",
      "graph input",
      "graph input --by type",
      "graph input --by holder",
      "retained input",
      "retained input --by tree",
      "retained input --by object",
      "why input String",
      "tree input",
      "gcstats input",
      "types input --from 0s --to last --limit 5",
      "events input --limit 20",
      "leaks input",
      "memory input",
      "backtraces input --native --limit 5",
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
