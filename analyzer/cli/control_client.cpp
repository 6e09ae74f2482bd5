#include "analyzer/cli/control_client.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <memory>
#include <optional>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/control_protocol.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::nanoseconds kDefaultTimeout = std::chrono::minutes(5);
constexpr int kMillisecondsBetweenChecks = 200;

struct Target {
  pid_t pid = 0;
  uint64_t start_unix_us = 0;  // 0 for whichever run has that pid

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("process {} {}", pid, cause));
  }
};

Target writer_of(const std::string& path) {
  struct : RecordSink {
    void on_process(const Process& recorded) override { process = recorded; }
    Process process;
  } first;
  const std::unique_ptr<LogReader> log = open_log(path);
  if (!log->has_writer()) throw Error(path + ": the program that wrote it is no longer recording");
  log->read_next(first);
  if (first.process.pid == 0 || first.process.pid > INT32_MAX) {
    throw Error(path + ": the log does not say which process writes it; give its pid");
  }
  return {static_cast<pid_t>(first.process.pid), first.process.start_unix_us};
}

Target target_of(const std::string& operand) {
  const bool is_pid = !operand.empty() && operand.find_first_not_of("0123456789") == operand.npos;
  return is_pid ? Target{static_cast<pid_t>(parse_count("PID", operand, 1, INT32_MAX))}
                : writer_of(operand);
}

// The kernel's letter for the state of a process, or 0 if it does not tell.
char state_of(pid_t pid) {
  const File file(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> start{};
  if (read(file.descriptor(), start.data(), start.size() - 1) <= 0) return 0;
  const std::string_view line = start.data();
  const size_t name_end = line.rfind(") ");
  return name_end == line.npos ? '\0' : start[name_end + 2];
}

void require_running(const Target& target) {
  const bool is_gone = kill(target.pid, 0) != 0 && errno == ESRCH;
  const char state = state_of(target.pid);
  if (is_gone || state == 'Z') target.refuse("is not running");
  if (state == 'T') target.refuse("is stopped; let it continue, then try again");
}

File connect_to(const Target& target) {
  File connection = open_control_socket();
  if (!connection) throw SystemError("cannot open a socket", errno);
  const ControlAddress address(target.pid);
  if (connect(connection.descriptor(), address.get(), address.size()) != 0) {
    target.refuse(errno == EAGAIN ? "has too many requests waiting"
                                  : "is not being profiled by heap-buddy");
  }
  const std::optional<ucred> peer = peer_of(connection);
  if (!peer || peer->pid != target.pid) target.refuse("is not being profiled by heap-buddy");
  if (peer->uid != geteuid()) {
    target.refuse(fmt::format("belongs to user {}; only its owner can take a snapshot", peer->uid));
  }
  return connection;
}

std::string await_reply(const Target& target, const File& connection,
                        std::chrono::nanoseconds timeout) {
  const auto start = std::chrono::steady_clock::now();
  pollfd reply{connection.descriptor(), POLLIN, 0};
  while (poll(&reply, 1, kMillisecondsBetweenChecks) <= 0) {
    require_running(target);
    if (std::chrono::steady_clock::now() - start >= timeout) {
      const std::chrono::duration<double, std::milli> waited = timeout;
      target.refuse(fmt::format("did not answer in {}; a longer --timeout may help",
                                format_milliseconds(waited.count())));
    }
  }
  return receive_packet(connection);
}

}  // namespace

ControlReply ask_process(const Invocation& invocation, const std::string& operand,
                         const ControlRequest& request) {
  const auto timeout = invocation.parsed("timeout", parse_duration).value_or(kDefaultTimeout);
  const Target target = target_of(operand);
  require_running(target);
  const File connection = connect_to(target);
  send_packet(connection, request.word,
              std::to_string(target.start_unix_us) +
                  (request.argument.empty() ? "" : " " + request.argument));
  const std::string reply = await_reply(target, connection, timeout);
  if (reply.starts_with(kFailedReply)) {
    target.refuse(
        fmt::format("took no {}: {}", request.outcome, reply.substr(kFailedReply.size())));
  }
  if (!reply.starts_with(kDoneReply)) {
    target.refuse(fmt::format("ended before it had taken a {}", request.outcome));
  }
  return {target.pid, reply.substr(kDoneReply.size())};
}

}  // namespace heapbuddy
