#include "profiler/output/log_destination.h"

#include <utility>

#include "libheapbuddy/format/record_sink.h"
#include "libheapbuddy/format/version6_writer.h"
#include "profiler/output/packed_log.h"
#include "profiler/output/write_checks.h"
#include "profiler/support/messages.h"

namespace heapbuddy {
namespace {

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

std::unique_ptr<LogDestination> open_destination(const std::string& path,
                                                 const Settings& settings) {
  HeldFile file = create_log_file(path, settings);
  reserve_against_children(file.path());
  if (settings.format != kPackedVersion) return std::make_unique<Version6Log>(std::move(file));
  return std::make_unique<PackedLog>(std::move(file), settings.max_log_bytes);
}

}  // namespace heapbuddy
