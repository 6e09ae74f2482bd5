#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include "tests/support/product.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kSessionBytes = 24 + 232;

Words monos() {
  const char* const extra = std::getenv("MONO_EXTRA");
  return extra != nullptr ? Words{"mono", extra} : Words{"mono"};
}

// tests/programs/Unprofiled.cs, started by `launcher`.
class Target : public Child {
 public:
  explicit Target(const Words& launcher = {"mono"}, const Words& environment = {},
                  const std::string& path = program("Unprofiled"))
      : Child(launcher + Words{path}, environment), id_(std::to_string(pid())) {
    await_output("ready");
  }

  const std::string& id() const { return id_; }

  void obey(const std::string& line) {
    send_line(line);
    await_output("done " + std::to_string(++lines_) + ".");
  }

  std::string attach(const Words& options = {}) const {
    return json_report(Words{"attach", id_, "-o", "app.heap"} + options)["file"].text();
  }

  // It collects once more, and returns from Main.
  std::string finish() {
    const Outcome outcome = wait(30s);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_CONTAINS(outcome.out, "finished\n");
    EXPECT_LACKS(outcome.out, "Full thread dump");
    EXPECT_FALSE(file_exists("/tmp/.mono_attach_pid" + id_));
    return outcome.out;
  }

  void expect_refused_untouched(const std::string& cause) {
    expect_refusal({"attach", id_}, cause);
    EXPECT_LACKS(finish(), "attach:");
  }

 private:
  std::string id_;
  int lines_ = 0;
};

TEST(Attach, DumpsWhatARecordedRunWouldButSitesAndAges) {
  for (const std::string& mono : monos()) {
    Child app({mono, program("HeldObjects"), "unblocked"});
    app.await_output("planted");
    const std::string name = text_report({"attach", std::to_string(app.pid()), "-o", "."});
    ASSERT_EQ(name, "./mono-" + std::to_string(app.pid()) + ".heap\n");
    const std::string dump = name.substr(0, name.size() - 1);
    EXPECT_EQ(app.wait(30s).status, 0);

    const Value why = json_report({"why", dump, ""});
    for (const auto& [type, path] : std::map<std::string, std::string>{
             {"Receipt", "static Bus.Tick -> Action.delegates[*] -> Action.m_target"},
             {"InStaticStruct", "static Roots.Struct.Inner.Target"},
             {"OnStack", "thread stack (conservative)"},
             {"InThreadStatic", "thread static of \"Keeper\""},
             {"ByHandle", "GC handle"},
             {"Pinned", "pinned GC handle"},
             {"OfLiveKey", "static Roots.Key -> TableKey as ConditionalWeakTable key"}}) {
      EXPECT_EQ(row_where(why, "type", type)["path"].text(), path) << mono;
    }
    EXPECT_EQ(row_where(why, "type", "Receipt")["objects"].count(), 200U);
    EXPECT_TRUE(row_where(why, "type", "Receipt")["average_age"].is_null());
    EXPECT_EQ(why["no_path_objects"].count(), 0U);
    EXPECT_EQ(
        row_where(json_report({"retained", dump}), "type", "Receipt")["retained_bytes"].count(),
        200U * (24 + 1032));
    EXPECT_CONTAINS(text_report({"inspect", dump, "Owner"}), "secret");
    EXPECT_CONTAINS(text_report({"waste", dump}), "attached to, not recorded");
    EXPECT_CONTAINS(heap_buddy({"export", dump, "--format", "hprof", "-o", dump + ".hprof"}).err,
                    "sites and ages are missing");
    EXPECT_CONTAINS(read_file(dump + ".hprof"), "InStructArray");
    EXPECT_EQ(json_report({"leaks", dump})["verdict"].text(), "unknown");
  }
}

TEST(Attach, TwoDumpsShowWhichHolderGrew) {
  Target app;
  app.obey("leak");
  app.obey("plugin");
  const std::string first = app.attach();
  for (const char* line : {"leak", "work", "leak"}) app.obey(line);
  const std::string second = app.attach({"--contents=off"});
  app.obey("work");
  const std::string third = app.attach();
  app.obey("malloc");
  const std::string fourth = app.attach();
  expect_refusal({"snapshot", app.id()}, "not being recorded");
  app.finish();
  EXPECT_EQ(second, "app.2.heap") << "no dump is replaced";
  EXPECT_CONTAINS(text_report({"inspect", second, "Server"}), "contents=off");
  EXPECT_EQ(row_where(json_report({"why", first, "InPlugin"}), "type", "InPlugin")["root"].text(),
            "static Cache<InPlugin>.Items");

  const Value leaks = json_report({"leaks", second, first});
  EXPECT_EQ(leaks["verdict"].text(), "leak");
  ASSERT_EQ(leaks["causes"].list().size(), 1U);
  const Value& cause = leaks["causes"].list()[0];
  EXPECT_EQ(cause["subject"].text(), "2,000 Session");
  EXPECT_EQ(cause["held_by"].text(), "Unprofiled.server -> Server.Sessions[*]");
  // The dictionary has gone from 1,931 slots to 4,049.
  EXPECT_EQ(cause["growth_bytes"].count(), 2000 * kSessionBytes + (4049 - 1931) * (24 + 4));
  EXPECT_CONTAINS(text_report({"leaks", first, second}), "allocated at  (not recorded)");
  EXPECT_TRUE(cause["average_age_seconds"].is_null());
  EXPECT_TRUE(cause["oldest_age_seconds"].is_null());
  EXPECT_EQ(json_report({"leaks", second, third})["verdict"].text(), "none");
  EXPECT_EQ(json_report({"leaks", first, second, third})["bounded"].list().size(), 1U);
  const Value native = json_report({"leaks", third, fourth});
  EXPECT_EQ(native["verdict"].text(), "unknown");
  EXPECT_CONTAINS(native["evidence"].text(), "outside the managed heap");
  expect_refusal({"leaks", first, first}, "the same dump");
  expect_refusal({"leaks", first, source_path("tests/data/contents-v2.heap")},
                 "different processes");

  const Value sessions = row_where(json_report({"diff", first, second}), "type", "Session");
  EXPECT_EQ(sessions["objects_change"].integer(), 2000);
  EXPECT_CONTAINS(sessions["held_by"].text(), "Server.Sessions");
  text_report({"html", first, second, "-o", "page.html"});
  EXPECT_CONTAINS(read_file("page.html"), "2,000 Session");
}

TEST(Attach, ClientsAtOnceEachGetADump) {
  Target app({monos().back()});
  const Words command = {analyzer_path(), "attach", app.id(), "-o", "app.heap"};
  Child one(command);
  Child other(command);
  EXPECT_EQ(one.wait().status, 0);
  EXPECT_EQ(other.wait().status, 0);
  EXPECT_EQ(json_report({"leaks", "app.heap", "app.2.heap"})["verdict"].text(), "none");
  app.send_line("exit");
  EXPECT_EQ(app.wait(30s).status, 7);
}

// Mono starts to listen only when the finalizer returns, and by then the client has gone.
TEST(Attach, AClientThatHasGoneLeavesNoHang) {
  Target app;
  app.obey("block");
  Child client({analyzer_path(), "attach", app.id()});
  ASSERT_TRUE(eventually([&] { return file_exists("/tmp/.mono_attach_pid" + app.id()); }));
  client.send_signal(SIGKILL);
  client.wait();
  expect_refusal({"attach", app.id(), "--timeout=50ms"}, "a finalizer may be stuck");
  EXPECT_TRUE(std::filesystem::is_empty("."));
  app.obey("unblock");
  ASSERT_TRUE(eventually([&] { return !file_exists("/tmp/.mono_attach_pid" + app.id()); }));
  app.obey("collect");
  EXPECT_EQ(json_report({"retained", app.attach()})["dump"].count(), 1U);
  app.finish();
}

TEST(Attach, SignalsNothingThatCannotAttach) {
  Child shell({"sh", "-c", "trap 'exit 3' QUIT; echo ready; cat"});
  shell.await_output("ready");
  expect_refusal({"attach", std::to_string(shell.pid())}, "is not a Mono process");
  EXPECT_EQ(shell.wait().status, 0);
  expect_refusal({"attach", std::to_string(shell.pid())}, "is not running");

  Target({"mono", "--config", "none", "--attach=disable"})
      .expect_refused_untouched("--attach=disable");
  Target({"mono"}, {"MONO_ENV_OPTIONS=--attach=disable"})
      .expect_refused_untouched("--attach=disable");
  Target daemon;
  daemon.obey("SIGQUIT");
  expect_refusal({"attach", daemon.id(), "-o", "missing/app.heap"}, "cannot write");
  daemon.expect_refused_untouched("handles SIGQUIT itself");
  const Target boehm({"mono-boehm"});
  expect_refusal({"attach", boehm.id()}, "Boehm");
}

// A copy of heap-buddy whose module needs something else in the place of `need`.
std::string copy_that_needs(const std::string& need, const std::string& instead) {
  const std::string folder = "needs-" + instead + "/";
  std::filesystem::create_directory(folder);
  for (const std::string name :
       {"heap-buddy", "heap-buddy-agent.exe", "libheap-buddy-preload.so"}) {
    std::filesystem::copy_file(build_path(name), folder + name);
  }
  std::string module = read_file(build_path("libmono-profiler-heap-buddy.so"));
  module.replace(module.find('\0' + need) + 1, need.size(), instead);
  write_file(folder + "libmono-profiler-heap-buddy.so", module);
  return folder + "heap-buddy";
}

TEST(Attach, AModuleThatCannotLoadDoesNotUseUpTheOnlyAttempt) {
  const std::string too_new = copy_that_needs("GLIBC_2.", "GLIBC_9.");
  const std::string lacking = copy_that_needs("libz.so.1", "libq.so.1");
  const auto expect_remedy = [](const Words& command, int status, const std::string& cause) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    EXPECT_CONTAINS(outcome.out + outcome.err, cause);
    EXPECT_CONTAINS(outcome.out + outcome.err, "portable");
  };
  Target app;
  expect_remedy({too_new, "attach", app.id()}, 2, "GLIBC_9.");
  expect_remedy({lacking, "attach", app.id()}, 2, "has no libq.so.1");
  expect_remedy({too_new, "doctor", app.id()}, 1, "GLIBC_9.");
  expect_remedy({too_new, "doctor", "mono"}, 1, "GLIBC_9.");
  // A library that is installed need not be loaded yet.
  write_file("libq.so.1", "");
  Target provided({"mono"}, {"LD_LIBRARY_PATH=."});
  EXPECT_EQ(run({lacking, "doctor", provided.id()}).status, 0);
  EXPECT_LACKS(provided.finish(), "attach:");

  EXPECT_CONTAINS(text_report({"doctor", app.id()}), "heap-buddy attach " + app.id());
  EXPECT_EQ(app.attach(), "app.heap");
  app.finish();
}

TEST(Attach, TakesNoArgumentOfTheProgramForAnOptionOfMono) {
  Child app({"mono", program("HeldObjects"), "unblocked", "--full-aot", "--attach=disable"},
            {"MONO_ENV_OPTIONS=--aot-path='/no --full-aot'"});
  app.await_output("planted");
  text_report({"attach", std::to_string(app.pid()), "-o", "app.heap"});
  EXPECT_EQ(json_report({"retained", "app.heap"})["dump"].count(), 1U);
  EXPECT_EQ(app.wait(30s).status, 0);
}

TEST(Attach, AHandlerThatMayBeForSigquitTakesForce) {
  write_file("Handler.cs", R"(using System;
      class Handler {
        [System.Runtime.InteropServices.DllImport("libc")] static extern IntPtr signal(int number, IntPtr handler);
        static void Main() {
          signal(1, (IntPtr)1);
          Console.WriteLine("ready");
          Console.ReadLine();
          Console.WriteLine("finished");
        }
      })");
  ASSERT_EQ(run({"mcs", "Handler.cs"}).status, 0);
  Target app({"mono"}, {}, "Handler.exe");
  expect_refusal({"attach", app.id()}, "Handler.exe sets signal handlers");
  EXPECT_EQ(app.attach({"--force"}), "app.heap");
  app.finish();

  write_file("quit.c", "#include <signal.h>\nvoid take(void) { signal(SIGQUIT, SIG_DFL); }");
  ASSERT_EQ(run({"gcc", "-shared", "-fPIC", "quit.c", "-o", "libquit.so"}).status, 0);
  Target({"mono"}, {"LD_PRELOAD=./libquit.so"})
      .expect_refused_untouched("libquit.so sets signal handlers");

  Target daemon;
  daemon.obey("SIGTERM");
  EXPECT_EQ(daemon.attach(), "app.2.heap");
  daemon.finish();
}

TEST(Attach, FindsMonosSocketUnderAnotherNameForItsUser) {
  const std::string name = "heap-buddy-test-" + std::to_string(getpid());
  write_file("name.c",
             "#include <pwd.h>\n"
             "int getpwuid_r(uid_t id, struct passwd* entry, char* text, size_t size, struct "
             "passwd** found) {"
             "  *entry = (struct passwd){\"" +
                 name +
                 "\", \"\", id, 0, \"\", \"/\", \"\"};"
                 "  *found = entry; return 0; }");
  ASSERT_EQ(run({"gcc", "-shared", "-fPIC", "name.c", "-o", "libname.so"}).status, 0);
  Target app({"mono"}, {"LD_PRELOAD=./libname.so"});
  EXPECT_EQ(app.attach({"--timeout=20s"}), "app.heap");
  app.finish();
  EXPECT_GT(std::filesystem::remove_all("/tmp/mono-" + name), 0U);
}

TEST(Attach, ARecordedProcessGivesItsUsualDump) {
  Target app(profiled("out.log", {}), module_environment());
  EXPECT_TRUE(
      json_report({"why", app.attach(), "Server"})["rows"].list().at(0)["recorded"].truth());
  EXPECT_LACKS(app.finish(), "attach:");
}

// As a service has them: its own /tmp, mounts and network. The module is hidden from it.
TEST(Attach, RootReachesAnotherUserInItsOwnNamespaces) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can start a process as another user";
  const auto service = [](const std::string& user, const std::string& tmp_options) {
    const std::string script =
        "exec 3<\"$0\"; mount -t tmpfs none " + build_path("") + " && mount -t tmpfs -o " +
        tmp_options +
        " none /tmp && cat <&3 >/tmp/Unprofiled.exe && cd / && exec setpriv --reuid " + user +
        " --regid " + user + " --clear-groups mono /tmp/Unprofiled.exe";
    return Target({"unshare", "--mount", "--net", "sh", "-c", script});
  };
  Target app = service("65534", "exec");
  const Outcome stranger = run(
      {"sh", "-c", "exec 3<\"$0\"; exec setpriv --reuid 65533 /proc/self/fd/3 attach $1 -o /tmp",
       analyzer_path(), app.id()});
  EXPECT_CONTAINS(stranger.err, "belongs to user 65534");
  EXPECT_EQ(json_report({"why", app.attach(), "Server"})["rows"].list().at(0)["root"].text(),
            "static Unprofiled.server");
  app.finish();
  service("65534", "noexec").expect_refused_untouched("noexec");
  service("54321", "exec").expect_refused_untouched("no entry in its /etc/passwd");
}

}  // namespace
}  // namespace heapbuddy::test
