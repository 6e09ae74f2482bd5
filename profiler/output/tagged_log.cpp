#include "profiler/output/tagged_log.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/record_writer.h"
#include "profiler/output/write_checks.h"

namespace heapbuddy {

void TaggedLog::write(Bytes records, Header header) {
  header.version = kPackedVersion;
  require_writable(file_, size_, records.size());
  if (size_ == 0) begin(header, records);
  append(records);
  checksum_ = checksum(records, checksum_);
  // If the file was truncated just before the write, it has the expected size but begins with
  // zeros.
  if (file_.is_regular() && !records.empty() && !has_start()) throw truncation_of(file_);
  header.committed_bytes = size_;
  // A pipe keeps its first header, and its reader relies on the records.
  if (!file_.is_regular() || header == written_) return;
  // One write within one page: a killed process leaves the old header or the new.
  require_written(file_, write_all(file_.descriptor(), encode_header(header), 0));
  written_ = header;
}

void TaggedLog::write_after_failure(Bytes last_records, const std::string& absolute_path) {
  if (file_.is_regular()) file_.recover(absolute_path);
  if (file_.fault() != nullptr) return;
  if (!file_.is_regular()) {
    write_all(file_.descriptor(), last_records);
    return;
  }
  // A truncated log has lost its definitions and cannot be read. It is replaced by a short log
  // that names the cause.
  const bool is_truncated = size_of(file_) < size_ || !has_start();
  if (ftruncate(file_.descriptor(), static_cast<off_t>(is_truncated ? 0 : size_)) != 0) return;
  if (is_truncated) write_all(file_.descriptor(), start_.view(), 0);
  const uint64_t end = is_truncated ? start_.size() : size_;
  if (write_all(file_.descriptor(), last_records, end) == 0 || is_truncated) return;
  // Without an end the program would read as killed. The header needs no more room.
  HeaderBytes header = encode_header(written_);
  mark_as_stopped(header);
  write_all(file_.descriptor(), header, 0);
}

ByteBuffer TaggedLog::read_records() const {
  require_writable(file_, size_, 0);
  ByteBuffer records;
  const size_t count = size_ - std::min<uint64_t>(size_, kHeaderBytes);
  if (count == 0) return records;
  if (records.prepare(count) == nullptr) throw std::bad_alloc();
  const ssize_t arrived = pread(file_.descriptor(), records.data(), count, kHeaderBytes);
  if (arrived < 0) throw SystemError("cannot read " + path(), errno);
  records.commit(arrived);
  if (checksum(records.view()) != checksum_) {
    throw Error(path() + " was changed by another program");
  }
  return records;
}

void TaggedLog::begin(Header header, Bytes first_records) {
  header.committed_bytes = kHeaderBytes;
  start_.append(encode_header(header));
  append(start_.view());
  start_.append(first_records.first(
      kRecordPrefixBytes + load_little_endian<uint32_t>(&first_records[1]) + kRecordChecksumBytes));
}

bool TaggedLog::has_start() const {
  uint8_t tag = 0;
  return pread(file_.descriptor(), &tag, 1, kHeaderBytes) == 1 && tag != 0;
}

void TaggedLog::append(Bytes bytes) {
  if (bytes.empty()) return;
  require_written(file_, write_all(file_.descriptor(), bytes));
  size_ += bytes.size();
}

}  // namespace heapbuddy
