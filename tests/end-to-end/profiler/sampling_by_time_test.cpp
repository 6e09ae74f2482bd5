#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "tests/support/files.h"
#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

TEST(SamplingByTime, EstimatesPeriodicWorkFromAFewOfItsObjects) {
  constexpr double kSparks = 500 * 40'000;
  constexpr double kMeshes = 500 * 5000;
  record("out.log,sample=5%", {program("Rhythms"), "frames", "500"});
  // A busy machine places the windows unevenly, so the margins are wide.
  EXPECT_NEAR(static_cast<double>(allocated("Spark")) / kSparks, 1, 0.5);
  EXPECT_NEAR(static_cast<double>(allocated("Mesh")) / kMeshes, 1, 0.5);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_NEAR(summary["allocated_bytes"].number() / (kSparks * 32 + kMeshes * 128), 1, 0.25);
  EXPECT_LT(summary["unwind"]["fast"].number(), (kSparks + kMeshes) / 10);
  EXPECT_EQ(summary["sample_percent"].number(), 5);
  EXPECT_EQ(summary["sample_bytes"].count(), 0);

  for (const Words& command : {Words{"summary"}, {"summary", "--header"}, {"types"}, {"churn"}}) {
    EXPECT_CONTAINS(text_report(command + Words{"out.log"}), "5% of the time");
    EXPECT_TRUE(json_report(command + Words{"out.log"})["estimated"].truth());
  }
  const Outcome check = heap_buddy({"check", "out.log", "--max-allocated=10G"});
  EXPECT_EQ(check.status, 2) << "the total is an estimate too";
}

TEST(SamplingByTime, NamesTheLineOfASlowLeakUnderBothCollectors) {
  for (const std::string mono : {"mono", "mono-boehm"}) {
    const std::string log = mono + ".log";
    const Outcome outcome = heap_buddy(
        {"run", "--sample= 5 %", "-o", log, "--", mono, program("Rhythms"), "quiet", "1000"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Value cause = json_report({"leaks", log})["causes"].list().at(0);
    EXPECT_EQ(cause["held_by"].text(), "Rhythms.tickets[*]");
    EXPECT_EQ(cause["own_frames"].list().at(0)["line"].count(), line_of("Rhythms", "new Ticket"));
    EXPECT_FALSE(std::filesystem::exists(log + ".1.heap"));
  }
}

TEST(SamplingByTime, ACauseThatNoSampleHitHasItsHolderAndSaysWhyItHasNoLine) {
  const Outcome outcome = heap_buddy(
      {"run", "--sample=1g", "-o", "out.log", "--", "mono", program("Rhythms"), "quiet", "1000"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Value cause = json_report({"leaks", "out.log"})["causes"].list().at(0);
  EXPECT_EQ(cause["held_by"].text(), "Rhythms.tickets[*]");
  EXPECT_TRUE(cause["unsampled"].truth());
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "none of these objects was sampled");
}

}  // namespace
}  // namespace heapbuddy::test
