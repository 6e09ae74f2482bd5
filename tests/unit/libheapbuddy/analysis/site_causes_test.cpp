// From a log without censuses to a verdict, on made-up runs.

#include <gtest/gtest.h>

#include <bit>
#include <deque>
#include <random>

#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/analysis/leaks/growing_sites.h"
#include "libheapbuddy/model/moments.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

using Names = std::vector<std::string>;

// A made-up program that works in rounds, each ended by a major collection.
class Program {
 public:
  Program() { keep("Startup", 1, 64); }

  void keep(const std::string& type, uint64_t objects, uint64_t bytes_each,
            const std::string& method = {}) {
    const auto [place, is_new] = sites_.try_emplace(type);
    Site& site = place->second;
    if (is_new) site.context = log_.context(type, {method.empty() ? "App:Make" + type : method});
    log_.allocate(site.context, objects, bytes_each);
    site.batches.push_back({objects, bytes_each, epoch_});
  }

  // Frees the oldest of what keep() made, until so many of its calls are left.
  void trim(const std::string& type, size_t batches) {
    Site& site = sites_.at(type);
    for (; site.batches.size() > batches; site.batches.pop_front()) {
      const auto [objects, bytes_each, birth] = site.batches.front();
      log_.release(site.context, objects, bytes_each, birth);
    }
  }

  // The array of a list that has just reached `length`.
  void fit_array(const std::string& type, uint64_t length, const std::string& method = {}) {
    if (!std::has_single_bit(length)) return;
    keep(type, 1, length * 128 * 1024, method);
    trim(type, 1);
  }

  void collect_for(const std::string& reason) {
    collect();
    log_.add(Reason{epoch_ - 1, reason});
  }

  void collect(CollectionKind kind = CollectionKind::kMajor) {
    log_.collect(kind);
    ++epoch_;
  }

  template <class Work>
  void run(uint64_t rounds, Work work) {
    for (uint64_t round = 0; round < rounds; ++round) {
      work(round);
      keep("Churn", 100'000, 64);
      collect(CollectionKind::kMinor);
      trim("Churn", 0);
      collect();
    }
  }

  // Ends with a shutdown's collections, and the few allocations of its finalizers.
  GrowingSites finish() {
    for (int i = 0; i < 3; ++i) {
      keep("Farewell", 10, 32);
      collect_for("shutdown");
    }
    log_.finish("out.log");
    profile_ = load_profile("out.log", {}, &history_);
    diagnosis_ = diagnose(profile_, history_);
    return growing_sites_of(profile_, history_, diagnosis_, {});
  }

  Names suspects() {
    Names names;
    for (const GrowingSite& site : finish().sites) {
      names.push_back(profile_.symbols.type_name(site.type));
    }
    return names;
  }

  const Diagnosis& diagnosis() const { return diagnosis_; }

 private:
  struct Site {
    ContextId context = 0;
    std::deque<std::array<uint64_t, 3>> batches;
  };

  ScriptedLog log_;
  std::map<std::string, Site> sites_;
  uint64_t epoch_ = 0;
  LiveHistory history_;
  Profile profile_;
  Diagnosis diagnosis_;
};

// A table that is loaded in the first third, and a cache that is full after six tenths.
void add_innocents(Program& program, uint64_t round, uint64_t rounds) {
  if (round <= rounds / 3) program.keep("Table", 50'000, 40);
  program.keep("Entry", 1000 + round * 7 % 13, 512, "Cache:Add");
  program.trim("Entry", rounds * 6 / 10);
  if (round < rounds * 6 / 10) program.fit_array("Entry[]", round + 1, "Cache:Add");
}

class LeaksOverRounds : public testing::TestWithParam<uint64_t> {
 protected:
  template <class Leak>
  Names suspects_with(Leak leak) {
    Program program;
    program.run(GetParam(), [&](uint64_t round) {
      add_innocents(program, round, GetParam());
      leak(program, round);
    });
    return program.suspects();
  }
};

INSTANTIATE_TEST_SUITE_P(Rounds, LeaksOverRounds, testing::Values(16, 35, 90, 300));

TEST_P(LeaksOverRounds, ATableACacheAndChurnAreNotSuspects) {
  EXPECT_EQ(suspects_with([](Program&, uint64_t) {}), Names{});
}

TEST_P(LeaksOverRounds, FindsASlowLeak) {
  EXPECT_EQ(suspects_with([](Program& program, uint64_t) { program.keep("Leak", 2, 400); }),
            Names{"Leak"});
}

TEST_P(LeaksOverRounds, FindsALeakInSteps) {
  EXPECT_EQ(suspects_with([](Program& program, uint64_t round) {
              if (round % (GetParam() / 5) == 1) program.keep("Leak", 50, 8000);
            }),
            Names{"Leak"});
}

// So few rises may be unproven.
TEST_P(LeaksOverRounds, ALeakInSomeIntervalsIsNotCleared) {
  std::mt19937 random(1);
  Program program;
  program.run(GetParam(), [&](uint64_t) {
    if (random() % 2 == 0) program.keep("Leak", 20, 8000);
  });
  program.finish();
  const Diagnosis& diagnosis = program.diagnosis();
  EXPECT_EQ((GetParam() < 50 && diagnosis.causes.empty() ? diagnosis.unproven : diagnosis.causes)
                .at(0)
                .type,
            "Leak");
}

TEST_P(LeaksOverRounds, FindsAnArrayThatDoubles) {
  EXPECT_EQ(
      suspects_with([](Program& program, uint64_t round) { program.fit_array("Leak", round + 1); }),
      Names{"Leak"});
}

TEST(Leaks, FindsManyArraysThatDoubleTogether) {
  Program program;
  program.run(20, [&](uint64_t round) {
    if (!std::has_single_bit(round + 1)) return;
    program.keep("Leak[]", 100, 32 + (round + 1) * 1024);
    program.trim("Leak[]", 1);
  });
  EXPECT_EQ(program.suspects(), Names{"Leak[]"});
}

TEST_P(LeaksOverRounds, FindsALeakThatStartsLate) {
  EXPECT_EQ(suspects_with([](Program& program, uint64_t round) {
              if (round >= GetParam() * 2 / 3) program.keep("Leak", 20, 8000);
            }),
            Names{"Leak"});
}

TEST_P(LeaksOverRounds, FindsABacklogThatIsWorkedOffTooSlowly) {
  EXPECT_EQ(suspects_with([](Program& program, uint64_t round) {
              program.keep("Leak", 20, 400);
              program.trim("Leak", round * 3 / 4 + 1);
            }),
            Names{"Leak"});
}

// Sampling makes a site's live bytes a small random multiple of the sampling interval.
TEST_P(LeaksOverRounds, NoiseIsNotGrowth) {
  std::mt19937 random(GetParam());
  EXPECT_EQ(suspects_with([&](Program& program, uint64_t round) {
              for (size_t site = 0; site < 40; ++site) {
                const std::string name = std::to_string(site);
                program.keep("InFlight" + name, random() % 1000, 64);
                program.trim("InFlight" + name, 1 + site % 3);
                program.keep("Sampled" + name, random() % 3 * 8192, 64);
                program.trim("Sampled" + name, 1 + site % 2);
              }
              program.keep("Batch", 100, 64);
              program.trim("Batch", 1 + round % (GetParam() / 3));
              if (round == GetParam() - 2) program.keep("Lazy", 1000, 64);
            }),
            Names{});
}

TEST(Leaks, TheShutdownDoesNotHideWhatMainHeld) {
  Program program;
  program.run(12, [&](uint64_t) { program.keep("Leak", 100, 32); });
  program.trim("Leak", 0);
  const GrowingSites leaks = program.finish();
  ASSERT_EQ(leaks.sites.size(), 1U);
  const GrowingSite& leak = leaks.sites[0];
  EXPECT_EQ(leak.gc, 23U);
  EXPECT_EQ(leak.live, (Amount{1200, 38'400}));
  EXPECT_EQ(leak.growth_bytes, 35'200U);
  EXPECT_DOUBLE_EQ(leak.bytes_per_second.value_or(0), 1600);  // a round takes two seconds
  EXPECT_TRUE(program.diagnosis().causes.at(0).is_freed_at_end);
}

TEST(Leaks, TwoMajorsAreNotEnough) {
  Program program;
  program.run(2, [&](uint64_t) { program.keep("Leak", 1000, 1000); });
  EXPECT_EQ(program.suspects(), Names{});
  EXPECT_EQ(program.diagnosis().verdict, LeakVerdict::kUnknown);
}

TEST(Leaks, ALongRunIsThinnedAndItsFiguresStayExact) {
  Program program;
  program.run(3000, [&](uint64_t) { program.keep("Leak", 1, 32); });
  const GrowingSites leaks = program.finish();
  EXPECT_LE(leaks.times_us.size(), 80U);
  EXPECT_EQ(leaks.majors, 3003U);
  ASSERT_EQ(leaks.sites.size(), 1U);
  const std::vector<uint64_t>& series = leaks.sites[0].series;
  ASSERT_GE(series.size(), 40U);
  for (size_t i = 0; i < series.size(); ++i) {
    EXPECT_EQ(series[i], leaks.times_us[i] / 2'000'000 * 32);
  }
}

}  // namespace
}  // namespace heapbuddy::test
