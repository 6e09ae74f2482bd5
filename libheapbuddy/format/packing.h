#pragma once

#include <cstdint>
#include <memory>

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/predictions.h"
#include "libheapbuddy/format/record_sink.h"

struct z_stream_s;

// The packed records of a version 8 log are the parts of one deflate stream. Each holds whole
// records, from whose figures the Predictions have been subtracted.
namespace heapbuddy {

using ZlibStream = std::unique_ptr<z_stream_s, void (*)(z_stream_s*)>;

// Packs the records of one file, from its start. Throws std::bad_alloc.
class RecordPacker {
 public:
  RecordPacker();

  // Appends framed records that hold all of `records`, which are framed too.
  void pack(Bytes records, ByteBuffer& packed);

 private:
  void add(Tag tag, Bytes body);
  template <class Entry>
  void add_sorted(Decoder entries, uint32_t Entry::*id);
  void flush(ByteBuffer& packed);

  ZlibStream stream_;
  Predictions<Direction::kPack> predictions_;
  MappedVector<uint64_t> order_;
  ByteBuffer body_;
  ByteBuffer pending_;
};

// Reads the packed records of one file, from its start. Throws FormatError.
class RecordUnpacker {
 public:
  RecordUnpacker();

  // Takes the body of the next packed record, once all of the previous one has been delivered.
  void expand(Bytes packed);

  bool has_next() const { return !rest_.at_end(); }
  void deliver_next(RecordSink& sink);

 private:
  template <class Entry>
  void deliver_sorted(Decoder entries, uint32_t Entry::*id, RecordSink& sink,
                      void (RecordSink::*receive)(const Entry&));

  ZlibStream stream_;
  Predictions<Direction::kUnpack> predictions_;
  ByteBuffer expanded_;
  Decoder rest_{Bytes()};
};

// Delivers the records of a version 8 log, which follow its header. They must all be whole.
void deliver_packed_records(Bytes records, RecordSink& sink);

}  // namespace heapbuddy
