#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/header.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// Version 2 leaves runs of zeros out of the objects' contents, and has their age bands.
constexpr uint32_t kDumpVersion = 2;
constexpr std::string_view kDumpLabel = "heap-buddy objects";
static_assert(kDumpLabel.size() == kLogLabel.size());

// Which dump of which run a file is, so that one can be chosen without reading any.
struct DumpHeader {
  static constexpr size_t kChecksumOffset = kIdentityBytes + 3 * sizeof(uint64_t);
  static constexpr size_t kBytes = kChecksumOffset + sizeof(uint32_t);

  bool whole = false;  // set last of all
  uint64_t pid = 0;
  uint64_t start_unix_us = 0;
  uint64_t number = 0;  // from 1
  uint32_t version = kDumpVersion;

  bool is_of(const Process& process) const {
    return pid == process.pid && start_unix_us == process.start_unix_us;
  }

  std::array<uint8_t, kBytes> encode() const {
    std::array<uint8_t, kBytes> bytes{};
    store_identity(bytes.data(), {version, kDumpLabel, whole});
    store_little_endian(&bytes[kIdentityBytes], pid);
    store_little_endian(&bytes[kIdentityBytes + 8], start_unix_us);
    store_little_endian(&bytes[kIdentityBytes + 16], number);
    store_little_endian(&bytes[kChecksumOffset], checksum(Bytes(bytes).first(kChecksumOffset)));
    return bytes;
  }

  // Nothing, unless `start` begins with an undamaged header of a known version.
  static std::optional<DumpHeader> decode(Bytes start) {
    const std::optional<Identity> identity = identify(start);
    if (!identity || start.size() < kBytes) return std::nullopt;
    if (identity->version == 0 || identity->version > kDumpVersion) return std::nullopt;
    const DumpHeader header{
        identity->clean_exit, load_little_endian<uint64_t>(&start[kIdentityBytes]),
        load_little_endian<uint64_t>(&start[kIdentityBytes + 8]),
        load_little_endian<uint64_t>(&start[kIdentityBytes + 16]), identity->version};
    const auto expected = header.encode();
    if (!std::equal(expected.begin(), expected.end(), start.begin())) return std::nullopt;
    return header;
  }
};

}  // namespace heapbuddy
