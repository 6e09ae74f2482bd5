#include "libheapbuddy/analysis/leaks/growth/growth.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <random>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "libheapbuddy/format/age_bands.h"

namespace heapbuddy {
namespace {

constexpr double kSecond = 1e6;
constexpr double kMegabyte = 1 << 20;

// Forty readings of `amount(share of the run)`, under an even load.
Series even_series(const std::function<double(double)>& amount, double unit_bytes = 1000) {
  Series series;
  series.unit_bytes = unit_bytes;
  series.readings.emplace_back();
  for (int index = 1; index <= 40; ++index) {
    const double share = index / 40.0;
    series.readings.push_back(
        {{share * 100 * kSecond, share * 1000 * kMegabyte, share * 1e6}, amount(share)});
  }
  return series;
}

Growth judge_even(const std::function<double(double)>& amount, double unit_bytes = 1000) {
  return judge_growth(even_series(amount, unit_bytes));
}

TEST(Growth, ALineGrowsByAllOfItsGain) {
  const Growth growth = judge_even([](double x) { return 2000 * x; });
  EXPECT_EQ(growth.trend, Trend::kGrowing);
  EXPECT_EQ(growth.gain, 2000);
  EXPECT_LE(growth.least_next_gain, 2000);
  EXPECT_GE(growth.most_next_gain, 2000);
  EXPECT_GT(growth.least_next_gain, 1800);
}

TEST(Growth, ALoadIsSetAside) {
  const Growth growth = judge_even([](double x) { return 1e6 * std::min(1.0, 5 * x) + 2000 * x; });
  EXPECT_EQ(growth.trend, Trend::kGrowing);
  EXPECT_NEAR(growth.gain, 1600, 100);
  EXPECT_NEAR(growth.start.time_us, 20 * kSecond, 5 * kSecond);
}

TEST(Growth, WhatStopsOrRunsOutIsBounded) {
  const Growth stopped = judge_even([](double x) { return 2000 * std::min(x, 0.6); });
  EXPECT_EQ(stopped.trend, Trend::kBounded);
  EXPECT_NEAR(stopped.stop.time_us, 60 * kSecond, 3 * kSecond);
  EXPECT_EQ(judge_even([](double x) { return -5000 * std::expm1(-6 * x); }).trend, Trend::kBounded);
  EXPECT_EQ(judge_even([](double x) { return x > 0.6 ? 5000 : 0; }).trend, Trend::kBounded);
}

TEST(Growth, WhatSlowsOrHasJustStoppedIsUnproven) {
  EXPECT_EQ(judge_even([](double x) { return -5000 * std::expm1(-1.5 * x); }).trend,
            Trend::kUnproven);
  EXPECT_EQ(judge_even([](double x) { return 5000 * std::sqrt(x); }).trend, Trend::kUnproven);
  EXPECT_EQ(judge_even([](double x) { return 2000 * std::min(x, 0.87); }).trend, Trend::kUnproven);
}

TEST(Growth, AFewLargeStepsCountAndAFewSmallOnesDoNot) {
  const auto steps = [](double x) { return std::floor(x * 4.5); };
  EXPECT_EQ(judge_even(steps, 8 * kMegabyte).trend, Trend::kGrowing);
  EXPECT_EQ(judge_even(steps, 8000).trend, Trend::kUnproven);
  const auto doubling = [](double x) { return std::exp2(std::ceil(std::log2(x * 12e6))); };
  EXPECT_EQ(judge_even(doubling, 1).trend, Trend::kGrowing);
}

TEST(Growth, ALateSurgeIsALeakOnlyIfTheRunWasCutOff) {
  Series series = even_series([](double x) { return 10 + 1e5 * std::max(0.0, x - 0.88); });
  EXPECT_EQ(judge_growth(series).trend, Trend::kUnproven);
  series.is_cut_off = true;
  EXPECT_EQ(judge_growth(series).trend, Trend::kGrowing);
  EXPECT_EQ(judge_growth(series).pattern, Pattern::kSurge);
}

TEST(Growth, IdleTimeHidesNothing) {
  Series series = even_series([](double x) { return 2000 * x; });
  for (int hour = 1; hour <= 5; ++hour) {
    series.readings.push_back({{hour * 3600 * kSecond, 1000 * kMegabyte + hour, 1e6 + hour}, 2000});
  }
  const Growth growth = judge_growth(series);
  EXPECT_EQ(growth.trend, Trend::kGrowing);
  EXPECT_TRUE(growth.is_idle_since_stop);
}

TEST(Growth, UpperBoundsAreNoEvidenceOfGrowth) {
  Series series = even_series([](double x) { return 2000 * x; });
  for (Reading& reading : series.readings) reading.is_upper_bound = reading.amount > 0;
  series.readings.back().is_upper_bound = false;
  EXPECT_EQ(judge_growth(series).trend, Trend::kUnproven);
  series.births = even_series([](double x) { return 2000 * x; }).readings;
  EXPECT_EQ(judge_growth(series).trend, Trend::kGrowing);
  series.births = even_series([](double x) { return x > 0.05 ? 2000 : 0; }).readings;
  EXPECT_EQ(judge_growth(series).trend, Trend::kBounded);
}

TEST(Growth, BirthsShowAStopBetweenTheLastTwoReadings) {
  const auto load = [](double x) { return 2000 * std::min(x, 0.7); };
  Series series = even_series(load);
  series.births = series.readings;
  std::erase_if(series.readings, [](const Reading& one) {
    return one.at.time_us > 55 * kSecond && one.at.time_us < 100 * kSecond;
  });
  EXPECT_EQ(judge_growth(series).trend, Trend::kBounded);
}

TEST(Growth, AWindowWhoseOldestMembersHaveJustBegunToLeaveIsUnproven) {
  // Members arrive evenly, and `left(share)` of them have gone by then, the oldest first.
  const auto judge_queue = [](const std::function<double(double)>& left) {
    const auto born_by = [&](double now) {
      auto births =
          even_series([&](double x) { return 2000 * std::max(0.0, x - left(now)); }).readings;
      births.resize(1 + std::lround(40 * now));
      return births;
    };
    Series series = even_series([&](double x) { return 2000 * (x - left(x)); });
    series.births = born_by(1);
    series.earlier_births = born_by(0.75);
    return judge_growth(series);
  };
  EXPECT_EQ(judge_queue([](double x) { return std::max(0.0, x - 0.9); }).trend, Trend::kUnproven);
  EXPECT_EQ(judge_queue([](double x) { return 0.4 * x; }).trend, Trend::kGrowing) << "a backlog";
}

TEST(Growth, TwoChosenReadingsCanShowIt) {
  Series series{.readings = {{{kSecond}, 1000}, {{9 * kSecond}, 3000}}, .unit_bytes = 1000};
  series.is_hand_picked = true;
  EXPECT_EQ(judge_growth(series).trend, Trend::kGrowing);
  series.readings.push_back({{20 * kSecond}, 3000});
  EXPECT_EQ(judge_growth(series).trend, Trend::kBounded);
  series.readings = {{{kSecond}, 1000}, {{9 * kSecond}, 1060}};
  EXPECT_EQ(judge_growth(series).trend, Trend::kUnproven);
}

// A birth-and-death process under a varying load, with censuses at uneven times. Time is counted in
// ticks, and a run has kTicks of them unless it is lengthened. Only the engine's own output is
// used, as the standard's distributions differ between libraries.
class Simulation {
 public:
  static constexpr int kTicks = 400;
  static constexpr int kNever = 1 << 30;

  Simulation(uint64_t seed, int length, double load_factor)
      : random_(seed), ticks_(length * kTicks), load_factor_(load_factor) {
    const double depth = chance(0.3) ? 0 : between(0.2, 0.95);
    const double period = between(20, 300);
    const double phase = between(0, 2 * std::numbers::pi);
    const double start_up_work = chance(0.5) ? 0 : between(0, 0.5) * kTicks;
    size_ = std::exp(between(std::log(150), std::log(3000)));
    sample_ = chance(0.25) && size_ > 1000 ? 8 : 1;
    readings_ = static_cast<int>(between(15, 50));
    for (double& parameter : parameters_) parameter = between(0, 1);
    work_.push_back(0);
    for (int tick = 0; tick < ticks_; ++tick) {
      loads_.push_back(1 + depth * std::sin(phase + 2 * std::numbers::pi * tick / period));
      work_.push_back(work_.back() + loads_.back() + (tick < 8 ? start_up_work / 8 : 0));
    }
  }

  double between(double low, double high) {
    return std::lerp(low, high, static_cast<double>(random_() >> 11) * 0x1p-53);
  }
  bool chance(double probability) { return between(0, 1) < probability; }
  // A choice that stays the same when the run is lengthened or its load is raised.
  double parameter(size_t index, double low, double high) const {
    return std::lerp(low, high, parameters_.at(index));
  }
  double size() const { return size_; }

  // Calls `arrive(tick)` as a Poisson process with `count` events in kTicks at the usual load.
  void arrivals(double count, bool follows_load, const std::function<void(int)>& arrive) {
    double wait = -std::log(between(1e-12, 1));
    for (int tick = 0; tick < ticks_; ++tick) {
      wait -= count / kTicks * (follows_load ? loads_[tick] * load_factor_ : 1);
      for (; wait < 0; wait -= std::log(between(1e-12, 1))) arrive(tick);
    }
  }

  size_t add(int born, int dies = kNever) {
    members_.push_back({born, dies, sample_ == 1 || chance(1 / sample_) ? sample_ : 0});
    return members_.size() - 1;
  }
  void remove(size_t member, int tick) { members_[member].dies = tick; }

  Series series() {
    Series series{.unit_bytes = 500, .quantum = sample_, .is_cut_off = true};
    std::vector<double> changes(ticks_ + 1);
    for (const Member& member : members_) {
      changes[member.born] += member.weight;
      changes[std::min(member.dies, ticks_)] -= member.weight;
    }
    series.readings.emplace_back();
    double amount = 0;
    int earlier = 0;
    for (int tick = 0, next = 2; tick < ticks_; ++tick) {
      amount += changes[tick];
      if (tick < next && tick + 1 < ticks_) continue;
      series.readings.push_back({instant(tick + 1), amount});
      if (tick < ticks_ * 3 / 4) earlier = tick;
      next = tick + 1 + static_cast<int>(between(0.5, 1.5) * (ticks_ + 2 * tick) / 2 / readings_);
    }
    series.births = births_at(ticks_ - 1);
    series.earlier_births = births_at(earlier);
    return series;
  }

 private:
  struct Member {
    int born;
    int dies;
    double weight;
  };

  Instant instant(int tick) const {
    return {tick * kSecond, work_[tick] * kMegabyte, work_[tick] * 1000};
  }

  std::vector<Reading> births_at(int now) const {
    std::vector<double> born(now + 1);
    for (const Member& member : members_) {
      if (member.born <= now && member.dies > now) born[member.born] += member.weight;
    }
    std::vector<Reading> births(1);
    int tick = 0;
    for (size_t band = 1; band <= kAgeBands; ++band) {
      double amount = births.back().amount;
      for (; tick <= now && work_[tick + 1] <= kAgeBandEdges[band] * work_[now + 1]; ++tick) {
        amount += born[tick];
      }
      births.push_back({instant(tick), amount});
    }
    return births;
  }

  std::mt19937_64 random_;
  int ticks_;
  double load_factor_;
  double size_;
  double sample_;
  int readings_;
  std::array<double, 4> parameters_{};
  std::vector<double> loads_;
  std::vector<double> work_;
  std::vector<Member> members_;
};

using Model = void (*)(Simulation&);
constexpr int kTicks = Simulation::kTicks;

void warm_up(Simulation& run) {
  const double end = run.parameter(0, 0.02, 0.6) * kTicks;
  run.arrivals(run.size() * kTicks / end, false, [&](int tick) {
    if (tick < end) run.add(tick);
  });
}

void finite_cache(Simulation& run) {
  double cached = 0;
  run.arrivals(run.size() * run.parameter(0, 4, 15), true, [&](int tick) {
    if (run.chance(cached / run.size())) return;
    ++cached;
    run.add(tick);
  });
}

void evicting_cache(Simulation& run) {
  std::vector<size_t> slots;
  size_t oldest = 0;
  run.arrivals(run.size() * run.parameter(0, 1.7, 8), true, [&](int tick) {
    if (static_cast<double>(slots.size()) < run.size()) return slots.push_back(run.add(tick));
    const size_t victim = run.parameter(1, 0, 1) < 0.5
                              ? oldest++ % slots.size()
                              : static_cast<size_t>(run.between(0, run.size())) % slots.size();
    run.remove(slots[victim], tick);
    slots[victim] = run.add(tick);
  });
}

void sessions(Simulation& run) {
  const double life = run.parameter(0, 0.03, 0.15) * kTicks;
  run.arrivals(run.size() / 4 * kTicks / life, true, [&](int tick) {
    const double factor = run.parameter(1, 0, 1) < 0.5 ? 1 : -std::log(run.between(1e-9, 1));
    run.add(tick, tick + 1 + static_cast<int>(life * factor));
  });
}

void batches(Simulation& run) {
  const int period = static_cast<int>(run.parameter(0, 0.05, 0.3) * kTicks);
  run.arrivals(run.size() * 3, true,
               [&](int tick) { run.add(tick, (tick / period + 1) * period); });
}

void pool(Simulation& run) {
  int size = 0;
  run.arrivals(60, false, [&](int tick) {
    for (const double demand = run.between(0, run.size()); size < demand; ++size) run.add(tick);
  });
}

// A few keys are asked for all the time, and most are rare, so it fills ever more slowly.
void long_tailed_cache(Simulation& run) {
  std::set<double> keys;
  run.arrivals(run.size() * 10, true, [&](int tick) {
    const double key = std::floor(std::pow(run.between(1e-9, 1), -run.parameter(0, 1, 2)));
    if (keys.insert(key).second) run.add(tick);
  });
}

void leak(Simulation& run) {
  run.arrivals(run.size(), true, [&](int tick) { run.add(tick); });
}

void leak_by_the_clock(Simulation& run) {
  run.arrivals(run.size(), false, [&](int tick) { run.add(tick); });
}

void late_leak(Simulation& run) {
  const double start = run.parameter(2, 0.2, 0.65) * kTicks;
  run.arrivals(run.size() * 2, true, [&](int tick) {
    if (tick >= start) run.add(tick);
  });
}

void leak_in_bursts(Simulation& run) {
  run.arrivals(run.parameter(2, 25, 80), true, [&](int tick) {
    for (int index = 0; index < run.size() / 40; ++index) run.add(tick);
  });
}

void leak_after_a_load(Simulation& run) {
  const double end = run.parameter(2, 0.02, 0.3) * kTicks;
  run.arrivals(4 * run.size() * kTicks / end, false, [&](int tick) {
    if (tick < end) run.add(tick);
  });
  leak(run);
}

void leak_among_sessions(Simulation& run) {
  sessions(run);
  leak(run);
}

void backlog(Simulation& run) {
  const double delay = run.parameter(2, 1.3, 3);
  run.arrivals(run.size() * 3, false,
               [&](int tick) { run.add(tick, 1 + static_cast<int>(tick * delay)); });
}

struct NamedModel {
  const char* name;
  Model model;
};

constexpr auto kBoundedModels = std::to_array<NamedModel>({{"warm-up", warm_up},
                                                           {"finite cache", finite_cache},
                                                           {"evicting cache", evicting_cache},
                                                           {"sessions", sessions},
                                                           {"batches", batches},
                                                           {"pool", pool}});
constexpr auto kGrowingModels = std::to_array<NamedModel>({{"leak", leak},
                                                           {"by the clock", leak_by_the_clock},
                                                           {"late", late_leak},
                                                           {"bursts", leak_in_bursts},
                                                           {"after a load", leak_after_a_load},
                                                           {"among sessions", leak_among_sessions},
                                                           {"backlog", backlog}});
constexpr int kSeeds = 200;

Trend trend_of(Model model, int seed, int length = 1, double load_factor = 1) {
  Simulation run(seed, length, load_factor);
  model(run);
  return judge_growth(run.series()).trend;
}

// The share of the runs that had each Trend.
std::array<double, 3> score(std::span<const NamedModel> models, std::string& table) {
  std::array<double, 3> shares{};
  for (const auto& [name, model] : models) {
    std::array<int, 3> counts{};
    for (int seed = 0; seed < kSeeds; ++seed) {
      ++counts.at(static_cast<size_t>(trend_of(model, seed)));
    }
    table += name;
    for (size_t trend = 0; trend < counts.size(); ++trend) {
      shares.at(trend) += counts.at(trend) / static_cast<double>(kSeeds * models.size());
      table += " " + std::to_string(counts.at(trend));
    }
    table += "\n";
  }
  testing::Test::RecordProperty("bounded_unproven_growing", table);
  return shares;
}

TEST(SimulatedGrowth, BoundedSeriesAreNoLeaks) {
  std::string table;
  const auto [bounded, unproven, growing] = score(kBoundedModels, table);
  EXPECT_LT(growing, 0.01) << table;
  EXPECT_LE(unproven, 0.1) << table;
}

TEST(SimulatedGrowth, ACacheThatIsStillFillingEverMoreSlowlyIsSeldomALeak) {
  std::string table;
  const std::array models = {NamedModel{"long tail", long_tailed_cache}};
  EXPECT_LT(score(models, table).back(), 0.2) << table;
}

TEST(SimulatedGrowth, GrowingSeriesAreNotCleared) {
  std::string table;
  const auto [bounded, unproven, growing] = score(kGrowingModels, table);
  EXPECT_LT(bounded, 0.01) << table;
  EXPECT_LE(unproven, 0.1) << table;
}

TEST(SimulatedGrowth, TwiceTheLengthOrLoadFlipsNoClearAnswer) {
  std::string flips;
  for (const std::span<const NamedModel> models :
       {std::span<const NamedModel>(kBoundedModels), std::span<const NamedModel>(kGrowingModels)}) {
    for (const auto& [name, model] : models) {
      for (int seed = 0; seed < kSeeds / 5; ++seed) {
        const auto [least, most] = std::minmax(
            {trend_of(model, seed), trend_of(model, seed, 2), trend_of(model, seed, 1, 2)});
        if (least == Trend::kBounded && most == Trend::kGrowing) {
          flips += std::string(name) + " " + std::to_string(seed) + "\n";
        }
      }
    }
  }
  EXPECT_EQ(flips, "");
}

}  // namespace
}  // namespace heapbuddy
