#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "libheapbuddy/base/file.h"

namespace heapbuddy::test {
namespace {

int capture_file() {
  const int descriptor = memfd_create("captured", MFD_CLOEXEC);
  fcntl(descriptor, F_SETFL, O_APPEND);
  return descriptor;
}

std::string contents_of(int descriptor) {
  std::string text;
  std::array<char, 65536> block{};
  ssize_t count = 0;
  while ((count = pread(descriptor, block.data(), block.size(), static_cast<off_t>(text.size()))) >
         0) {
    text.append(block.data(), count);
  }
  return text;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Child::Child(const Words& command, const Words& environment)
    : name_(command.front()), output_(capture_file()), errors_(capture_file()) {
  std::array<int, 2> input{};
  if (pipe2(input.data(), O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) {
    dup2(input[0], STDIN_FILENO);
    dup2(output_, STDOUT_FILENO);
    dup2(errors_, STDERR_FILENO);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    // A shell's background job inherits the first as ignored, and nohup's command the second.
    for (const int number : {SIGINT, SIGHUP}) signal(number, SIG_DFL);
    // With random addresses, some word on Mono's stack points into the nursery in about one run of
    // 300, and keeps a dead object alive. Fixed ones make live counts repeatable.
    personality(ADDR_NO_RANDOMIZE);
    unsetenv("COLUMNS");
    for (const std::string& setting : environment) putenv(const_cast<char*>(setting.c_str()));
    execvp(arguments[0], arguments.data());
    perror(arguments[0]);
    _exit(127);
  }
  close(input[0]);
  input_ = input[1];
}

Child::~Child() {
  if (!ended_) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  for (const int descriptor : {input_, output_, errors_}) {
    if (descriptor >= 0) close(descriptor);
  }
}

void Child::send_line(const std::string& line) const { write_all(input_, bytes_of(line + "\n")); }

void Child::send_signal(int signal) const {
  if (!ended_) kill(pid_, signal);
}

void Child::await_output(const std::string& text) {
  const auto has_printed = [&] { return contents_of(output_).find(text) != std::string::npos; };
  eventually([&] { return has_ended() || has_printed(); }, 120s);
  if (!has_printed()) {
    throw std::runtime_error(name_ + " never printed '" + text + "':\n" + contents_of(output_) +
                             contents_of(errors_));
  }
}

Outcome Child::wait(std::chrono::seconds timeout) {
  if (input_ >= 0) close(std::exchange(input_, -1));
  if (!eventually([&] { return has_ended(); }, timeout)) {
    throw std::runtime_error(name_ + " hangs:\n" + contents_of(output_) + contents_of(errors_));
  }
  outcome_.out = contents_of(output_);
  outcome_.err = contents_of(errors_);
  return outcome_;
}

bool Child::has_ended() {
  int status = 0;
  rusage usage{};
  if (!ended_ && wait4(pid_, &status, WNOHANG, &usage) == pid_) {
    ended_ = true;
    outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    outcome_.peak_rss_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
  }
  return ended_;
}

Outcome run(const Words& command, const Words& environment) {
  return Child(command, environment).wait();
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    usleep(3000);
  }
  return true;
}

}  // namespace heapbuddy::test
