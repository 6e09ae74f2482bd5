#include "analyzer/top/screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "analyzer/terminal/page.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/text.h"

namespace heapbuddy {
namespace {

// The alternate screen, without cursor or line wrap; and back.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l";

// A terminal that has gone shows as the end of its input, so errors need no handling here.
void send(std::string_view text) { write_all(STDOUT_FILENO, bytes_of(text)); }

const char* rendition_of(Emphasis emphasis) {
  switch (emphasis) {
    case Emphasis::kStrong: return "1";
    case Emphasis::kFaint: return "2";
    case Emphasis::kInverse: return "7";
    case Emphasis::kNone: break;
  }
  return "0";
}

// Arrow and function keys send sequences whose letters must not pass for keys of their own.
std::string without_escape_sequences(std::string_view input) {
  std::string keys;
  for (size_t next = 0; next < input.size(); ++next) {
    if (input[next] != '\x1b') {
      keys += input[next];
    } else if (++next < input.size() && (input[next] == '[' || input[next] == 'O')) {
      ++next;
      while (next < input.size() && input[next] < '@') ++next;
    }
  }
  return keys;
}

}  // namespace

ScreenLine fitted_line(const ScreenLine& line, size_t columns) {
  ScreenLine fitted;
  size_t used = 0;
  for (const Span& span : line) {
    std::string text = printable(span.text);
    used += display_width(text);
    if (used > columns) break;
    fitted.push_back({std::move(text), span.emphasis});
  }
  return fitted;
}

bool Screen::is_available() {
  const char* kind = std::getenv("TERM");
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         (kind == nullptr || std::string_view(kind) != "dumb");
}

Screen::Screen() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGWINCH, SIGCONT, SIGTSTP, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    sigaddset(&watched, signal);
  }
  signals_ = File(signalfd(-1, &watched, SFD_CLOEXEC));
  if (!signals_ || tcgetattr(STDIN_FILENO, &saved_mode_) != 0) {
    throw SystemError("cannot use the terminal", errno);
  }
  sigprocmask(SIG_BLOCK, &watched, &saved_mask_);
  take_terminal();
}

Screen::~Screen() {
  give_terminal_back();
  sigprocmask(SIG_SETMASK, &saved_mask_, nullptr);
}

ScreenSize Screen::size() const {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) {
    return {};
  }
  return {window.ws_col, window.ws_row};
}

void Screen::draw(const std::vector<ScreenLine>& lines) const {
  const auto [columns, rows] = size();
  std::string frame;
  for (size_t row = 0; row < rows; ++row) {
    frame += fmt::format("\x1b[{}H\x1b[2K", row + 1);
    if (row >= lines.size()) continue;
    for (const Span& span : fitted_line(lines[row], columns)) {
      frame += fmt::format("\x1b[{}m{}\x1b[m", rendition_of(span.emphasis), span.text);
    }
  }
  send(frame);
}

Screen::Input Screen::wait(std::chrono::nanoseconds timeout) {
  std::array<pollfd, 2> sources = {{{signals_.descriptor(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  const int64_t milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  if (poll(sources.data(), sources.size(), std::clamp<int64_t>(milliseconds, 0, INT_MAX)) <= 0) {
    return {};
  }
  if (sources[0].revents != 0) {
    handle_signal();
    return {};
  }
  std::array<char, 256> typed{};
  const ssize_t count = read(STDIN_FILENO, typed.data(), typed.size());
  if (count <= 0) return {"", count == 0 || errno != EAGAIN};
  return {without_escape_sequences({typed.data(), static_cast<size_t>(count)})};
}

void Screen::take_terminal() {
  termios mode = saved_mode_;
  mode.c_lflag &= ~(ICANON | ECHO);
  mode.c_cc[VMIN] = 1;
  mode.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  send(kEnter);
}

void Screen::give_terminal_back() const {
  send(kLeave);
  tcsetattr(STDIN_FILENO, TCSANOW, &saved_mode_);
}

void Screen::handle_signal() {
  signalfd_siginfo received{};
  if (read(signals_.descriptor(), &received, sizeof received) != sizeof received) return;
  const int signal = static_cast<int>(received.ssi_signo);
  if (signal == SIGWINCH) return;
  if (signal != SIGCONT) {
    // The signal then does what it always does, so that the shell learns why we ended or stopped.
    give_terminal_back();
    sigset_t watching;
    raise(signal);
    sigprocmask(SIG_SETMASK, &saved_mask_, &watching);
    sigprocmask(SIG_SETMASK, &watching, nullptr);
  }
  take_terminal();
}

}  // namespace heapbuddy
