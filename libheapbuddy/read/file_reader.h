#pragma once

#include "libheapbuddy/read/input.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {

// What the readers of all formats share.
class FileReader : public LogReader {
 public:
  const LogFormat& format() const final { return format_; }
  const Header& header() const final { return header_; }
  uint64_t offset() const final { return input_.offset(); }
  double fraction_read() const final { return input_.fraction_read(); }
  bool has_writer() const final { return input_.has_writer() || is_superseded(); }

 protected:
  explicit FileReader(Input input) : input_(std::move(input)) {}

  Input input_;
  LogFormat format_;
  Header header_;
};

}  // namespace heapbuddy
