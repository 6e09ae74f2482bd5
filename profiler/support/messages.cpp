#include "profiler/support/messages.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <mutex>
#include <string>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxPendingBytes = size_t{64} << 10;

struct PendingText {
  std::mutex lock;
  std::string text;
};

// The pending text is never destroyed, as other threads may print while the process exits.
PendingText& pending() {
  static auto* const lines = new PendingText;
  return *lines;
}

void write_what_fits(std::string& text) {
  while (!text.empty()) {
    const size_t length = std::min<size_t>(text.find('\n') + 1, PIPE_BUF);
    if (!can_write_now(STDERR_FILENO, length)) return;
    write_all(STDERR_FILENO, bytes_of(text).first(length));
    text.erase(0, length);
  }
}

}  // namespace

bool can_write_now(int descriptor, size_t bytes) {
  pollfd stream{descriptor, POLLOUT, 0};
  if (TEMP_FAILURE_RETRY(poll(&stream, 1, 0)) <= 0) return false;
  if (stream.revents != POLLOUT) return true;  // the write will fail at once
  const int capacity = fcntl(descriptor, F_GETPIPE_SZ);
  int unread = 0;
  if (capacity <= 0 || ioctl(descriptor, FIONREAD, &unread) != 0) return true;
  return unread == 0 || unread + bytes <= static_cast<size_t>(capacity) / 2;
}

void print_message(std::string_view text) {
  std::string line = "heap-buddy: " + std::string(text);
  std::replace_if(
      line.begin(), line.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  const std::lock_guard locked(pending().lock);
  if (pending().text.size() < kMaxPendingBytes) pending().text += line + "\n";
  write_what_fits(pending().text);
}

void flush_messages() {
  const std::unique_lock locked(pending().lock, std::try_to_lock);
  if (locked) write_what_fits(pending().text);
}

}  // namespace heapbuddy
