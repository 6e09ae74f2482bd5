#include "analyzer/cli/control_client.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <optional>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/process/control_protocol.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::nanoseconds kDefaultTimeout = std::chrono::minutes(5);
constexpr int kMillisecondsBetweenChecks = 200;

struct Target {
  pid_t pid = 0;
  uint64_t start_unix_us = 0;  // 0 for whichever run has that pid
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

// `log` is the one that named the process, if any. Its writer is known to be running somewhere.
File connect_to(const TargetProcess& target, const std::string& log) {
  const auto refuse_absent = [&] {
    if (!log.empty()) {
      throw Error(log +
                  ": the program that writes it cannot be reached from here; if it is in a "
                  "container, or another pid or network namespace, run this there");
    }
    target.require_running();
    target.refuse("is not being profiled by heap-buddy; 'heap-buddy attach' can dump its heap");
  };
  File connection = open_control_socket();
  if (!connection) throw SystemError("cannot open a socket", errno);
  const ControlAddress address(target.pid());
  if (connect(connection.descriptor(), address.get(), address.size()) != 0) {
    if (errno == EAGAIN) target.refuse("has too many requests waiting");
    refuse_absent();
  }
  const std::optional<ucred> peer = peer_of(connection);
  if (!peer || peer->pid != target.pid()) refuse_absent();
  if (peer->uid != geteuid()) {
    target.refuse(fmt::format("belongs to user {}; only its owner can take a snapshot", peer->uid));
  }
  return connection;
}

}  // namespace

Deadline::Deadline(const Invocation& invocation)
    : timeout_(invocation.parsed("timeout", parse_duration).value_or(kDefaultTimeout)) {}

void Deadline::check(const TargetProcess& target, std::string_view advice) const {
  target.require_running();
  if (std::chrono::steady_clock::now() - start_ < timeout_) return;
  const std::chrono::duration<double, std::milli> waited = timeout_;
  target.refuse(
      fmt::format("did not answer in {}; {}", format_milliseconds(waited.count()), advice));
}

void Deadline::await(const TargetProcess& target, const File& source,
                     std::string_view advice) const {
  pollfd input{source.descriptor(), POLLIN, 0};
  while (poll(&input, 1, kMillisecondsBetweenChecks) <= 0) check(target, advice);
}

std::string await_reply(const TargetProcess& target, const File& connection,
                        const Deadline& deadline, const char* outcome) {
  deadline.await(target, connection);
  const std::string reply = receive_packet(connection);
  if (reply.starts_with(kFailedReply)) {
    target.refuse(fmt::format("took no {}: {}", outcome, reply.substr(kFailedReply.size())));
  }
  if (!reply.starts_with(kDoneReply)) {
    target.refuse(fmt::format("ended before it had taken a {}", outcome));
  }
  return reply.substr(kDoneReply.size());
}

ControlReply ask_process(const Invocation& invocation, const std::string& operand,
                         const ControlRequest& request) {
  const Deadline deadline(invocation);
  const auto [pid, start_unix_us] = target_of(operand);
  const TargetProcess target(pid);
  const File connection = connect_to(target, start_unix_us != 0 ? operand : "");
  target.require_running();
  send_packet(
      connection, request.word,
      std::to_string(start_unix_us) + (request.argument.empty() ? "" : " " + request.argument));
  return {pid, await_reply(target, connection, deadline, request.outcome)};
}

}  // namespace heapbuddy
