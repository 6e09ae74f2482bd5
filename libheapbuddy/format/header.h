#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

constexpr uint32_t kMagic = 0x4eabbdd1;
// Earlier versions are classic. Version 8 has the records of 7, packed, and may be thinned.
constexpr uint32_t kPlainVersion = 7;
constexpr uint32_t kPackedVersion = 8;
constexpr std::string_view kLogLabel = "heap-buddy logfile";

// Every heap-buddy file, of any version, starts with the magic number, a version, a label of 18
// letters and the clean-exit byte.
constexpr size_t kIdentityBytes = 28;

struct Identity {
  uint32_t version = 0;
  std::string_view label;
  bool clean_exit = false;
};

// Nothing, unless `start` has that shape. The label points into `start`.
std::optional<Identity> identify(Bytes start);
void store_identity(uint8_t* place, const Identity& identity);

// The totals of a log, which its writer keeps current in place.
struct Header {
  bool clean_exit = false;
  uint64_t gcs = 0;
  uint64_t types = 0;
  uint64_t methods = 0;
  uint64_t contexts = 0;
  uint64_t resizes = 0;
  uint64_t allocated_bytes = 0;
  uint64_t allocated_objects = 0;
  uint64_t live_bytes = 0;
  uint64_t live_objects = 0;
  uint64_t sampling = 0;  // a Sampling's word
  uint64_t pid = 0;
  uint64_t time_us = 0;  // since the start of the run
  // The file held whole records up to here when this header was written. A bad record before
  // this offset is damage; one after it is the torn tail of a crash.
  uint64_t committed_bytes = 0;
  uint32_t version = kPlainVersion;

  bool operator==(const Header&) const = default;
};

constexpr size_t kHeaderBytes = 136;
using HeaderBytes = std::array<uint8_t, kHeaderBytes>;

HeaderBytes encode_header(const Header& header);

// Nothing if the checksum is wrong.
std::optional<Header> decode_header(const HeaderBytes& bytes);

// Marks the header of a log whose recording has stopped, and which has no room for the End record
// that would say so.
void mark_as_stopped(HeaderBytes& bytes);
bool is_marked_as_stopped(const HeaderBytes& bytes);

// `before` is the checksum of the bytes that precede these.
uint32_t checksum(Bytes bytes, uint32_t before = 0);

}  // namespace heapbuddy
