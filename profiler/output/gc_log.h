#pragma once

#include <deque>
#include <string>

#include "libheapbuddy/log/record_sink.h"
#include "profiler/output/log_file.h"

namespace heapbuddy {

// gclog=: a row for each collection, written by the writer thread as the records pass by.
class GcLog final : public RecordSink {
 public:
  // "stderr", "stdout" or a file to append to. Throws an Error.
  explicit GcLog(const std::string& destination);

  void on_process(const Process& process) override { process_ = process; }
  void on_collection(const Collection& collection) override;
  void on_reason(const Reason& reason) override;
  void on_end(const End& end) override;

  // A row waits for its reason, which may never come. This writes those that waited since the
  // previous call.
  void on_tick();

 private:
  enum class Style { kShort, kTable, kJsonLines };

  struct Row : Collection {
    std::string reason;
    bool has_waited = false;
  };

  void write_rows(size_t count);
  std::string table_line(const std::string& label, const Row& row, bool is_total);
  std::string json_line(const Row& row) const;
  void write(const std::string& text);

  Style style_ = Style::kShort;
  HeldFile file_;
  int descriptor_ = -1;
  Process process_;
  std::deque<Row> waiting_;
  Row total_;
  bool has_heading_ = false;
};

}  // namespace heapbuddy
