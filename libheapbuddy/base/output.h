#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// Where a result goes: standard output, or a file that appears whole or not at all.
class Output {
 public:
  // An empty path or "-" is standard output. Throws an Error if the path is one of `inputs`, or
  // holds a recording, which could not be made again.
  explicit Output(const std::string& path = {}, const std::vector<std::string>& inputs = {});
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  void write(Bytes bytes) { write(text_of(bytes)); }
  void flush();

  // Without this call a file is discarded, and what was at its path stays.
  void commit();

  bool is_terminal() const;

 private:
  int descriptor() const;

  std::string path_;
  std::string temporary_path_;
  File file_;
  std::string buffer_;
};

// Whoever read our standard output has gone, as `head` does. Not worth a message.
struct OutputClosed {};

}  // namespace heapbuddy
