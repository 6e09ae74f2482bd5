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

  // False if the program closed the descriptor, whose number may now mean a file of its own. Safe
  // in a pause.
  bool is_still_ours() const;

  // Reads as pread() does, from the path if the program has closed the descriptor. Safe in a pause.
  ssize_t read_at(uint64_t offset, std::span<char> buffer) const;

  // If the program has closed the descriptor, opens the same file for writing, should `path` still
  // lead to it.
  void recover(const std::string& path);

  // Null, or why writing would be useless or harmful.
  const char* fault() const;

  void close();

 private:
  File file_;
  std::string path_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  bool is_regular_ = false;
};

HeldFile hold_for_reading(const char* path);

// A descriptor held in reserve, so that a program at its limit on open files can still be dumped.
class SpareDescriptor {
 public:
  SpareDescriptor() { acquire(); }

  // Gives the number up if the process has no other free.
  void release_if_needed();
  // Takes one again, if it was given up.
  void acquire();

 private:
  HeldFile file_;
};

}  // namespace heapbuddy
