#include "libheapbuddy/format/packing.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/record_writer.h"

namespace heapbuddy {
namespace {

constexpr int kRawDeflate = -MAX_WBITS;
constexpr int kLevel = 4;
constexpr int kMemoryLevel = 8;
constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr size_t kBytesPerPackedRecord = size_t{256} << 10;

// zlib takes its memory through operator new, by which the module tells its own from the program's.
ZlibStream new_stream(void (*destroy)(z_stream*)) {
  ZlibStream stream(new z_stream{}, destroy);
  stream->zalloc = [](void* /*opaque*/, uInt count, uInt size) {
    return operator new (size_t{count} * size, std::nothrow);
  };
  stream->zfree = [](void* /*opaque*/, void* block) { operator delete(block); };
  return stream;
}

// Runs deflate or inflate until it has used all of `from`, or `to` has passed `max_bytes`. Returns
// zlib's status.
int run(int (*step)(z_stream*, int), z_stream& stream, Bytes from, ByteBuffer& to,
        size_t max_bytes) {
  stream.next_in = from.data();
  stream.avail_in = static_cast<uInt>(from.size());
  int status = Z_OK;
  do {
    stream.next_out = to.prepare(kChunkBytes);
    if (stream.next_out == nullptr) throw std::bad_alloc();
    stream.avail_out = kChunkBytes;
    status = step(&stream, Z_SYNC_FLUSH);
    to.commit(kChunkBytes - stream.avail_out);
  } while (status == Z_OK && stream.avail_out == 0 && to.size() <= max_bytes);
  return status;
}

// The first and the last record can be read without the rest. Object events would come faster than
// deflate takes them.
bool stays_plain(Tag tag) {
  return tag == Tag::kProcess || tag == Tag::kEnd || tag == Tag::kObjectEvents;
}

void define_contexts(Decoder entries, auto& predictions) {
  while (!entries.at_end()) predictions.define(entries.read<ContextDefinition>());
}

}  // namespace

RecordPacker::RecordPacker()
    : stream_(new_stream([](z_stream* stream) {
        deflateEnd(stream);
        delete stream;
      })) {
  if (deflateInit2(stream_.get(), kLevel, Z_DEFLATED, kRawDeflate, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void RecordPacker::pack(Bytes records, ByteBuffer& packed) {
  for_each_record(records, [&](uint8_t byte, Bytes body) {
    const auto tag = static_cast<Tag>(byte);
    if (stays_plain(tag) || pending_.size() >= kBytesPerPackedRecord) flush(packed);
    stays_plain(tag) ? RecordWriter(packed, tag).add_encoded(body) : add(tag, body);
  });
  flush(packed);
  if (packed.failed()) throw std::bad_alloc();
}

void RecordPacker::add(Tag tag, Bytes body) {
  Decoder fields(body);
  Encoder encoder(body_);
  if (tag == Tag::kChanges) {
    const auto changes = fields.read<Changes>();
    predictions_.begin(changes);
    Changes::fields(changes, encoder);
    add_sorted(fields, &ContextChange::context);
  } else if (tag == Tag::kTypeTable) {
    add_sorted(fields, &TypeTableRow::type);
  } else if (tag == Tag::kSurvivors) {
    add_sorted(fields, &Survivors::context);
  } else if (decltype(predictions_)::has_only_numbers(tag)) {
    for (size_t index = 0; !fields.at_end(); ++index) {
      uint64_t number = fields.varint();
      predictions_.convert_number(tag, index, number);
      encoder.put(number);
    }
  } else {
    if (tag == Tag::kContexts) define_contexts(fields, predictions_);
    body_.append(body);
  }
  pending_.push_back(static_cast<uint8_t>(tag));
  Encoder(pending_).put(body_.size());
  pending_.append(body_.view());
  body_.clear();
}

// Entries go in the order of their ids, and each has only its distance from the previous id.
template <class Entry>
void RecordPacker::add_sorted(Decoder entries, uint32_t Entry::*id) {
  const Bytes all = Decoder(entries).take(entries.remaining());
  order_.clear();
  while (!entries.at_end()) {
    const uint64_t offset = all.size() - entries.remaining();
    order_.push_back(uint64_t{entries.read<Entry>().*id} << 32 | offset);
  }
  std::sort(order_.begin(), order_.end());
  Encoder encoder(body_);
  uint32_t previous = 0;
  for (const uint64_t key : order_) {
    auto entry = Decoder(all.subspan(static_cast<uint32_t>(key))).read<Entry>();
    predictions_.convert(entry);
    previous += entry.*id -= previous;
    Entry::fields(entry, encoder);
  }
}

void RecordPacker::flush(ByteBuffer& packed) {
  if (order_.failed() || body_.failed() || pending_.failed()) throw std::bad_alloc();
  if (pending_.empty()) return;
  const RecordWriter record(packed, Tag::kPacked);
  run(deflate, *stream_, pending_.view(), packed, SIZE_MAX);
  pending_.clear();
  order_.clear();
  pending_.release_spare(kChunkBytes);
  body_.release_spare(kChunkBytes);
  order_.release_spare(kChunkBytes);
}

RecordUnpacker::RecordUnpacker()
    : stream_(new_stream([](z_stream* stream) {
        inflateEnd(stream);
        delete stream;
      })) {
  if (inflateInit2(stream_.get(), kRawDeflate) != Z_OK) throw std::bad_alloc();
}

void RecordUnpacker::expand(Bytes packed) {
  expanded_.clear();
  const int status = run(inflate, *stream_, packed, expanded_, kMaxRecordBytes);
  if (expanded_.size() > kMaxRecordBytes) throw FormatError("it unpacks to more than the limit");
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_OK && status != Z_BUF_ERROR) throw FormatError("it cannot be unpacked");
  rest_ = Decoder(expanded_.view());
}

void RecordUnpacker::deliver_next(RecordSink& sink) {
  const uint8_t byte = rest_.take(1)[0];
  const auto tag = static_cast<Tag>(byte);
  const Bytes body = rest_.take(rest_.varint());
  Decoder fields(body);
  if (tag == Tag::kChanges) {
    const auto changes = fields.read<Changes>();
    predictions_.begin(changes);
    sink.on_changes(changes);
    deliver_sorted(fields, &ContextChange::context, sink, &RecordSink::on_change);
  } else if (tag == Tag::kTypeTable) {
    deliver_sorted(fields, &TypeTableRow::type, sink, &RecordSink::on_type_table_row);
  } else if (tag == Tag::kSurvivors) {
    deliver_sorted(fields, &Survivors::context, sink, &RecordSink::on_survivors);
  } else if (decltype(predictions_)::has_only_numbers(tag)) {
    std::array<uint8_t, decltype(predictions_)::kMaxNumbers * kMaxVarintBytes> plain;
    uint8_t* end = plain.data();
    for (size_t index = 0; !fields.at_end(); ++index) {
      uint64_t number = fields.varint();
      predictions_.convert_number(tag, index, number);
      end = store_varint(end, number);
    }
    deliver_record(byte, {plain.data(), end}, sink);
  } else {
    if (tag == Tag::kContexts) define_contexts(fields, predictions_);
    deliver_record(byte, body, sink);
  }
}

template <class Entry>
void RecordUnpacker::deliver_sorted(Decoder entries, uint32_t Entry::*id, RecordSink& sink,
                                    void (RecordSink::*receive)(const Entry&)) {
  for (uint32_t previous = 0; !entries.at_end();) {
    auto entry = entries.read<Entry>();
    previous = entry.*id += previous;
    predictions_.convert(entry);
    (sink.*receive)(entry);
  }
}

void deliver_packed_records(Bytes records, RecordSink& sink) {
  RecordUnpacker unpacker;
  for_each_record(records, [&](uint8_t tag, Bytes body) {
    if (static_cast<Tag>(tag) != Tag::kPacked) return deliver_record(tag, body, sink);
    for (unpacker.expand(body); unpacker.has_next();) unpacker.deliver_next(sink);
  });
}

}  // namespace heapbuddy
