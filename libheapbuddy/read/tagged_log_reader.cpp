#include "libheapbuddy/read/tagged_log_reader.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <fmt/format.h>
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/packing.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/read/file_reader.h"

namespace heapbuddy {
namespace {

HeaderBytes read_header(Input& input) {
  // A read can overlap the writer's refresh of the header and see parts of two.
  constexpr int kAttempts = 20;
  for (int attempt = 1;; ++attempt) {
    const Bytes start = input.peek(kHeaderBytes);
    if (start.size() < kHeaderBytes) {
      throw Error(input.path() + ": the file ends inside its header");
    }
    HeaderBytes bytes;
    std::copy(start.begin(), start.end(), bytes.begin());
    if (decode_header(bytes)) {
      input.skip(kHeaderBytes);
      return bytes;
    }
    if (attempt == kAttempts || (attempt > 1 && !input.has_writer())) {
      throw Error(input.path() + ": corrupt header: its checksum is wrong");
    }
    if (attempt > 1) usleep(1000);
    input.refresh();
  }
}

class TaggedLogReader final : public FileReader {
 public:
  explicit TaggedLogReader(Input input)
      : FileReader(std::move(input)), first_header_(read_header(input_)) {
    header_ = decode_header(first_header_).value_or(Header{});
    format_.version = header_.version;
    format_.description = fmt::format("version {} log", header_.version);
  }

  // The offset stays at a packed record until all that it holds has been delivered.
  bool read_next(RecordSink& sink) override {
    try {
      if (!unpacker_.has_next()) {
        const Bytes record = next_record();
        if (record.empty()) return deliver_marked_end(sink);
        record_bytes_ = record.size() + kRecordChecksumBytes;
        const Bytes body = record.subspan(kRecordPrefixBytes);
        if (static_cast<Tag>(record[0]) == Tag::kPacked && header_.version == kPackedVersion) {
          unpacker_.expand(body);
        } else {
          deliver_record(record[0], body, sink);
        }
      }
      if (unpacker_.has_next()) unpacker_.deliver_next(sink);
      if (!unpacker_.has_next()) input_.skip(record_bytes_);
      return true;
    } catch (const FormatError& error) {
      throw input_.corrupt_record(error.what());
    }
  }

  bool is_superseded() const override {
    ByteBuffer last_record;
    RecordWriter(last_record, Tag::kSuperseded).add_encoded({});
    std::array<uint8_t, kRecordPrefixBytes + kRecordChecksumBytes> tail{};
    const InputFile& file = input_.file();
    return pread(file.descriptor(), tail.data(), tail.size(),
                 static_cast<off_t>(file.size() - tail.size())) > 0 &&
           std::ranges::equal(tail, last_record);
  }

 private:
  // The header may have been marked since it was read. A compressed file's cannot have been.
  bool deliver_marked_end(RecordSink& sink) {
    HeaderBytes current{};
    const bool is_marked =
        is_marked_as_stopped(first_header_) ||
        (pread(input_.file().descriptor(), current.data(), current.size(), 0) > 0 &&
         is_marked_as_stopped(current));
    if (!is_marked || std::exchange(has_delivered_mark_, true)) return false;
    sink.on_end({decode_header(current).value_or(header_).time_us, Ending::kStopped});
    return true;
  }

  // The next record without its checksum; empty at the end of the file or at a torn tail.
  Bytes next_record() {
    const Bytes prefix = input_.peek(kRecordPrefixBytes);
    if (prefix.size() < kRecordPrefixBytes) return {};
    if (input_.offset() == kHeaderBytes && prefix[0] == 0) {
      return refuse(fmt::format("the first records are zeros, {}", kTruncationHint));
    }
    const size_t body_bytes = load_little_endian<uint32_t>(&prefix[1]);
    if (body_bytes > kMaxRecordBytes) return refuse("its length is over the limit");

    const size_t checked_bytes = kRecordPrefixBytes + body_bytes;
    const size_t whole_bytes = checked_bytes + kRecordChecksumBytes;
    if (is_committed() && input_.offset() + whole_bytes > header_.committed_bytes) {
      return refuse("its length is wrong");
    }
    const Bytes record = input_.peek(whole_bytes);
    if (record.size() < whole_bytes) return {};
    if (load_little_endian<uint32_t>(&record[checked_bytes]) !=
        checksum(record.first(checked_bytes))) {
      return refuse("its checksum is wrong");
    }
    return record.first(checked_bytes);
  }

  bool is_committed() const { return input_.offset() < header_.committed_bytes; }

  Bytes refuse(const std::string& cause) const {
    if (is_committed()) throw FormatError(cause);
    return {};
  }

  const HeaderBytes first_header_;
  bool has_delivered_mark_ = false;
  RecordUnpacker unpacker_;
  size_t record_bytes_ = 0;
};

}  // namespace

std::unique_ptr<LogReader> open_tagged_log(Input input) {
  return std::make_unique<TaggedLogReader>(std::move(input));
}

}  // namespace heapbuddy
