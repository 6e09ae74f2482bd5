#pragma once

#include <optional>
#include <span>

#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/dump_records.h"
#include "libheapbuddy/format/record_writer.h"

namespace heapbuddy {

// Streams a dump through a buffer of one record. Nothing here calls malloc or throws, so all of it
// is safe while the world is stopped. At the first failure it empties the file, to give
// the space back at once, and writes nothing more.
class DumpWriter {
 public:
  // The descriptor is that of an empty file, and stays the caller's. The dump fails with ENOSPC
  // rather than leave its disk with less than `reserved_disk_bytes`.
  DumpWriter(int descriptor, const Process& process, uint64_t number, const DumpStart& start,
             uint64_t reserved_disk_bytes = 0);

  // An entry of a dump, or one of the log's definitions.
  template <class Entry>
  void add(const Entry& entry) {
    open_record(static_cast<uint8_t>(Entry::kTag));
    record_->add(entry);
  }

  // Whole records, framed already.
  void add_records(Bytes records);

  // `contents` is what follows the object's header, or empty.
  void add_object(const ObjectHead& head, std::span<const uintptr_t> offsets,
                  const uintptr_t* targets, Bytes contents);
  // More of the latest object's. Contents come in order; a part that is all zeros may be left out.
  void add_contents(uint64_t offset, Bytes contents);
  void add_references(std::span<const uintptr_t> offsets, const uintptr_t* targets);

  // After the object at that address.
  void add_origin(const Origin& origin);

  // How far the file has been written. A copy of the writer in a child may take it further.
  struct Position {
    uint64_t written_bytes = 0;
    uint64_t objects = 0;
    uint32_t error = 0;

    static void fields(auto& self, auto& visit) {
      visit("written_bytes", self.written_bytes);
      visit("objects", self.objects);
      visit("error", self.error);
    }
  };
  // Writes what is buffered first.
  Position position();
  // These go on after what such a copy wrote, or without it. No object may follow the first.
  void resume(const Position& position);
  void rewind(const Position& position);

  // Marks the dump as whole, unless anything failed. Returns 0 or an errno value.
  int finish(uint64_t collection, uint64_t time_us, AppendedField rss_bytes = {},
             AppendedField heap_bytes = {});

  int descriptor() const { return descriptor_; }
  bool failed() const { return error_ != 0; }
  uint64_t objects() const { return objects_; }
  uint64_t written_bytes() const { return written_bytes_; }

 private:
  void add_piece(const ObjectHead* head, std::span<const uintptr_t> offsets,
                 const uintptr_t* targets, Bytes contents, uint64_t zeros_before = 0);
  void open_record(uint8_t tag);
  void flush();
  void write(Bytes bytes);

  int descriptor_;
  uint64_t reserved_disk_bytes_;
  DumpHeader header_;
  ByteBuffer buffer_;
  std::optional<RecordWriter> record_;
  uint8_t tag_ = 0;
  int error_ = 0;
  uint64_t written_bytes_ = 0;
  uint64_t objects_ = 0;
  uint64_t object_address_ = 0;
  uint64_t contents_end_ = 0;  // how far into the latest object its contents have been written
  uint64_t origin_address_ = 0;
};

}  // namespace heapbuddy
