#include "libheapbuddy/heap/dump_writer.h"

#include <cerrno>

namespace heapbuddy {
namespace {

// Small enough to stay in the processor's cache from encoding through checksum to write().
constexpr size_t kBytesPerRecord = size_t{128} << 10;
constexpr size_t kContentBytesPerPiece = size_t{128} << 10;

}  // namespace

DumpWriter::DumpWriter(int descriptor, const Process& process, uint64_t number,
                       const DumpStart& start)
    : descriptor_(descriptor), header_{false, process.pid, process.start_unix_us, number} {
  write(header_.encode());
  add(start);
  add(process);
  flush();
}

void DumpWriter::add_records(Bytes records) {
  flush();
  write(records);
}

void DumpWriter::add_object(const ObjectHead& head, std::span<const uintptr_t> offsets,
                            const uintptr_t* targets, Bytes contents) {
  const auto next_contents = [&contents] {
    const Bytes part = contents.first(std::min(contents.size(), kContentBytesPerPiece));
    contents = contents.subspan(part.size());
    return part;
  };
  ++objects_;
  add_piece(&head, offsets, targets, next_contents());
  while (!contents.empty()) add_piece(nullptr, {}, nullptr, next_contents());
}

void DumpWriter::add_references(std::span<const uintptr_t> offsets, const uintptr_t* targets) {
  add_piece(nullptr, offsets, targets, {});
}

void DumpWriter::add_piece(const ObjectHead* head, std::span<const uintptr_t> offsets,
                           const uintptr_t* targets, Bytes contents) {
  if (failed()) return;
  open_record(static_cast<uint8_t>(DumpTag::kObjects));
  uint8_t* const start =
      buffer_.prepare((6 + 2 * offsets.size()) * kMostVarintBytes + contents.size());
  if (start == nullptr) return;

  uint8_t* end = store_varint(start, head != nullptr ? uint64_t{head->class_id} + 1 : 0);
  if (head != nullptr) {
    end = store_varint(end, zigzag(head->address - object_address_));
    end = store_varint(end, head->bytes);
    end = store_varint(end, head->length);
    object_address_ = head->address;
  }
  end = store_varint(end, offsets.size());
  uint64_t offset = 0;
  uint64_t target = object_address_;
  for (size_t i = 0; i < offsets.size(); ++i) {
    end = store_varint(end, zigzag(offsets[i] - offset));
    end = store_varint(end, zigzag(targets[i] - target));
    offset = offsets[i];
    target = targets[i];
  }
  end = store_varint(end, contents.size());
  end = std::copy(contents.begin(), contents.end(), end);
  buffer_.commit(end - start);
}

void DumpWriter::add_origin(const Origin& origin) {
  open_record(static_cast<uint8_t>(DumpTag::kOrigins));
  uint8_t* const start = buffer_.prepare(3 * kMostVarintBytes);
  if (start == nullptr) return;
  uint8_t* end = store_varint(start, zigzag(origin.address - origin_address_));
  end = store_varint(end, origin.context);
  end = store_varint(end, origin.birth_epoch);
  buffer_.commit(end - start);
  origin_address_ = origin.address;
}

int DumpWriter::finish(uint64_t collection, uint64_t time_us) {
  flush();
  add(DumpEnd{collection, time_us, objects_, written_bytes_});
  flush();
  header_.whole = true;
  if (!failed()) error_ = write_all(descriptor_, header_.encode(), 0);
  return error_;
}

void DumpWriter::open_record(uint8_t tag) {
  if (record_ && tag == tag_ && buffer_.size() < kBytesPerRecord) [[likely]] {
    return;
  }
  record_.reset();
  if (buffer_.size() >= kBytesPerRecord) flush();
  record_.emplace(buffer_, tag);
  tag_ = tag;
}

void DumpWriter::flush() {
  record_.reset();
  if (buffer_.failed() && !failed()) error_ = ENOMEM;
  write(buffer_.view());
  buffer_.clear();
}

void DumpWriter::write(Bytes bytes) {
  if (!failed()) error_ = write_all(descriptor_, bytes);
  written_bytes_ += bytes.size();
}

}  // namespace heapbuddy
