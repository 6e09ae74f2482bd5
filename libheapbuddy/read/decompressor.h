#pragma once

#include <memory>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

// Expands a gzip or zstd stream, or several in a row, piece by piece.
class Decompressor {
 public:
  static constexpr size_t kSignatureBytes = 4;

  // Null unless a file that begins with `start` is compressed.
  static std::unique_ptr<Decompressor> for_file(Bytes start);

  virtual ~Decompressor() = default;

  // Fills some of `space` and returns how much, dropping what it used from the front of
  // `compressed`. It may hold output back for a call with no more input. Throws FormatError.
  virtual size_t expand(Bytes& compressed, std::span<uint8_t> space) = 0;
};

}  // namespace heapbuddy
