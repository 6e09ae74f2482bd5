#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// Where a result goes: standard output, or a file that appears whole or not at all.
class Output {
 public:
  // Throws an Error if the existing file at `path` must not be replaced.
  using ReplacementCheck = void (*)(const std::string& path);

  Output();  // standard output
  // An empty path or "-" is standard output. Throws an Error if the file is one of `inputs`.
  Output(const std::string& path, const std::vector<std::string>& inputs,
         ReplacementCheck check_replacement);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  void write(Bytes bytes) { write(text_of(bytes)); }
  // Writes the rest of `source`.
  void copy_from(const File& source);
  void flush();

  // Without this call a file is discarded, and what was at its path stays.
  void commit();

  // The same for a new file, under another name in its folder. False if that name is taken.
  bool commit_unless_taken(const std::string& path);

  bool is_terminal() const;
  // Whether it is a file of its own, rather than a pipe, a device or standard output.
  bool is_new_file() const { return is_new_file_; }
  int descriptor() const;
  const std::string& path() const { return path_; }

 private:
  void create_new_file();

  std::string path_;
  bool is_new_file_ = false;
  std::string temporary_path_;  // empty while the new file has no name
  File file_;
  std::string buffer_;
};

// Whoever read our standard output has gone, as `head` does. Not worth a message.
struct OutputClosed {};

}  // namespace heapbuddy
