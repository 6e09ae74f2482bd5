#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <sstream>

#include "libheapbuddy/base/file.h"
#include "tests/support/product.h"
#include "tests/support/refusal.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

// ./dev unpacks these, as installing them would start servers.
std::string tool(const std::string& name) {
  const std::string unpacked = build_path("prometheus/usr/bin/" + name);
  return file_exists(unpacked) ? unpacked : name;
}

std::string checked_metrics(const Words& arguments) {
  text_report(Words{"export", "--format", "prometheus", "-o", "out.prom"} + arguments);
  const Outcome check = run({"sh", "-c", "\"$0\" check metrics < out.prom", tool("promtool")});
  EXPECT_EQ(check.status, 0) << check.out << check.err;
  return read_file("out.prom");
}

// The values of the lines that start with `series`.
std::vector<double> values_of(const std::string& metrics, const std::string& series) {
  std::vector<double> values;
  std::istringstream lines(metrics);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("heap_buddy_" + series)) {
      values.push_back(std::stod(line.substr(line.rfind(' '))));
    }
  }
  return values;
}

double sum_of(const std::string& metrics, const std::string& series) {
  double sum = 0;
  for (const double value : values_of(metrics, series)) sum += value;
  return sum;
}

std::string free_loopback_address() {
  const File probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(probe.descriptor(), reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
  return "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

TEST(Prometheus, HasTheFiguresOfTheReports) {
  record("out.log,native=on,dump=exit", {program("LongRun"), "leak", "2000"});
  const std::string metrics = checked_metrics({"out.log", "--limit", "3"});
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_EQ(sum_of(metrics, "allocated_bytes_total"), summary["allocated_bytes"].number());
  EXPECT_EQ(sum_of(metrics, "collections_total"), summary["gcs"].number());
  EXPECT_EQ(sum_of(metrics, "resident_bytes"),
            json_report({"memory", "out.log"})["rss_bytes"].number());
  EXPECT_EQ(sum_of(metrics, "part_bytes"), sum_of(metrics, "resident_bytes"));
  EXPECT_EQ(values_of(metrics, "type_live_bytes").size(), 3U);
  EXPECT_CONTAINS(metrics, "heap_buddy_type_live_objects{log=\"out.log\",type=\"Entry\"} 2000\n");
  EXPECT_CONTAINS(metrics, "heap_buddy_recording{log=\"out.log\"} 0\n");
  EXPECT_CONTAINS(metrics, "verdict=\"leak\"} 1\n");
  EXPECT_CONTAINS(metrics, "LongRun.Journal");
  EXPECT_CONTAINS(metrics,
                  "(LongRun.cs:" + std::to_string(line_of("LongRun", "// the entry")) + ")");

  const mode_t mask = umask(0);
  umask(mask);
  struct stat status {};
  stat("out.prom", &status);
  EXPECT_EQ(status.st_mode & ACCESSPERMS, DEFFILEMODE & ~mask);
}

TEST(Prometheus, NamesStayText) {
  ScriptedLog log;
  for (const std::string& type :
       Words{"a\"} 1\nheap_buddy_fake{x=\"\\", "bad\xff", "bad\xfe", std::string(5000, 'n') + "1",
             std::string(5000, 'n') + "2"}) {
    log.allocate(log.context(type, {"App:Main"}), 1, 100);
  }
  log.collect();
  log.finish("a\"b.log");
  const std::string metrics = checked_metrics({"a\"b.log"});
  EXPECT_TRUE(values_of(metrics, "fake").empty());
  EXPECT_EQ(values_of(metrics, "type_live_bytes"), (std::vector<double>{100, 200, 200}));
}

TEST(Prometheus, RefusesWhatItCannotDo) {
  ScriptedLog().finish("out.log");
  const Words command = {"export", "out.log", "--format", "prometheus"};
  expect_refusal(command + Words{"--interval", "1s"}, "--interval needs -o FILE");
  expect_refusal(command + Words{"--interval", "0s", "-o", "a.prom"}, "--interval");
  expect_refusal(command + Words{"--interval", "1s", "-o", "out.log"}, "also an input");
  expect_refusal({"export", "none.log", "--format", "prometheus"}, "none.log");
}

TEST(Prometheus, TheExampleAlertsPassTheirTests) {
  const Outcome outcome =
      run({tool("promtool"), "test", "rules", source_path("tests/data/alerts_test.yml")});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Prometheus, AServerSeesALeakADeathAndARestart) {
  const std::string node = free_loopback_address();
  const Child node_exporter({tool("prometheus-node-exporter"), "--web.listen-address=" + node,
                             "--collector.disable-defaults", "--collector.textfile",
                             "--collector.textfile.directory=."});
  write_file("prometheus.yml",
             "global: {scrape_interval: 300ms}\nrule_files: ['" +
                 source_path("examples/alerts.yml") +
                 "']\nscrape_configs: [{job_name: node, static_configs: [{targets: ['" + node +
                 "']}]}]\n");
  const std::string server = free_loopback_address();
  const Child prometheus({tool("prometheus"), "--web.listen-address=" + server,
                          "--config.file=prometheus.yml", "--storage.tsdb.path=data"});
  const Child exporter({analyzer_path(), "export", "out.log", "--format", "prometheus",
                        "--interval", "200ms", "-o", "heap-buddy.prom"});
  const auto comes_true = [&](const std::string& query) {
    return eventually([&] {
      return contains(
          run({tool("promtool"), "query", "instant", "http://" + server, query}, {"NO_PROXY=*"})
              .out,
          "=>");
    });
  };
  EXPECT_TRUE(comes_true("heap_buddy_log_readable == 0"));

  const auto start = [](const std::string& kind) {
    return Child(profiled("out.log,max-size=64k,collect-every=500ms",
                          {program("LongRun"), kind, "3000", "wait"}),
                 module_environment());
  };
  Child leaking = start("leak");
  EXPECT_TRUE(comes_true("heap_buddy_cause_growth_bytes{type='Entry'} > 100000"));
  EXPECT_TRUE(comes_true("heap_buddy_recording == 1"));
  leaking.send_signal(SIGKILL);
  EXPECT_TRUE(comes_true("heap_buddy_recording == 0"));
  const Child healthy = start("healthy");
  EXPECT_TRUE(comes_true("heap_buddy_verdict{verdict='none'} == 1"));
  EXPECT_TRUE(comes_true("node_textfile_scrape_error == 0"));
}

}  // namespace
}  // namespace heapbuddy::test
