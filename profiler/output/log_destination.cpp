#include "profiler/output/log_destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/record_sink.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/version6_writer.h"
#include "profiler/support/messages.h"

namespace heapbuddy {
namespace {

uint64_t size_of(const HeldFile& file) {
  struct stat status {};
  fstat(file.descriptor(), &status);
  return status.st_size;
}

Error truncation_of(const HeldFile& file) {
  return Error(file.path() +
               " was truncated by another program, as logrotate's copytruncate does (the copy that "
               "it made can be read; exclude this log from rotation)");
}

// `size` is how long this process has made the file.
void require_writable(const HeldFile& file, uint64_t size, uint64_t more_bytes) {
  if (const char* fault = file.fault()) throw Error("cannot write " + file.path() + ": " + fault);
  if (file.is_regular() && size_of(file) < size) throw truncation_of(file);
  if (more_bytes != 0 && !leaves_room_on_disk(file.descriptor(), more_bytes)) {
    throw SystemError("cannot write " + file.path(), ENOSPC);
  }
}

void require_written(const HeldFile& file, int error) {
  if (error != 0) throw SystemError("cannot write " + file.path(), error);
}

class Version7Log final : public LogDestination {
 public:
  explicit Version7Log(HeldFile file) : file_(std::move(file)) {}

  void write(Bytes records, Header header) override {
    require_writable(file_, size_, records.size());
    if (size_ == 0) begin(header, records);
    append(records);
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

  void write_after_failure(Bytes last_records) override {
    if (!file_.is_regular() || file_.fault() != nullptr) return;
    // A truncated log has lost its definitions and cannot be read. It is replaced by a short log
    // that names the cause.
    const bool is_truncated = size_of(file_) < size_ || !has_start();
    if (ftruncate(file_.descriptor(), static_cast<off_t>(is_truncated ? 0 : size_)) != 0) return;
    if (is_truncated) write_all(file_.descriptor(), start_.view(), 0);
    write_all(file_.descriptor(), last_records, is_truncated ? start_.size() : size_);
  }

  void close() override { file_.close(); }
  const std::string& path() const override { return file_.path(); }

 private:
  void begin(Header header, Bytes first_records) {
    header.committed_bytes = kHeaderBytes;
    start_.append(encode_header(header));
    append(start_.view());
    start_.append(first_records);
  }

  bool has_start() const {
    uint8_t tag = 0;
    return pread(file_.descriptor(), &tag, 1, kHeaderBytes) == 1 && tag != 0;
  }

  void append(Bytes bytes) {
    if (bytes.empty()) return;
    require_written(file_, write_all(file_.descriptor(), bytes));
    size_ += bytes.size();
  }

  HeldFile file_;
  uint64_t size_ = 0;
  ByteBuffer start_;  // the first header, and the records that came with it
  Header written_;
};

class Version6Log final : public LogDestination {
 public:
  explicit Version6Log(HeldFile file)
      : file_(std::move(file)),
        types_(create_types_file(file_.path())),
        writer_(file_.descriptor(), types_.descriptor(),
                [](const std::string& text) { print_message(text); }) {}

  void write(Bytes records, Header /*header*/) override {
    require_writable(file_, size_, records.size());
    require_writable(types_, types_size_, 0);
    deliver_records(records, writer_);
    require_written(file_, writer_.flush());
    size_ = size_of(file_);
    types_size_ = size_of(types_);
  }

  void close() override {
    file_.close();
    types_.close();
  }
  const std::string& path() const override { return file_.path(); }

 private:
  HeldFile file_;
  HeldFile types_;
  uint64_t size_ = 0;
  uint64_t types_size_ = 0;
  Version6Writer writer_;
};

}  // namespace

std::unique_ptr<LogDestination> open_destination(const std::string& path, uint32_t format) {
  HeldFile file = create_log_file(path, format != kFormatVersion);
  reserve_against_children(file.path());
  if (format == kFormatVersion) return std::make_unique<Version7Log>(std::move(file));
  return std::make_unique<Version6Log>(std::move(file));
}

}  // namespace heapbuddy
