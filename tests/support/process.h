#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace heapbuddy::test {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Outcome {
  int status = 0;  // the exit status, or 128 plus the signal
  std::string out;
  std::string err;
  uint64_t peak_rss_bytes = 0;
};

// A program started in the current folder, with NAME=value additions to its environment. Every
// wait is bounded and throws when it runs out, and the destructor kills what is still running.
class Child {
 public:
  explicit Child(const Words& command, const Words& environment = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void send_line(const std::string& line = "") const;
  void await_output(const std::string& text);
  void send_signal(int signal) const;

  // Closes the program's input, then waits for it to end.
  Outcome wait(std::chrono::seconds timeout = 180s);

 private:
  bool has_ended();

  std::string name_;
  pid_t pid_ = -1;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  bool ended_ = false;
  Outcome outcome_;
};

Outcome run(const Words& command, const Words& environment = {});

// Polls until `condition` holds. False if it never did.
bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout = 60s);

}  // namespace heapbuddy::test
