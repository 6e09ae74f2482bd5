#include "profiler/output/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/header.h"
#include "profiler/output/earlier_runs.h"
#include "profiler/output/paths.h"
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

// False if the log is a finished one that can only be overwritten, as when it is mounted by itself.
// Refusing that would keep the program from starting.
bool keep_earlier_run(const RecordedRun& run, bool is_quiet) {
  const bool is_finished = run.outcome == RecordedRun::Outcome::kFinished;
  if (const std::optional<std::string> kept = set_aside(run)) {
    if (!is_finished || !is_quiet) print_message("kept the log of an earlier run as " + *kept);
    return true;
  }
  const SystemError error("cannot set the earlier log " + run.log + " aside", errno);
  if (!is_finished || error.is_shortage()) throw SystemError(error);
  print_message(std::string(error.what()) + "; it is replaced");
  return false;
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

HeldFile create_log_file(const std::string& path, const Settings& settings) {
  struct stat named {};
  if (stat(path.c_str(), &named) == 0 && !S_ISREG(named.st_mode)) {
    // O_NONBLOCK makes a pipe with no reader an error instead of a hang.
    return {open_or_throw(path, O_WRONLY | O_NONBLOCK), path};
  }
  const std::string own_path = path + "." + std::to_string(getpid());
  if (const char* ancestors = std::getenv(kAncestorsLog);
      ancestors != nullptr && ancestors == absolute_path(path)) {
    return create_log_file(own_path, settings);
  }
  File file = open_or_throw(path, O_RDWR | O_CREAT);
  if (!take_writer_lock(file.descriptor())) return create_log_file(own_path, settings);
  struct stat opened {};
  fstat(file.descriptor(), &opened);
  if (stat(path.c_str(), &named) != 0 || named.st_ino != opened.st_ino) {
    return create_log_file(path, settings);  // another profiler set it aside just now
  }
  const std::optional<RecordedRun> earlier = run_at(path);
  if (opened.st_size > 0 && !earlier) {
    throw Error(path + " exists and is not a heap-buddy log; remove it or choose another path");
  }
  if (settings.format != kPackedVersion && !(earlier && earlier->is_classic) &&
      stat((path + ".types").c_str(), &named) == 0 && named.st_size > 0) {
    throw Error(path +
                ".types exists and belongs to no log here; remove it or choose another path");
  }
  if (earlier && keep_earlier_run(*earlier, settings.quiet)) return create_log_file(path, settings);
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

}  // namespace heapbuddy
