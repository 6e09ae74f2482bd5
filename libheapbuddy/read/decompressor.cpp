#include "libheapbuddy/read/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

class Gzip final : public Decompressor {
 public:
  Gzip() {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  size_t expand(Bytes& compressed, std::span<uint8_t> space) override {
    stream_.next_in = compressed.data();
    stream_.avail_in = static_cast<uInt>(compressed.size());
    stream_.next_out = space.data();
    stream_.avail_out = static_cast<uInt>(space.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      throw FormatError(std::string("gzip: ") +
                        (stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    compressed = compressed.last(stream_.avail_in);
    return space.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Decompressor {
 public:
  Zstd() {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }

  size_t expand(Bytes& compressed, std::span<uint8_t> space) override {
    ZSTD_inBuffer from{compressed.data(), compressed.size(), 0};
    ZSTD_outBuffer to{space.data(), space.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_isError(status)) throw FormatError(std::string("zstd: ") + ZSTD_getErrorName(status));
    compressed = compressed.subspan(from.pos);
    return to.pos;
  }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::for_file(Bytes start) {
  if (start.size() < kSignatureBytes) return nullptr;
  if (start[0] == 0x1f && start[1] == 0x8b && start[2] == Z_DEFLATED) {
    return std::make_unique<Gzip>();
  }
  const auto magic = load_little_endian<uint32_t>(start.data());
  // pzstd begins with a skippable frame.
  if (magic == ZSTD_MAGICNUMBER ||
      (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return std::make_unique<Zstd>();
  }
  return nullptr;
}

}  // namespace heapbuddy
