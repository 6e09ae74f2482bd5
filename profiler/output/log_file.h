#pragma once

#include <sys/types.h>

#include <string>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// A file that the module keeps open for the whole run.
class HeldFile {
 public:
  HeldFile() = default;
  HeldFile(File file, std::string path);

  const std::string& path() const { return path_; }
  int descriptor() const { return file_.descriptor(); }
  bool is_regular() const { return is_regular_; }

  // Null, or why writing would be useless or harmful: the file was deleted, or the program closed
  // the descriptor, whose number may now mean a file of its own.
  const char* fault() const;

  void close();

 private:
  bool is_still_ours() const;

  File file_;
  std::string path_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  bool is_regular_ = false;
};

// Opens the log, empty, private and locked, without ever losing anything:
//  - a finished log is replaced;
//  - an unfinished one is evidence of a crash, and is renamed along with its dumps;
//  - one that a running process holds sends this process to PATH.<pid>;
//  - any other regular file that is not empty is refused, with an Error.
// With `has_types_file`, so is a PATH.types that did not come with a classic log at PATH.
HeldFile create_log_file(const std::string& path, bool has_types_file);
HeldFile create_types_file(const std::string& log_path);

// A child that inherits MONO_ENV_OPTIONS may start after this process has finished its log. This
// leaves word in the environment that sends it to PATH.<pid> all the same.
void reserve_against_children(const std::string& path);

bool is_taken(const std::string& path);  // by anything, a dangling link included
bool is_same_file(const std::string& one, const std::string& other);

// The path made absolute, as the program may change its folder later.
std::string absolute_path(const std::string& path);

}  // namespace heapbuddy
