#include "profiler/symbols/symbol_files.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

// An .mdb begins with a magic number, a version, the assembly's GUID and 20 words that locate its
// tables. Each table has a count, an offset and a size, in that order.
constexpr std::string_view kMdbStart("\x14\xa6\x7f\xfd\x23\x26\xe8\x45\x32\0\0\0\0\0\0\0", 16);
constexpr size_t kGuidBytes = 16;
constexpr size_t kWordsOffset = kMdbStart.size() + kGuidBytes;
constexpr size_t kMdbHeaderBytes = kWordsOffset + 20 * sizeof(uint32_t);
enum MdbWord : uint8_t {
  kFileSize = 0,
  kDataOffset = 1,
  kDataSize = 2,
  kCompileUnits = 3,
  kSources = 6,
  kMethods = 9,
  kLineRange = 17,
};

uint64_t word_at(Bytes bytes, size_t index) {
  return load_little_endian<uint32_t>(&bytes[index * sizeof(uint32_t)]);
}

// The first three groups of a GUID are stored least significant byte first.
std::string stored_guid(std::string_view text) {
  constexpr std::array<size_t, kGuidBytes> kPlaces = {6,  4,  2,  0,  11, 9,  16, 14,
                                                      19, 21, 24, 26, 28, 30, 32, 34};
  std::string stored;
  for (const size_t place : kPlaces) {
    uint8_t byte = 0;
    if (place + 2 <= text.size()) std::from_chars(&text[place], &text[place] + 2, byte, 16);
    stored += static_cast<char>(byte);
  }
  return stored;
}

// An entry is a number and then offsets into the data section.
bool is_whole_table(Bytes file, MdbWord table, size_t entry_words) {
  const Bytes header = file.subspan(kWordsOffset);
  const uint64_t words = word_at(header, table) * entry_words;
  const uint64_t offset = word_at(header, table + 1);
  if (offset + words * sizeof(uint32_t) > file.size()) return false;
  const uint64_t data_start = word_at(header, kDataOffset);
  const uint64_t data_end =
      std::min<uint64_t>(data_start + word_at(header, kDataSize), file.size());
  for (uint64_t index = 0; index < words; ++index) {
    const uint64_t word = word_at(file.subspan(offset), index);
    if (index % entry_words != 0 && (word < data_start || word >= data_end)) return false;
  }
  return true;
}

}  // namespace

SymbolFileState examine_mdb(Bytes file, std::string_view guid) {
  if (file.size() < kMdbHeaderBytes || !text_of(file).starts_with(kMdbStart)) {
    return SymbolFileState::kDamaged;
  }
  if (text_of(file).substr(kMdbStart.size(), kGuidBytes) != stored_guid(guid)) {
    return SymbolFileState::kOfAnotherBuild;
  }
  const Bytes header = file.subspan(kWordsOffset);
  const bool is_whole = word_at(header, kFileSize) <= file.size() &&
                        word_at(header, kLineRange) != 0 &&
                        is_whole_table(file, kCompileUnits, 2) &&
                        is_whole_table(file, kSources, 2) && is_whole_table(file, kMethods, 3);
  return is_whole ? SymbolFileState::kWhole : SymbolFileState::kDamaged;
}

bool is_portable_pdb(Bytes file) { return text_of(file).starts_with("BSJB"); }

// ECMA-335, II.24.2: a version string, then each stream's offset, size and padded name.
bool is_whole_portable_pdb(Bytes file) {
  try {
    Decoder header(file);
    const auto next_word = [&] { return word_at(header.take(sizeof(uint32_t)), 0); };
    header.take(3 * sizeof(uint32_t));
    header.take(next_word());
    bool has_id = false;
    for (uint64_t streams = next_word() >> 16; streams > 0; --streams) {
      const uint64_t offset = next_word();
      const uint64_t size = next_word();
      std::string name;
      while (name.find('\0') == std::string::npos) name += text_of(header.take(sizeof(uint32_t)));
      if (offset + size > file.size()) return false;
      has_id |= name.starts_with("#Pdb");
      // A copy that reserved the file's space first ends in zeros, and a heap of blobs never does.
      const auto is_zero = [](uint8_t byte) { return byte == 0; };
      constexpr size_t kTailBytes = 64;
      if (name.starts_with("#Blob") && size >= kTailBytes &&
          std::ranges::all_of(file.subspan(offset, size).last(kTailBytes), is_zero)) {
        return false;
      }
    }
    return has_id;
  } catch (const FormatError&) {
    return false;
  }
}

std::string empty_mdb(std::string_view guid) {
  std::string file = std::string(kMdbStart) + stored_guid(guid);
  file.resize(kMdbHeaderBytes);
  return file;
}

}  // namespace heapbuddy
