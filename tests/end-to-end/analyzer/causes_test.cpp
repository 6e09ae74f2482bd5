#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <string>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

// A Ticket of 24 bytes, and its Body.
constexpr uint64_t kTicketBytes = 24 + 1032;

Words under_run(const Words& options, const std::string& scenario,
                const std::string& mono = "mono") {
  return Words{analyzer_path(), "run", "-o", "out.log"} + options +
         Words{"--", mono, program("Leaks"), scenario};
}

Value answer_for(const std::string& scenario, const Words& options = {},
                 const std::string& mono = "mono") {
  const Outcome outcome = run(under_run(options, scenario, mono));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json_report({"leaks", "out.log"});
}

Value cause_held_by(const Value& answer, const std::string& holder) {
  return row_where(Value::Object{{"rows", answer["causes"]}}, "held_by", holder);
}

int check_status() { return heap_buddy({"check", "out.log", "--no-leaks"}).status; }

TEST(Causes, AHealthyProgramIsToldSo) {
  const Value answer = answer_for("healthy");
  EXPECT_EQ(answer["verdict"].text(), "none");
  EXPECT_TRUE(answer["causes"].list().empty());
  EXPECT_EQ(answer["bounded"].list().at(0)["held_by"].text(), "Leaks.left[*]");
  EXPECT_TRUE(text_report({"leaks", "out.log"}).starts_with("No leak."));
  EXPECT_EQ(check_status(), 0);

  const std::string log = read_file("out.log");
  write_file("out.log", log.substr(0, log.size() - 1));
  EXPECT_EQ(check_status(), 2) << "a file that was cut short clears nothing";
}

TEST(Causes, OneSiteWithTwoHoldersIsTwoCauses) {
  const Value answer = answer_for("two-holders");
  ASSERT_EQ(answer["causes"].list().size(), 2);
  const Value& first = answer["causes"].list()[0];
  EXPECT_EQ(first["kind"].text(), "managed");
  EXPECT_EQ(first["type"].text(), "Ticket");
  EXPECT_EQ(first["held_by"].text(), "Leaks.left[*]");
  EXPECT_EQ(first["objects"].count(), 2000);
  // With the list, and its array of 2,048 references.
  EXPECT_EQ(first["retained_bytes"].count(), 2000 * kTicketBytes + 40 + 32 + 2048 * 8);
  EXPECT_NEAR(first["growth_bytes"].number(), first["retained_bytes"].number(), 100);
  EXPECT_EQ(first["own_frames"].list().at(0)["line"].count(), line_of("Leaks", "line:issue"));
  EXPECT_LT(first["average_age_seconds"].number(), first["oldest_age_seconds"].number());
  EXPECT_EQ(cause_held_by(answer, "Leaks.right[*]")["objects"].count(), 1000);
  EXPECT_EQ(check_status(), 1);
  EXPECT_CONTAINS(text_report({"leaks", "out.log", "--sites"}), "2,000 Byte[], 2.0 MB");
  EXPECT_EQ(json_report({"leaks", "out.log", "--match", "^right"})["causes"].list().size(), 1);
  EXPECT_CONTAINS(text_report({"top", "out.log", "--once"}), "2,000 Ticket, +2.0 MB");
}

TEST(Causes, EachShapeHasItsPathAndAdvice) {
  const Value answer = answer_for("shapes");
  EXPECT_EQ(answer["causes"].list().size(), 3);
  const Value event = cause_held_by(answer, "Leaks.Changed");
  EXPECT_EQ(event["type"].text(), "Listener");
  EXPECT_CONTAINS(event["advice"].text(), "Unsubscribe");
  EXPECT_EQ(event["added_at"].list().at(0)["line"].count(), line_of("Leaks", "line:subscribe"));
  EXPECT_EQ(cause_held_by(answer, "Leaks.last -> Link.Previous (repeated)")["shape"].text(),
            "chain");
  EXPECT_EQ(cause_held_by(answer, "[ThreadStatic] Leaks.perThread[*]")["shape"].text(),
            "thread_local");
}

TEST(Causes, ALeakSpreadOverThousandsOfSitesIsOneCause) {
  const Value::List held = answer_for("thin")["causes"].list();
  ASSERT_EQ(held.size(), 1);
  EXPECT_EQ(held[0]["objects"].count(), 4000);
  EXPECT_EQ(held[0]["held_by"].text(), "Leaks.kept[*]");

  const Value::List unheld =
      answer_for("thin", {"--dump=off", "--holders=off", "--collect-every=50ms"})["causes"].list();
  ASSERT_EQ(unheld.size(), 1);
  // Without a census, the few other live byte arrays cannot be told from them.
  EXPECT_NEAR(unheld[0]["objects"].number(), 4100, 110);
  EXPECT_GE(unheld[0]["site_count"].count(), 4000);
  EXPECT_TRUE(unheld[0]["held_by"].is_null());
}

TEST(Causes, ASnapshotWinsOverAnExitDumpMadeAfterCleaningUp) {
  Child child(under_run({}, "cleans-up"));
  child.await_output("full");
  text_report({"snapshot", "out.log"});
  EXPECT_EQ(json_report({"leaks", "out.log"})["verdict"].text(), "leak");
  ASSERT_EQ(child.wait().status, 0);
  const Value cause = cause_held_by(json_report({"leaks", "out.log"}), "Leaks.left[*]");
  EXPECT_EQ(cause["dump"].count(), 1);
  EXPECT_EQ(cause["objects"].count(), 2000);
}

TEST(Causes, AKilledRunNeedsNoTuning) {
  Child child(under_run({}, "waits"));
  child.await_output("full");
  EXPECT_TRUE(eventually([] {
    return json_report({"leaks", "out.log"})["verdict"].text() == "leak";
  }));
  child.send_signal(SIGKILL);
  child.wait();
  const Value answer = json_report({"leaks", "out.log"});
  ASSERT_EQ(answer["causes"].list().size(), 1);
  EXPECT_EQ(answer["causes"].list()[0]["type"].text(), "Ticket");
  EXPECT_EQ(answer["causes"].list()[0]["held_by"].text(), "Leaks.left[*]");
  EXPECT_EQ(check_status(), 1);
}

TEST(Causes, WithoutACensusOrAMajorThereIsNoAllClear) {
  Child child(under_run({"--holders=off"}, "cleans-up"));
  child.await_output("full");
  ASSERT_TRUE(eventually([] { return allocated("Ticket") == 4000; }));
  const Value answer = json_report({"leaks", "out.log"});
  EXPECT_EQ(answer["verdict"].text(), "unknown");
  EXPECT_CONTAINS(answer["next_step"].text(), "heap-buddy snapshot out.log");
  EXPECT_EQ(check_status(), 2);
}

TEST(Causes, ALogThatEndsBeforeItsRunGivesNoAllClear) {
  Child child(under_run({}, "healthy-waits"));
  child.await_output("idle");
  text_report({"snapshot", "out.log"});
  ASSERT_TRUE(eventually([] { return check_status() == 0; }));
  const std::string log = read_file("out.log");

  // Not even the record that ends a log fits under this limit.
  const rlimit no_room{log.size(), log.size()};
  ASSERT_EQ(prlimit(child.pid(), RLIMIT_FSIZE, &no_room, nullptr), 0);
  EXPECT_EQ(child.wait().status, 0);
  EXPECT_EQ(json_report({"summary", "out.log"})["state"].text(), "recording stopped");
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "No verdict. The log ends at");
  EXPECT_EQ(check_status(), 2);
  EXPECT_CONTAINS(text_report({"export", "out.log", "--format", "prometheus"}),
                  "verdict=\"unknown\"} 1");
}

TEST(Causes, WhatPilesUpAfterTheLastMajorGivesNoAllClear) {
  Child child(under_run({"--holders=off"}, "after-the-last-major"));
  child.await_output("full");
  ASSERT_TRUE(eventually([] { return allocated("Ticket") == 20'000 + 320 * 20 + 6000; }));
  child.send_signal(SIGKILL);
  child.wait();
  const Value answer = json_report({"leaks", "out.log"});
  EXPECT_EQ(answer["verdict"].text(), "unknown");
  EXPECT_EQ(answer["unproven"].list().at(0)["own_frames"].list().at(0)["line"].count(),
            line_of("Leaks", "line:issue"));
}

TEST(Causes, MemoryThatIsReservedOnceAndKeepsFillingGivesNoAllClear) {
  EXPECT_CONTAINS(answer_for("fills-a-block")["evidence"].text(), "in native blocks: Marshal");
  EXPECT_LACKS(text_report({"leaks", "out.log"}), "64.0 MB") << "the block is listed as no leak";
  EXPECT_EQ(check_status(), 2);
  EXPECT_CONTAINS(answer_for("fills-an-array")["evidence"].text(), "in the managed heap's pages");
  EXPECT_EQ(check_status(), 2);
  EXPECT_EQ(answer_for("filled-a-block")["verdict"].text(), "none");
}

TEST(Causes, AMatchTakesTheNamesThatAreShownAndClearsOnlyWhatItFinds) {
  answer_for("two-holders");
  const auto answer = [](const std::string& text) {
    return json_report({"leaks", "out.log", "--match", text});
  };
  const std::string place = "Leaks.cs:" + std::to_string(line_of("Leaks", "line:issue"));
  for (const std::string& text : Words{"leaks.cs", " Ticket ", place}) {
    EXPECT_EQ(answer(text)["cause_count"].count(), 2) << text;
  }
  EXPECT_EQ(heap_buddy({"check", "out.log", "--no-leaks", "--match", place}).status, 1);
  EXPECT_EQ(answer("Zzzz")["verdict"].text(), "unknown");
  const Value other = answer("Queue<");
  EXPECT_EQ(other["headline"].text(), "Nothing that matches 'Queue<' leaks.");
  EXPECT_CONTAINS(other["evidence"].text(), "leaves out 2 causes");
}

TEST(Causes, WhatDiesSomeMajorsLateIsNoLeak) {
  EXPECT_EQ(json_report({"leaks", source_path("tests/data/late-deaths.log")})["verdict"].text(),
            "none");
}

TEST(Causes, AMomentsDelayBeforeTheEndIsNoEndOfGrowth) {
  const Value answer = json_report({"leaks", source_path("tests/data/slow-last-round.log")});
  EXPECT_EQ(answer["causes"].list().at(0)["held_by"].text(), "Till.Drawer[*]");
}

TEST(Causes, GrowthThatBeginsLateIsFound) {
  Child child(under_run({}, "late"));
  child.await_output("full");
  text_report({"snapshot", "out.log"});
  const Value cause = cause_held_by(json_report({"leaks", "out.log"}), "Leaks.left[*]");
  EXPECT_NEAR(cause["growth_bytes"].number(), 8000 * kTicketBytes, 1500 * kTicketBytes);
}

TEST(Causes, MembersThatJoinLongAfterTheirBirthAreGrowth) {
  const Value answer = answer_for("joins-late");
  ASSERT_EQ(answer["causes"].list().size(), 1);
  const Value cause = cause_held_by(answer, "Leaks.left[*]");
  EXPECT_EQ(cause["objects"].count(), 2000 - 700);
  EXPECT_EQ(cause["shape"].text(), "collection");
}

TEST(Causes, AFullListIsNotBlamedForItsSitesLaterObjects) {
  EXPECT_EQ(answer_for("passes-through", {"--collect-every=100ms"})["verdict"].text(), "none");
}

TEST(Causes, ACachesOlderGenerationIsNoLeak) {
  EXPECT_TRUE(answer_for("generations")["causes"].list().empty());
}

TEST(Causes, ALeakInALocalOfMainIsFound) {
  const Value answer = answer_for("local");
  ASSERT_EQ(answer["causes"].list().size(), 1);
  EXPECT_EQ(answer["causes"].list()[0]["type"].text(), "Ticket");
}

TEST(Causes, ACensusIsExactUnderSamplingAndEstimatesAreLabelled) {
  const Value cause = cause_held_by(answer_for("two-holders", {"--sample=8k"}), "Leaks.left[*]");
  EXPECT_FALSE(cause["estimated"].truth());
  EXPECT_EQ(cause["subject"].text(), "2,000 Ticket");

  const Words no_census = {"--sample=8k", "--holders=off", "--dump=off", "--collect-every=40ms"};
  const Value estimate = answer_for("two-holders", no_census)["causes"].list().at(0);
  EXPECT_TRUE(estimate["estimated"].truth());
  EXPECT_NEAR(estimate["growth_bytes"].number(), 3000 * kTicketBytes, 800 * kTicketBytes);
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), ", about +");
}

TEST(Causes, BoehmNamesTheHoldersToo) {
  const Value answer = answer_for("two-holders", {}, "mono-boehm");
  EXPECT_EQ(answer["causes"].list().size(), 2);
  EXPECT_EQ(cause_held_by(answer, "Leaks.left[*]")["objects"].count(), 2000);
  EXPECT_EQ(cause_held_by(answer, "Leaks.right[*]")["objects"].count(), 1000);
}

TEST(Causes, AJobsModelIsUnprovenAndTheSameInAServerIsALeak) {
  const Value job = answer_for("models-in-a-job");
  EXPECT_EQ(job["verdict"].text(), "unknown");
  EXPECT_EQ(job["unproven"].list().at(0)["held_by"].text(), "Leaks.kept[*]");
  EXPECT_EQ(answer_for("models-in-a-server")["causes"].list().at(0)["held_by"].text(),
            "Leaks.kept[*]");
}

TEST(Causes, MembersAreAsOldAsTheyAreThoughTheirEntriesAreMadeAnew) {
  const Value cause = cause_held_by(answer_for("entries-made-anew"), "Leaks.byNumber[*]");
  EXPECT_EQ(cause["objects"].count(), 400 * 35);
  // The 400 rounds sleep for that long.
  EXPECT_GT(cause["oldest_age_seconds"].number(), 1.1);
}

TEST(Causes, ACleanUpAtTheEndDoesNotEraseNativeGrowth) {
  const Value cause = answer_for("frees-blocks-at-end")["unproven"].list().at(0);
  EXPECT_EQ(cause["kind"].text(), "native");
  EXPECT_NEAR(cause["growth_bytes"].number(), 1100 * 8000, 110 * 8000);
}

TEST(Causes, FilesThatOnlyFinalizersCloseGiveNoAllClear) {
  const Value cause = answer_for("leaves-files-to-finalizers")["unproven"].list().at(0);
  EXPECT_EQ(cause["kind"].text(), "descriptors");
  EXPECT_NEAR(cause["objects"].number(), 98, 2);
}

TEST(Causes, ACompilersWorkingSetIsNoLeak) {
  std::string source = "using System.Collections.Generic; using System.Linq;\n";
  for (int index = 0; index < 1500; ++index) {
    source += "class C" + std::to_string(index) +
              " { List<int> items = new List<int>(); public string Name { get; set; } int "
              "Count(int n) { return items.Where(item => item > n).Count(); } }\n";
  }
  write_file("many.cs", source);
  ASSERT_EQ(heap_buddy({"run", "-o", "out.log", "--", "mono", "/usr/lib/mono/4.5/mcs.exe",
                        "-target:library", "many.cs"})
                .status,
            0);
  const Value answer = json_report({"leaks", "out.log"});
  // Its statics still hold the program that it compiled.
  EXPECT_EQ(answer["verdict"].text(), "unknown");
  EXPECT_CONTAINS(answer["unproven"].list().at(0)["evidence"].list().back().text(),
                  "is done with it");
}

TEST(Names, TextHasThemAsTheSourceDoesAndJsonBoth) {
  answer_for("names");
  const std::string text = text_report({"backtraces", "out.log", "--all", "--mine=leaks.exe"});
  for (const char* name :
       {"Leaks.FetchAsync (async)", "Leaks.Orders (iterator)", "lambda in Leaks.Main"}) {
    EXPECT_CONTAINS(text, name);
  }
  EXPECT_EQ(text.find("c__"), std::string::npos);
  const Value frame =
      row_where(json_report({"backtraces", "out.log"}), "type", "OrderLine")["frames"].list().at(0);
  EXPECT_CONTAINS(frame["method"].text(), "<FetchAsync>c__async");
  EXPECT_EQ(frame["readable_method"].text(), "Leaks.FetchAsync (async)");
}

TEST(Names, AMatchCanBeAnchoredAndOwnAssembliesNamed) {
  answer_for("names");
  const Value types = json_report({"types", "out.log", "--match", "^Order$"});
  ASSERT_EQ(types["rows"].list().size(), 1);
  EXPECT_EQ(types["rows"].list()[0]["type"].text(), "Order");
  const Outcome misspelt = heap_buddy({"leaks", "out.log", "--mine=Leeks"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_CONTAINS(misspelt.err, "there are Leaks, ");
  EXPECT_EQ(heap_buddy({"leaks", "--mine", "out.log"}).status, 0);
}

}  // namespace
}  // namespace heapbuddy::test
