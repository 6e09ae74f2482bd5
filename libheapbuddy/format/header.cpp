#include "libheapbuddy/format/header.h"

#include <zlib.h>

#include <algorithm>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

constexpr size_t kVersionOffset = 4;
constexpr size_t kLabelOffset = 9;
constexpr size_t kCleanExitOffset = 27;
constexpr size_t kChecksumOffset = 28;
constexpr size_t kTotalsOffset = 32;

// In place of the clean-exit flag.
constexpr uint8_t kStoppedMark = 2;

constexpr std::array kTotals = {
    &Header::gcs,
    &Header::types,
    &Header::methods,
    &Header::contexts,
    &Header::resizes,
    &Header::allocated_bytes,
    &Header::allocated_objects,
    &Header::live_bytes,
    &Header::live_objects,
    &Header::sampling,
    &Header::pid,
    &Header::time_us,
    &Header::committed_bytes,
};
static_assert(kTotalsOffset + kTotals.size() * sizeof(uint64_t) == kHeaderBytes);

uint32_t header_checksum(HeaderBytes bytes) {
  store_little_endian(&bytes[kChecksumOffset], uint32_t{0});
  return checksum(bytes);
}

}  // namespace

std::optional<Identity> identify(Bytes start) {
  if (start.size() < kIdentityBytes || load_little_endian<uint32_t>(start.data()) != kMagic ||
      start[kLabelOffset - 1] != kLogLabel.size()) {
    return std::nullopt;
  }
  return Identity{load_little_endian<uint32_t>(&start[kVersionOffset]),
                  text_of(start.subspan(kLabelOffset, kLogLabel.size())),
                  start[kCleanExitOffset] == 1};
}

void store_identity(uint8_t* place, const Identity& identity) {
  store_little_endian(place, kMagic);
  store_little_endian(place + kVersionOffset, identity.version);
  place[kLabelOffset - 1] = kLogLabel.size();
  std::copy_n(identity.label.begin(), kLogLabel.size(), place + kLabelOffset);
  place[kCleanExitOffset] = identity.clean_exit ? 1 : 0;
}

HeaderBytes encode_header(const Header& header) {
  HeaderBytes bytes{};
  store_identity(bytes.data(), {header.version, kLogLabel, header.clean_exit});
  for (size_t i = 0; i < kTotals.size(); ++i) {
    store_little_endian(&bytes[kTotalsOffset + i * sizeof(uint64_t)], header.*kTotals[i]);
  }
  store_little_endian(&bytes[kChecksumOffset], header_checksum(bytes));
  return bytes;
}

std::optional<Header> decode_header(const HeaderBytes& bytes) {
  if (load_little_endian<uint32_t>(&bytes[kChecksumOffset]) != header_checksum(bytes)) {
    return std::nullopt;
  }
  Header header;
  header.version = load_little_endian<uint32_t>(&bytes[kVersionOffset]);
  header.clean_exit = bytes[kCleanExitOffset] == 1;
  for (size_t i = 0; i < kTotals.size(); ++i) {
    header.*kTotals[i] = load_little_endian<uint64_t>(&bytes[kTotalsOffset + i * sizeof(uint64_t)]);
  }
  return header;
}

void mark_as_stopped(HeaderBytes& bytes) {
  bytes[kCleanExitOffset] = kStoppedMark;
  store_little_endian(&bytes[kChecksumOffset], header_checksum(bytes));
}

bool is_marked_as_stopped(const HeaderBytes& bytes) {
  return bytes[kCleanExitOffset] == kStoppedMark && decode_header(bytes);
}

uint32_t checksum(Bytes bytes, uint32_t before) {
  if (bytes.empty()) return before;
  return static_cast<uint32_t>(crc32_z(before, bytes.data(), bytes.size()));
}

}  // namespace heapbuddy
