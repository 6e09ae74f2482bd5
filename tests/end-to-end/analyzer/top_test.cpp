#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "libheapbuddy/base/file.h"
#include "tests/support/product.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

// Runs `heap-buddy top` from a shell with job control, in a tmux server of its own.
class TopInTmux {
 public:
  explicit TopInTmux(const std::string& arguments) : server_(tmux_command({"-D"})) {
    EXPECT_TRUE(eventually([] { return run(tmux_command({"-N", "list-sessions"})).status == 0; }));
    tmux({"new-session", "-d", "-x", "80", "-y", "24", "env", "PS1=prompt>", "HISTFILE=", "bash",
          "--norc", "--noediting"});
    write_file("top.sh", "echo $$ > top.pid; exec '" + analyzer_path() + "' top " + arguments);
    await("prompt>");
    press({"stty -g > mode.before; sh top.sh", "Enter"});
  }

  std::string screen() const { return tmux({"capture-pane", "-p"}); }
  void press(const Words& keys) const { tmux(Words{"send-keys"} + keys); }
  void resize(int columns, int rows) const {
    tmux({"resize-window", "-x", std::to_string(columns), "-y", std::to_string(rows)});
  }

  // The first line of the screen that holds `text`, with single spaces.
  std::string line_with(const std::string& text) const {
    std::istringstream lines(screen());
    for (std::string line; std::getline(lines, line);) {
      const auto both_spaces = [](char one, char next) { return one == ' ' && next == ' '; };
      line.erase(std::unique(line.begin(), line.end(), both_spaces), line.end());
      if (contains(line, text)) return line;
    }
    return "";
  }

  std::string first_row() const {
    const std::string text = screen();
    const size_t start = text.find('\n', text.find("\nType") + 1) + 1;
    return text.substr(start, text.find(' ', start) - start);
  }

  void await(const std::string& text) const {
    await_that([&] { return !line_with(text).empty(); }, text);
  }
  void await_first_row(const std::string& type) const {
    await_that([&] { return first_row() == type; }, type + " first");
  }

  void expect_terminal_restored(int status) {
    await_that([&] { return tmux({"display", "-p", "#{alternate_on}"}) == "0\n"; }, "the shell");
    const std::string turn = "turn " + std::to_string(++turns_);
    press({"s=$?; stty -g > mode.after; echo " + turn + " status $s.", "Enter"});
    await(turn + " status " + std::to_string(status) + ".");
    EXPECT_EQ(read_file("mode.after"), read_file("mode.before"));
    EXPECT_EQ(tmux({"display", "-p", "#{cursor_flag} #{wrap_flag}"}), "1 1\n");
    EXPECT_LACKS(screen(), "q quit");
  }

 private:
  static Words tmux_command(const Words& arguments) {
    return Words{"tmux", "-S", "tmux.socket", "-f", "/dev/null"} + arguments;
  }
  static std::string tmux(const Words& arguments) {
    const Outcome outcome = run(tmux_command(Words{"-N"} + arguments));
    if (outcome.status != 0) throw std::runtime_error("tmux: " + outcome.err);
    return outcome.out;
  }
  void await_that(const std::function<bool()>& holds, const std::string& what) const {
    if (!eventually(holds)) throw std::runtime_error("never saw " + what + " in:\n" + screen());
  }

  Child server_;
  int turns_ = 0;
};

// Each second for 30 s, Leak gains 1,000 bytes and Churn allocates and drops 50,000. Table is
// large, and fills in the first second.
void write_steady_log(const std::string& path, const std::string& leak_name = "Leak") {
  ScriptedLog log;
  const ContextId table = log.context("Table", {"App:Start ()", "App:Main ()"});
  const ContextId leak = log.context(leak_name, {"System.List:Grow ()", "App:Keep (int)"});
  const ContextId churn = log.context("Churn", {"App:Loop ()", "App:Main ()"});
  log.allocate(table, 1, 1'000'000);
  for (uint64_t second = 0; second < 30; ++second) {
    log.allocate(leak, 1, 1000);
    log.allocate(churn, 50, 1000);
    log.release(churn, 50, 1000, second);
    log.collect();
  }
  log.finish(path);
}

TEST(Top, MeasuresRateAndGrowthOverTheWindow) {
  write_steady_log("out.log");
  const Value view = json_report({"top", "out.log"});
  EXPECT_EQ(view["rate_span_ms"].number(), 10'000);
  EXPECT_EQ(view["allocated_bytes_per_second"].number(), 51'000);
  EXPECT_EQ(view["growth_from_gc"].count(), 19);
  EXPECT_EQ(view["growth_to_gc"].count(), 29);
  EXPECT_EQ(view["growth_bytes"].integer(), 10'000);
  EXPECT_EQ(row_where(view, "type", "Leak")["growth_bytes"].integer(), 10'000);
  EXPECT_EQ(row_where(view, "type", "Churn")["growth_bytes"].integer(), 0);
  EXPECT_EQ(row_where(view, "type", "Churn")["allocated_bytes_per_second"].number(), 50'000);
  EXPECT_EQ(row_where(view, "type", "Table")["allocated_bytes_per_second"].number(), 0);

  const Value whole_run = json_report({"top", "out.log", "--window", "1h"});
  EXPECT_EQ(row_where(whole_run, "type", "Leak")["growth_bytes"].integer(), 29'000);
}

TEST(Top, LeavesWhatPrecedesAClassicLogsClockOutOfTheRate) {
  write_steady_log("out.log");
  text_report({"export", "out.log", "--format", "v6", "-o", "classic.log"});
  const Value view = json_report({"top", "classic.log", "--window", "1h"});
  EXPECT_NEAR(view["allocated_bytes_per_second"].number(), 51'000, 5);
  EXPECT_TRUE(view["rss_bytes"].is_null());
  EXPECT_TRUE(view["pauses"].is_null());
}

TEST(Top, PrintsOnceWithoutATerminal) {
  write_steady_log("out.log");
  const std::string text = text_report({"top", "out.log", "--by", "site", "--mine"});
  EXPECT_CONTAINS(text, "App.Keep  App.cs:3");
  EXPECT_CONTAINS(text, "+9.8 kB");
  EXPECT_LACKS(text, "\x1b");
}

TEST(Top, DropsNamespacesBeforeItCutsAName) {
  write_steady_log("out.log", "System.Collections.Generic.List<Shop.Model.Receipt>");
  EXPECT_CONTAINS(text_report({"top", "out.log"}, {"COLUMNS=80"}), "\nList<Receipt> ");
  EXPECT_CONTAINS(text_report({"top", "out.log"}, {"COLUMNS=120"}), "\nSystem.Collections.");
}

TEST(Top, HasNoGrowthBeforeTheSecondCollection) {
  ScriptedLog log;
  log.allocate(log.context("Early"), 1, 64);
  log.collect();
  log.abandon("out.log");
  EXPECT_TRUE(
      row_where(json_report({"top", "out.log"}), "type", "Early")["growth_bytes"].is_null());
  EXPECT_CONTAINS(text_report({"top", "out.log"}), "needs two collections");
}

TEST(Top, RefusesBadOptions) {
  write_steady_log("out.log");
  for (const Words& option : {Words{"--by", "size"}, {"--sort", "age"}, {"--interval", "0s"}}) {
    const Outcome outcome = heap_buddy(Words{"top", "out.log"} + option);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_CONTAINS(outcome.err, option[0]);
  }
}

TEST(Top, SortsSwitchesAndFollowsAResize) {
  write_steady_log("out.log", "Leak\x1b[2J");
  TopInTmux top("out.log");
  top.await_first_row("Table");
  top.press({"g"});
  top.await_first_row("Leak\\x1b[2J");
  top.press({"s"});
  top.await("System.List.Grow");
  top.press({"m"});
  top.await("App.Keep App.cs:3");
  // The S that ends F4's sequence is no key of ours, and neither is the q in this one.
  top.press({"F4", "Escape", "[", "1", "q", "r"});
  top.await_first_row("Churn");

  top.resize(130, 30);
  top.await("Live #");
  top.resize(10, 1);
  top.resize(40, 13);
  top.await("(2 more sites)");
  top.resize(80, 24);
  top.press({"q"});
  top.expect_terminal_restored(0);
}

TEST(Top, RestoresTheTerminalForSignals) {
  write_steady_log("out.log");
  TopInTmux top("out.log");
  top.await("q quit");
  top.press({"C-z"});
  top.expect_terminal_restored(128 + SIGTSTP);
  top.press({"fg", "Enter"});
  top.await("q quit");
  top.press({"C-c"});
  top.expect_terminal_restored(128 + SIGINT);
  top.press({"sh top.sh", "Enter"});
  top.await("q quit");
  kill(std::stoi(read_file("top.pid")), SIGTERM);
  top.expect_terminal_restored(128 + SIGTERM);
}

TEST(Top, FollowsARealProgramUntilItIsKilled) {
  Child till(profiled("out.log", {program("Till")}), module_environment());
  till.send_line();
  till.await_output("round 1.");
  TopInTmux top("out.log --interval 50ms --window 1h");
  top.await("running");
  top.await("Receipt 1,000 992 kB");

  // Whoever read the start of the log again would now refuse it.
  const File log(open("out.log", O_WRONLY | O_CLOEXEC));
  ASSERT_EQ(write_all(log.descriptor(), bytes_of("damage"), kHeaderBytes + 8), 0);
  ASSERT_EQ(heap_buddy({"summary", "out.log"}).status, 2);

  till.send_line();
  till.send_line();
  top.await("Receipt 3,000 2.9 MB +1.9 MB");
  top.await(" ms major");
  top.press({"s"});
  top.await("Till.cs:" + std::to_string(line_of("Till", "the leak")));

  till.send_signal(SIGKILL);
  top.await("crashed or was killed");
  top.press({"t"});
  top.await_first_row("Coupon");
  top.press({"q"});
  top.expect_terminal_restored(0);
}

TEST(Top, RateFallsToNothingWhenTheProgramIdles) {
  Child till(profiled("out.log", {program("Till")}), module_environment());
  till.send_line();
  till.await_output("round 1.");
  const TopInTmux top("out.log --interval 50ms --window 100ms");
  top.await("Receipt 1,000 992 kB");
  top.await("Rate 0 B/s");
}

}  // namespace
}  // namespace heapbuddy::test
