#include "libheapbuddy/format/dump_writer.h"

#include <unistd.h>

#include <cerrno>
#include <tuple>

namespace heapbuddy {
namespace {

// Small enough to stay in the processor's cache from encoding through checksum to write().
constexpr size_t kBytesPerRecord = size_t{128} << 10;
constexpr size_t kContentBytesPerPiece = size_t{128} << 10;

// Zeros are looked for in blocks of this size. A shorter run would not pay for a piece of its own.
constexpr size_t kZeroBlockBytes = 64;

bool is_zero(Bytes block) {
  static constexpr std::array<uint8_t, kZeroBlockBytes> kZeros{};
  return std::memcmp(block.data(), kZeros.data(), block.size()) == 0;
}

// The length of the leading blocks that are all zeros, or that each hold something else.
size_t leading_run(Bytes contents, bool of_zeros) {
  size_t length = 0;
  while (length < contents.size()) {
    const Bytes block =
        contents.subspan(length, std::min(contents.size() - length, kZeroBlockBytes));
    if (is_zero(block) != of_zeros) break;
    length += block.size();
  }
  return length;
}

Bytes next_piece(Bytes contents) {
  contents = contents.first(std::min(contents.size(), kContentBytesPerPiece));
  return contents.first(leading_run(contents, false));
}

}  // namespace

DumpWriter::DumpWriter(int descriptor, const Process& process, uint64_t number,
                       const DumpStart& start, uint64_t reserved_disk_bytes)
    : descriptor_(descriptor),
      reserved_disk_bytes_(reserved_disk_bytes),
      header_{false, process.pid, process.start_unix_us, number} {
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
  ++objects_;
  const Bytes first = contents.size() <= kZeroBlockBytes ? contents : next_piece(contents);
  add_piece(&head, offsets, targets, first);
  contents_end_ = first.size();
  add_contents(first.size(), contents.subspan(first.size()));
}

void DumpWriter::add_contents(uint64_t offset, Bytes contents) {
  while (!contents.empty() && !failed()) {
    const size_t zeros = leading_run(contents, true);
    const Bytes piece = next_piece(contents.subspan(zeros));
    if (piece.empty()) return;
    add_piece(nullptr, {}, nullptr, piece, offset + zeros - contents_end_);
    offset = contents_end_ = offset + zeros + piece.size();
    contents = contents.subspan(zeros + piece.size());
  }
}

void DumpWriter::add_references(std::span<const uintptr_t> offsets, const uintptr_t* targets) {
  add_piece(nullptr, offsets, targets, {});
}

void DumpWriter::add_piece(const ObjectHead* head, std::span<const uintptr_t> offsets,
                           const uintptr_t* targets, Bytes contents, uint64_t zeros_before) {
  if (failed()) return;
  open_record(static_cast<uint8_t>(DumpTag::kObjects));
  uint8_t* const start =
      buffer_.prepare((7 + 2 * offsets.size()) * kMaxVarintBytes + contents.size());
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
  end = store_varint(end, 2 * contents.size() + (zeros_before != 0 ? 1 : 0));
  if (zeros_before != 0) end = store_varint(end, zeros_before);
  end = std::copy(contents.begin(), contents.end(), end);
  buffer_.commit(end - start);
}

void DumpWriter::add_origin(const Origin& origin) {
  open_record(static_cast<uint8_t>(DumpTag::kOrigins));
  uint8_t* const start = buffer_.prepare(4 * kMaxVarintBytes);
  if (start == nullptr) return;
  uint8_t* end = store_varint(start, zigzag(origin.address - origin_address_));
  end = store_varint(end, origin.context);
  end = store_varint(end, origin.birth_epoch);
  end = store_varint(end, origin.age_band.value_or(0));
  buffer_.commit(end - start);
  origin_address_ = origin.address;
}

DumpWriter::Position DumpWriter::position() {
  flush();
  return {written_bytes_, objects_, static_cast<uint32_t>(error_)};
}

void DumpWriter::resume(const Position& position) {
  written_bytes_ = position.written_bytes;
  objects_ = position.objects;
  error_ = static_cast<int>(position.error);
}

// A copy that failed has emptied the file.
void DumpWriter::rewind(const Position& position) {
  resume(position);
  const auto end = static_cast<off_t>(position.written_bytes);
  if (lseek(descriptor_, 0, SEEK_END) < end || ftruncate(descriptor_, end) != 0 ||
      lseek(descriptor_, end, SEEK_SET) != end) {
    error_ = EIO;
  }
}

int DumpWriter::finish(uint64_t collection, uint64_t time_us, AppendedField rss_bytes,
                       AppendedField heap_bytes) {
  flush();
  add(DumpEnd{collection, time_us, objects_, written_bytes_, rss_bytes, heap_bytes});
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
  written_bytes_ += bytes.size();
  if (failed()) return;
  const bool fits = disk_space_of(descriptor_).has_room(bytes.size() + reserved_disk_bytes_);
  error_ = fits ? write_all(descriptor_, bytes) : ENOSPC;
  // Should this fail too, the space comes back when the file is removed.
  if (failed()) std::ignore = ftruncate(descriptor_, 0);
}

}  // namespace heapbuddy
