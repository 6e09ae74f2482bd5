#include "libheapbuddy/read/dump_reader.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <optional>

#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/read/input.h"

namespace heapbuddy {
namespace {

DumpHeader read_header(Input& input) {
  const std::string& path = input.path();
  const Bytes start = input.peek(DumpHeader::kBytes);
  const std::optional<Identity> identity = identify(start);
  if (!identity || identity->label != kDumpLabel) throw Error(path + ": not a heap-buddy dump");
  if (identity->version > kDumpVersion) {
    throw Error(
        fmt::format("{}: dump version {} is newer than this heap-buddy reads ({}); upgrade it",
                    path, identity->version, kDumpVersion));
  }
  const std::optional<DumpHeader> header = DumpHeader::decode(start);
  if (!header) throw Error(path + ": the dump's header is corrupt or cut short");
  if (!header->whole) throw Error(path + ": a partial dump: its writing never finished");
  input.skip(DumpHeader::kBytes);
  return *header;
}

class DumpReader {
 public:
  DumpReader(const std::string& path, DumpSink& sink)
      : input_(path), header_(read_header(input_)), sink_(sink) {}

  void read(const ProgressCallback& report_progress) {
    try {
      while (!ended_) {
        const Bytes record = next_record();
        deliver(record[0], record.subspan(kRecordPrefixBytes));
        input_.skip(record.size() + kRecordChecksumBytes);
        if (report_progress) report_progress(input_.fraction_read());
      }
      if (!input_.peek(1).empty()) throw FormatError("something follows the last record");
    } catch (const FormatError& error) {
      throw Error(fmt::format("{}: corrupt dump at byte {}: {}", input_.path(), input_.offset(),
                              error.what()));
    }
  }

 private:
  Bytes peek_whole(size_t count) {
    const Bytes bytes = input_.peek(count);
    if (bytes.size() < count) {
      throw Error(fmt::format("{}: a partial dump: the file was cut short at byte {}",
                              input_.path(), input_.offset() + bytes.size()));
    }
    return bytes;
  }

  // Without its checksum.
  Bytes next_record() {
    const size_t body_bytes = load_little_endian<uint32_t>(&peek_whole(kRecordPrefixBytes)[1]);
    if (body_bytes > kMaxDumpRecordBytes) throw FormatError("a record's length is over the limit");
    const size_t checked_bytes = kRecordPrefixBytes + body_bytes;
    const Bytes record = peek_whole(checked_bytes + kRecordChecksumBytes);
    if (load_little_endian<uint32_t>(&record[checked_bytes]) !=
        checksum(record.first(checked_bytes))) {
      throw FormatError("a record's checksum is wrong");
    }
    return record.first(checked_bytes);
  }

  void deliver(uint8_t tag, Bytes bytes) {
    Decoder body(bytes);
    const auto dump_tag = static_cast<DumpTag>(tag);
    if ((dump_tag == DumpTag::kStart) != (input_.offset() == DumpHeader::kBytes)) {
      throw FormatError("the start record is not the first");
    }
    switch (dump_tag) {
      case DumpTag::kStart: return read_start(body);
      case DumpTag::kRoots: return read_entries(body, &DumpSink::on_root);
      case DumpTag::kObjects: return read_pieces(body);
      case DumpTag::kEphemerons: return read_entries(body, &DumpSink::on_ephemeron);
      case DumpTag::kOrigins: return read_origins(body);
      case DumpTag::kClasses: return read_entries(body, &DumpSink::on_class);
      case DumpTag::kClassAssemblies: return read_entries(body, &DumpSink::on_class_assembly);
      case DumpTag::kThreadStatics: return read_entries(body, &DumpSink::on_thread_static);
      case DumpTag::kFields: return read_entries(body, &DumpSink::on_field);
      case DumpTag::kDeclaredTypes: return read_entries(body, &DumpSink::on_declared_type);
      case DumpTag::kEnumMembers: return read_entries(body, &DumpSink::on_enum_member);
      case DumpTag::kRootRanges: return read_entries(body, &DumpSink::on_root_range);
      case DumpTag::kEnd: return read_end(body);
    }
    deliver_record(tag, bytes, sink_);
  }

  template <class Entry>
  void read_entries(Decoder& body, void (DumpSink::*receive)(const Entry&)) {
    while (!body.at_end()) (sink_.*receive)(body.read<Entry>());
  }

  void read_start(Decoder& body) {
    start_ = body.read<DumpStart>();
    if (start_.pointer_bytes != 4 && start_.pointer_bytes != 8) {
      throw FormatError("pointers have neither 4 nor 8 bytes");
    }
    sink_.on_start(header_, start_);
  }

  void read_pieces(Decoder& body) {
    while (!body.at_end()) {
      if (const uint64_t class_number = body.varint(); class_number != 0) {
        read_head(body, class_number - 1);
      } else if (objects_ == 0) {
        throw FormatError("an object is continued before any has begun");
      }
      uint64_t offset = 0;
      uint64_t target = object_.address;
      for (uint64_t count = body.varint(); count > 0; --count) {
        offset += unzigzag(body.varint());
        target += unzigzag(body.varint());
        if (offset > object_.bytes - start_.pointer_bytes || offset % 4 != 0) {
          throw FormatError("a reference lies outside its object's fields");
        }
        sink_.on_reference(offset, target);
      }
      read_contents(body);
    }
  }

  void read_contents(Decoder& body) {
    uint64_t size = body.varint();
    if (header_.version >= 2) {
      if (size % 2 != 0) advance_in_contents(body.varint());
      size /= 2;
    }
    const uint64_t offset = contents_offset_;
    advance_in_contents(size);
    if (size != 0) sink_.on_contents(offset, body.take(size));
  }

  void advance_in_contents(uint64_t bytes) {
    if (bytes > object_.bytes - start_.object_header_bytes() - contents_offset_) {
      throw FormatError("contents outgrow their object");
    }
    contents_offset_ += bytes;
  }

  void read_head(Decoder& body, uint64_t class_id) {
    if (class_id >= kMaxClasses) throw FormatError("an object's class is out of range");
    if (++objects_ > kMaxObjects) throw FormatError("there are too many objects");
    object_.class_id = static_cast<ClassId>(class_id);
    object_.address += unzigzag(body.varint());
    object_.bytes = body.varint();
    object_.length = body.varint();
    if (object_.bytes < start_.object_header_bytes() || object_.bytes > kMaxObjectBytes ||
        object_.length > object_.bytes) {
      throw FormatError("an object's size is out of range");
    }
    contents_offset_ = 0;
    sink_.on_object(object_);
  }

  void read_origins(Decoder& body) {
    while (!body.at_end()) {
      origin_.address += unzigzag(body.varint());
      body.get(origin_.context);
      body.get(origin_.birth_epoch);
      if (header_.version >= 2) body.get(origin_.age_band.emplace());
      sink_.on_origin(origin_);
    }
  }

  void read_end(Decoder& body) {
    const auto end = body.read<DumpEnd>();
    if (end.objects != objects_ || end.offset != input_.offset()) {
      throw FormatError("records are missing or repeated");
    }
    sink_.on_dump_end(end);
    ended_ = true;
  }

  Input input_;
  DumpHeader header_;
  DumpSink& sink_;
  DumpStart start_;
  ObjectHead object_;
  Origin origin_;
  uint64_t contents_offset_ = 0;
  uint64_t objects_ = 0;
  bool ended_ = false;
};

}  // namespace

void read_dump(const std::string& path, DumpSink& sink, const ProgressCallback& report_progress) {
  DumpReader(path, sink).read(report_progress);
}

}  // namespace heapbuddy
