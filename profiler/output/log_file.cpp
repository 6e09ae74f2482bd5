#include "profiler/output/log_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/header.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/records.h"
#include "profiler/support/messages.h"

namespace heapbuddy {
namespace {

constexpr mode_t kPrivate = 0600;
constexpr uint64_t kMegabyte = uint64_t{1} << 20;
constexpr const char* kAncestorsLog = "HEAP_BUDDY_PARENT_LOG";

File open_or_throw(const std::string& path, int flags) {
  File file =
      away_from_standard_streams(File(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, kPrivate)));
  if (!file) throw SystemError("cannot write " + path, errno);
  return file;
}

bool is_companion_suffix(std::string_view suffix) {
  const size_t digits_end = suffix.find_first_not_of("0123456789", 1);
  return suffix == ".types" ||
         (suffix.starts_with('.') && digits_end > 1 && digits_end != std::string_view::npos &&
          suffix.substr(digits_end) == ".heap");
}

// ".types" and ".N.heap", for each such file that lies beside the log.
std::vector<std::string> companion_suffixes(const std::string& path) {
  const size_t name_start = path.rfind('/') + 1;
  const std::string folder = name_start == 0 ? "." : path.substr(0, name_start);
  const std::string_view log_name = std::string_view(path).substr(name_start);
  std::vector<std::string> suffixes;
  for (const std::string& name : names_in(folder)) {
    if (name.starts_with(log_name) && is_companion_suffix(name.substr(log_name.size()))) {
      suffixes.emplace_back(name.substr(log_name.size()));
    }
  }
  return suffixes;
}

// Whether the last record is an End that names a signal.
bool was_terminated(const File& log, off_t size) {
  std::array<uint8_t, kRecordPrefixBytes + 3 * kMaxVarintBytes + kRecordChecksumBytes> tail{};
  const auto length = static_cast<off_t>(tail.size());
  if (size < length || pread(log.descriptor(), tail.data(), length, size - length) != length) {
    return false;
  }
  const Bytes unchecked = Bytes(tail).first(tail.size() - kRecordChecksumBytes);
  for (Bytes record = unchecked; record.size() > kRecordPrefixBytes; record = record.subspan(1)) {
    if (record[0] == static_cast<uint8_t>(End::kTag) &&
        checksum(record) == load_little_endian<uint32_t>(&tail[unchecked.size()])) {
      return Decoder(record.subspan(kRecordPrefixBytes)).read<End>().signal.has_value();
    }
  }
  return false;
}

// The caller holds the log's lock, so no other profiler is choosing a name for it.
void set_aside(const std::string& path, const char* label) {
  std::string kept;
  for (int number = 1; kept.empty() || is_taken(kept) || !companion_suffixes(kept).empty();
       ++number) {
    kept = path + label + std::to_string(number);
  }
  if (rename(path.c_str(), kept.c_str()) != 0) {
    throw SystemError("cannot set the unfinished log " + path + " aside", errno);
  }
  for (const std::string& suffix : companion_suffixes(path)) {
    rename((path + suffix).c_str(), (kept + suffix).c_str());
  }
  print_message("kept the unfinished log of an earlier run as " + kept);
}

std::optional<Identity> identity_of(const File& file, std::array<uint8_t, kIdentityBytes>& start) {
  const ssize_t length = pread(file.descriptor(), start.data(), start.size(), 0);
  return identify(Bytes(start).first(std::max<ssize_t>(length, 0)));
}

// Whether the file is a log or still empty, and nothing writes it.
bool is_abandoned_log(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  std::array<uint8_t, kIdentityBytes> start{};
  return file && !has_writer(file.descriptor()) &&
         (lseek(file.descriptor(), 0, SEEK_END) == 0 ||
          identity_of(file, start).value_or(Identity{}).label == kLogLabel);
}

void make_empty_and_private(const File& file, const std::string& path) {
  if (ftruncate(file.descriptor(), 0) != 0) throw SystemError("cannot write " + path, errno);
  fchmod(file.descriptor(), kPrivate);
}

}  // namespace

HeldFile create_log_file(const std::string& path, bool has_types_file) {
  struct stat named {};
  if (stat(path.c_str(), &named) == 0 && !S_ISREG(named.st_mode)) {
    // O_NONBLOCK makes a pipe with no reader an error instead of a hang.
    return {open_or_throw(path, O_WRONLY | O_NONBLOCK), path};
  }
  const std::string own_path = path + "." + std::to_string(getpid());
  if (const char* ancestors = std::getenv(kAncestorsLog);
      ancestors != nullptr && ancestors == absolute_path(path)) {
    return create_log_file(own_path, has_types_file);
  }
  File file = open_or_throw(path, O_RDWR | O_CREAT);
  if (!take_writer_lock(file.descriptor())) return create_log_file(own_path, has_types_file);
  struct stat opened {};
  fstat(file.descriptor(), &opened);
  if (stat(path.c_str(), &named) != 0 || named.st_ino != opened.st_ino) {
    return create_log_file(path, has_types_file);  // another profiler set it aside just now
  }
  bool was_classic = false;
  if (opened.st_size > 0) {
    std::array<uint8_t, kIdentityBytes> start{};
    const std::optional<Identity> identity = identity_of(file, start);
    if (!identity || identity->label != kLogLabel) {
      throw Error(path + " exists and is not a heap-buddy log; remove it or choose another path");
    }
    if (!identity->clean_exit) {
      set_aside(path, was_terminated(file, opened.st_size) ? ".terminated-" : ".crashed-");
      return create_log_file(path, has_types_file);
    }
    was_classic = identity->version < kPlainVersion;
  }
  if (has_types_file && !was_classic && stat((path + ".types").c_str(), &named) == 0 &&
      named.st_size > 0) {
    throw Error(path +
                ".types exists and belongs to no log here; remove it or choose another path");
  }
  make_empty_and_private(file, path);
  return {std::move(file), path};
}

File create_replacement_file(const std::string& path, const HeldFile& log) {
  if (is_abandoned_log(path)) unlink(path.c_str());
  File file = open_or_throw(path, O_RDWR | O_CREAT | O_EXCL);
  take_writer_lock(file.descriptor());
  // An operator may have let others read the log.
  struct stat status {};
  fstat(log.descriptor(), &status);
  const bool has_same_owners = fchown(file.descriptor(), status.st_uid, status.st_gid) == 0;
  fchmod(file.descriptor(), status.st_mode & (has_same_owners ? ACCESSPERMS : S_IRWXU));
  return file;
}

HeldFile create_types_file(const std::string& log_path) {
  const std::string path = log_path + ".types";
  File file = open_or_throw(path, O_WRONLY | O_CREAT);
  make_empty_and_private(file, path);
  return {std::move(file), path};
}

void reserve_against_children(const std::string& path) {
  const char* inherited_options = std::getenv("MONO_ENV_OPTIONS");
  if (inherited_options != nullptr && std::strstr(inherited_options, "heap-buddy") != nullptr) {
    setenv(kAncestorsLog, absolute_path(path).c_str(), 0);
  }
}

bool leaves_room_on_disk(int descriptor, uint64_t bytes) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return true;
  const DiskSpace disk = disk_space_of(descriptor);
  return disk.has_room(bytes + std::min(disk.total_bytes / 40, 16 * kMegabyte));
}

uint64_t disk_reserve_for_dump(int descriptor) {
  const DiskSpace disk = disk_space_of(descriptor);
  return std::max(std::min(disk.total_bytes / 10, 64 * kMegabyte),
                  std::min(disk.free_bytes / 2, 1024 * kMegabyte));
}

bool is_being_recorded(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return errno != ENOENT;
  // A log that max-size has replaced just now has lost its lock.
  return has_writer(file.descriptor()) ||
         !is_same_file(path, "/proc/self/fd/" + std::to_string(file.descriptor()));
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    names.emplace_back(entry->d_name);
  }
  return names;
}

bool is_taken(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool is_same_file(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

std::string absolute_path(const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  if (path.starts_with('/') || getcwd(folder.data(), folder.size()) == nullptr) return path;
  return std::string(folder.data()) + "/" + path;
}

}  // namespace heapbuddy
