#include "libheapbuddy/format/encoding.h"

#include "libheapbuddy/format/counters.h"

namespace heapbuddy {

// A difference in Counters is a byte whose bits say which are not zero, then those.
void Encoder::put(const Counters& difference) {
  uint8_t* const start = buffer_.prepare(1 + Counters::members().size() * kMaxVarintBytes);
  if (start == nullptr) return;
  uint8_t* end = start + 1;
  unsigned present = 0;
  unsigned bit = 1;
  for (const auto member : Counters::members()) {
    if (difference.*member != 0) {
      present |= bit;
      end = store_varint(end, zigzag(difference.*member));
    }
    bit <<= 1;
  }
  *start = static_cast<uint8_t>(present);
  buffer_.commit(end - start);
}

void Decoder::get(Counters& difference) {
  unsigned present = take(1)[0];
#pragma GCC unroll 8
  for (const auto member : Counters::members()) {
    difference.*member = (present & 1) != 0 ? unzigzag(varint()) : 0;
    present >>= 1;
  }
}

uint64_t Decoder::long_varint() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = take(1)[0];
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw FormatError("a number is longer than 64 bits");
}

}  // namespace heapbuddy
