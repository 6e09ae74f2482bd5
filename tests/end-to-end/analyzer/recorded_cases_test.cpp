// The programs of tests/cases, judged from logs that `./dev cases --keep` recorded.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

std::string recorded(const std::string& log) { return source_path("tests/cases/recorded/" + log); }

Value::List causes_of(const std::string& name) {
  return json_report({"leaks", recorded(name + ".killed.log")})["causes"].list();
}

// Each is the kinds that it may have, and then words that its type, holder or frames must have.
std::vector<Words> expected_causes(const std::string& name) {
  const std::string label = "// Cause: ";
  std::istringstream source(read_file(source_path("tests/cases/" + name + ".cs")));
  std::vector<Words> causes;
  for (std::string line; std::getline(source, line);) {
    if (!line.starts_with(label)) continue;
    std::istringstream words(line.substr(label.size()));
    causes.emplace_back(std::istream_iterator<std::string>(words),
                        std::istream_iterator<std::string>());
  }
  return causes;
}

bool is_match(const Value& cause, const Words& expected) {
  std::string text =
      cause["type"].text() + (cause["held_by"].is_null() ? "" : cause["held_by"].text());
  for (const char* key : {"frames", "added_at"}) {
    for (const Value& frame : cause[key].list()) text += " " + frame["method"].text();
  }
  return contains(expected.front(), cause["kind"].text()) &&
         std::all_of(expected.begin() + 1, expected.end(),
                     [&](const std::string& word) { return contains(text, word); });
}

void expect_causes(const std::vector<Words>& expected, const Value::List& causes) {
  ASSERT_GE(causes.size(), expected.size());
  EXPECT_LE(causes.size(), expected.size() + 1);
  const auto leading_end = causes.begin() + std::ssize(expected);
  for (const Words& one : expected) {
    EXPECT_TRUE(std::any_of(causes.begin(), leading_end, [&](const Value& cause) {
      return is_match(cause, one);
    })) << one.back();
  }
}

TEST(RecordedCases, EachLeakIsNamedAndNoHealthyRunIsALeak) {
  size_t leaking = 0;
  size_t healthy = 0;
  Words undecided;
  for (const auto& file :
       std::filesystem::directory_iterator(source_path("tests/cases/recorded"))) {
    const std::string log = file.path().filename();
    SCOPED_TRACE(log);
    const std::string name = log.substr(0, log.find('.'));
    const std::vector<Words> expected =
        contains(log, ".fixed.") ? std::vector<Words>() : expected_causes(name);
    const Value answer = json_report({"leaks", file.path(), "--limit=6"});
    ++(expected.empty() ? healthy : leaking);
    if (expected.empty()) {
      EXPECT_NE(answer["verdict"].text(), "leak");
      EXPECT_TRUE(answer["rows"].list().empty());
      if (answer["verdict"].text() == "unknown") undecided.push_back(name);
    } else {
      expect_causes(expected, answer["causes"].list());
    }
  }
  EXPECT_GE(std::min(leaking, healthy), 50);
  // Each of these would need a longer run to be told from a leak.
  std::ranges::sort(undecided);
  EXPECT_EQ(undecided, (Words{"HealthyBags", "HealthyLongTail", "HealthyRing", "HealthyRisingLoad",
                              "HealthyStartup", "LinkedTimeouts"}));
}

TEST(RecordedCases, ThreadLocalValuesThatWaitForAFinalizerAreNoLeak) {
  const auto answer_for = [](const std::string& name) {
    return json_report({"leaks", source_path("tests/cases/sampled/" + name + ".log")});
  };
  for (const char* name : {"PerThreadCopies.fixed", "HealthyBags"}) {
    const Value answer = answer_for(name);
    EXPECT_EQ(answer["verdict"].text(), "unknown") << name;
    EXPECT_CONTAINS(answer["unproven"].list().at(0)["evidence"].list().back().text(), "Finalizers");
  }
  // The one live bag is found through the slots of the dead ones.
  EXPECT_EQ(answer_for("UnemptiedBags.fixed")["verdict"].text(), "none");
  for (const char* name : {"PerThreadCopies", "UnemptiedBags"}) {
    expect_causes(expected_causes(name), answer_for(name)["causes"].list());
  }
}

TEST(RecordedCases, DisposedTimersAreGivenTheTimeUntilTheirThreadWakes) {
  const Value answer = json_report({"leaks", recorded("LinkedTimeouts.plain.fixed.log")});
  // Twice their stay of 5.5 s, and the minute after which a member is overdue.
  EXPECT_CONTAINS(answer["next_step"].text(), "A run of 71.");
}

TEST(RecordedCases, APoolsMemberInUseCountsWithTheOthers) {
  const Value::List causes = causes_of("BusyPool");
  ASSERT_EQ(causes.size(), 1);
  const Value types = json_report({"retained", recorded("BusyPool.killed.log")});
  EXPECT_EQ(causes[0]["objects"].count(),
            row_where(types, "type",
                      "System.Collections.Generic.LinkedListNode<System.String>")["objects"]
                .count());
}

TEST(RecordedCases, WhatALibraryKeepsForEachAssemblyIsNotItsHolder) {
  const Value cause = causes_of("DescribedRules").at(0);
  EXPECT_EQ(cause["kind"].text(), "assemblies");
  EXPECT_TRUE(cause["held_by"].is_null());
}

TEST(RecordedCases, TheAdviceForRemotingsTableIsOneThatAUserCanFollow) {
  const Value cause = causes_of("EndlessLeases").at(0);
  EXPECT_CONTAINS(cause["advice"].text(), "RemotingServices.Disconnect");
}

TEST(RecordedCases, AppDomainsAreOneCauseWithAllThatEachHas) {
  const Value::List causes = causes_of("KeptDomains");
  ASSERT_EQ(causes.size(), 1);
  EXPECT_CONTAINS(causes[0]["evidence"].list().at(0).text(), "Their number was 0 at ");
  EXPECT_CONTAINS(causes[0]["advice"].text(), "AppDomain.Unload");
}

TEST(RecordedCases, NativeMemoryGoesToTheCauseThatHasItsWrappers) {
  const Value::List causes = causes_of("LoggedDrawing");
  ASSERT_EQ(causes.size(), 2);
  EXPECT_GE(causes[0]["native_bytes"].count(), causes[0]["objects"].count() * 128 * 128 * 4);
  EXPECT_EQ(causes[1]["native_bytes"].count(), 0);
}

TEST(RecordedCases, ALineThatOnlyOutgrewASharedCacheIsNotBlamed) {
  const Value cause = causes_of("MixedCache").at(0);
  const Value::List frames = cause["added_at"].list();
  const auto own =
      std::ranges::find_if(frames, [](const Value& one) { return !one["line"].is_null(); });
  ASSERT_NE(own, frames.end());
  EXPECT_EQ((*own)["line"].count(), 12);
  EXPECT_EQ(cause["held_by"].text(),
            "... -> MemoryCacheStore._entries[*] and ... -> CacheUsage.entries[*]");
}

TEST(RecordedCases, TheAdviceDependsOnWhoMadeTheCollection) {
  EXPECT_CONTAINS(causes_of("StoredCarts").at(0)["advice"].text(), "Remove entries");
  EXPECT_CONTAINS(causes_of("SharedNames").at(0)["advice"].text(), "inside a library");
}

TEST(RecordedCases, ACauseSaysHowManyDescriptorsItKeepsOpen) {
  const Value::List causes = causes_of("KeptProcesses");
  ASSERT_EQ(causes.size(), 1);
  EXPECT_CONTAINS(causes[0]["evidence"].list().back().text(), " descriptors open.");
}

TEST(RecordedCases, ALibrarysThreadsAreNoSecondCauseAndMembersCountUnderAnyHolder) {
  const Value::List causes = causes_of("SettingsWatchers");
  ASSERT_EQ(causes.size(), 1);
  EXPECT_CONTAINS(causes[0]["evidence"].list().back().text(), " threads running and ");
  const Value paths = json_report({"why", "Settings", recorded("SettingsWatchers.killed.log")});
  ASSERT_GE(paths["rows"].list().size(), 3) << "two tables, and the static of the one in use";
  EXPECT_EQ(causes[0]["objects"].count(), paths["objects"].count() - 1);
}

TEST(RecordedCases, WhatMonoKeepsOfCallbacksForAProfilerIsSaidToBeThat) {
  EXPECT_CONTAINS(text_report({"memory", recorded("HealthyCallbacks.plain.log")}),
                  "metadata kept only while profiled");
}

// Mono's own tools, each killed a few seconds into one job.
TEST(RecordedCases, AToolThatIsKilledAtWorkIsNoLeak) {
  for (const std::string tool : {"cccheck", "ikdasm", "mcs", "mdoc"}) {
    const Value answer =
        json_report({"leaks", source_path("tests/cases/killed-tools/" + tool + ".log")});
    EXPECT_EQ(answer["verdict"].text(), "unknown") << tool;
    EXPECT_FALSE(answer["unproven"].list().empty()) << tool;
  }
}

TEST(RecordedCases, WhatRoseAtEveryCensusIsNotClearedForItsTurnover) {
  const Value answer =
      json_report({"leaks", source_path("tests/cases/busy-machine/Heartbeats.log")});
  EXPECT_EQ(answer["verdict"].text(), "unknown");
}

TEST(RecordedCases, HolesThatOnlyTheLastMeasurementSawAreFound) {
  const Value answer =
      json_report({"leaks", source_path("tests/cases/busy-machine/MallocHoles.log")});
  expect_causes(expected_causes("MallocHoles"), answer["causes"].list());
}

TEST(RecordedCases, TheEvidenceForDescriptorsIsTheirNumber) {
  const Value cause = causes_of("RawDescriptors").at(0);
  const std::string evidence = cause["evidence"].list().at(0).text();
  EXPECT_CONTAINS(evidence, "Their number was ");
  EXPECT_CONTAINS(evidence, " and " + std::to_string(cause["objects"].count()) + " at ");
}

TEST(RecordedCases, TheTreeOfACensusHasWhatSeveralHoldersShare) {
  const std::string log = recorded("Registrations.killed.log");
  const Value largest = json_report({"retained", log, "--by", "tree"})["rows"].list().at(0);
  EXPECT_EQ(largest["root"].text(), "shared by several holders");
  EXPECT_CONTAINS(largest["type"].text(), "CancellationCallbackInfo");
}

TEST(RecordedCases, ALeakThatIsPartlyFreedAsTheProgramEndsIsNotCleared) {
  for (const auto& [name, holder] :
       {std::pair("PooledContext", "Context.owned"), std::pair("TaskChain", "UnwrapPromise")}) {
    const Value answer =
        json_report({"leaks", source_path("tests/cases/partly-freed/") + name + ".log"});
    EXPECT_EQ(answer["verdict"].text(), "unknown") << name;
    EXPECT_CONTAINS(answer["unproven"].list().at(0)["held_by"].text(), holder);
  }
}

int check_status(const Words& options) {
  return heap_buddy(Words{"check", "--no-leaks"} + options).status;
}

TEST(KnownCauses, AreCountedButDecideNothing) {
  const std::string log = recorded("Service.killed.log");
  const Value::List causes = json_report({"leaks", log})["causes"].list();
  ASSERT_EQ(causes.size(), 4);
  std::string known = "\xef\xbb\xbf# ours\r\n\r\n";
  for (size_t index = 1; index < causes.size(); ++index) {
    known += causes[index]["id"].text() + " \r\n";
  }
  write_file("known.txt", known);
  const Value answer = json_report({"leaks", log, "--ignore", "known.txt"});
  EXPECT_EQ(answer["causes"].list().size(), 1);
  EXPECT_EQ(answer["ignored"].list().size(), 3);
  EXPECT_EQ(check_status({log, "--ignore", "known.txt"}), 1);

  write_file("known.txt", known + causes[0]["held_by"].text());
  EXPECT_CONTAINS(text_report({"leaks", log, "--ignore", "known.txt"}), "Ignored: 4 known causes.");
  EXPECT_EQ(check_status({log, "--ignore", "known.txt"}), 0);
  expect_refusal({"leaks", log, "--ignore", "missing.txt"}, "missing.txt");
  expect_refusal({"leaks", log, "--ignore", log}, "this is no text");
  expect_refusal({"check", log, "--max-peak=1G", "--ignore", "known.txt"}, "--no-leaks");
  EXPECT_CONTAINS(text_report({"export", log, "--format", "prometheus"}),
                  "id=\"" + causes[0]["id"].text() + "\",owner=\"own\"");
}

TEST(KnownCauses, ABaselineExcusesItsOwnAndNoOthers) {
  const std::string log = recorded("Service.killed.log");
  EXPECT_EQ(check_status({log, "--baseline", log}), 0);
  const Outcome failed =
      heap_buddy({"check", log, "--no-leaks", "--baseline", recorded("Service.plain.fixed.log")});
  EXPECT_EQ(failed.status, 1);
  EXPECT_CONTAINS(failed.out.substr(0, 200), "Sessions.open[*]");
  expect_refusal({"check", log, "--baseline", log}, "--max-increase");
}

}  // namespace
}  // namespace heapbuddy::test
