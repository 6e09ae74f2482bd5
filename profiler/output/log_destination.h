#pragma once

#include <memory>
#include <string>

#include "libheapbuddy/format/header.h"
#include "libheapbuddy/format/settings.h"
#include "profiler/output/log_file.h"

namespace heapbuddy {

// Takes records to the disk: packed, or in the classic format. For the writer thread.
class LogDestination {
 public:
  virtual ~LogDestination() = default;

  // Appends whole records and then refreshes the header, so the header never promises more than
  // the file holds. Throws an Error that names the cause.
  virtual void write(Bytes records, Header header) = 0;

  // After a failed write: tries to replace the incomplete record with these final ones.
  virtual void write_after_failure(Bytes /*last_records*/) {}

  virtual void close() = 0;
  virtual const std::string& path() const = 0;
};

// `path` is expanded already. Throws an Error.
std::unique_ptr<LogDestination> open_destination(const std::string& path, const Settings& settings);

}  // namespace heapbuddy
