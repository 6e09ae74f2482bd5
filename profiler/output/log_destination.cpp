#include "profiler/output/log_destination.h"

#include <unistd.h>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/legacy/version6_writer.h"
#include "libheapbuddy/log/record_sink.h"
#include "profiler/support/health.h"

namespace heapbuddy {
namespace {

void require_writable(const HeldFile& file) {
  if (const char* fault = file.fault()) throw Error("cannot write " + file.path() + ": " + fault);
}

void require_written(const HeldFile& file, int error) {
  if (error != 0) throw system_error("cannot write " + file.path(), error);
}

class Version7Log final : public LogDestination {
 public:
  explicit Version7Log(HeldFile file) : file_(std::move(file)) {}

  void write(Bytes records, Header header) override {
    require_writable(file_);
    if (size_ == 0) {
      Header first = header;
      first.committed_bytes = kHeaderBytes;
      append(encode_header(first));
    }
    append(records);
    header.committed_bytes = size_;
    // A pipe keeps its first header, and its reader relies on the records.
    if (!file_.is_regular() || header == written_) return;
    // One write within one page: a killed process leaves the old header or the new.
    require_written(file_, write_all(file_.descriptor(), encode_header(header), 0));
    written_ = header;
  }

  void salvage(Bytes last_records) override {
    if (!file_.is_regular() || file_.fault() != nullptr ||
        ftruncate(file_.descriptor(), static_cast<off_t>(size_)) != 0) {
      return;
    }
    write_all(file_.descriptor(), last_records, size_);
  }

  void close() override { file_.close(); }
  const std::string& path() const override { return file_.path(); }

 private:
  void append(Bytes bytes) {
    if (bytes.empty()) return;
    require_written(file_, write_all(file_.descriptor(), bytes));
    size_ += bytes.size();
  }

  HeldFile file_;
  uint64_t size_ = 0;
  Header written_;
};

class Version6Log final : public LogDestination {
 public:
  explicit Version6Log(HeldFile file)
      : file_(std::move(file)),
        types_(create_types_file(file_.path())),
        writer_(file_.descriptor(), types_.descriptor(),
                [](const std::string& text) { say(text); }) {}

  void write(Bytes records, Header /*header*/) override {
    require_writable(file_);
    require_writable(types_);
    deliver_records(records, writer_);
    require_written(file_, writer_.flush());
  }

  void close() override {
    file_.close();
    types_.close();
  }
  const std::string& path() const override { return file_.path(); }

 private:
  HeldFile file_;
  HeldFile types_;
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
