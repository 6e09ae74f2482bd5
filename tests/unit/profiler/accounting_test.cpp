#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <random>
#include <vector>

#include "profiler/accounting/packed_objects.h"
#include "profiler/accounting/sampler.h"

namespace heapbuddy::test {
namespace {

TEST(Sampler, IsUnbiasedForEverySize) {
  constexpr uint64_t kInterval = 4096;
  constexpr int kEach = 400'000;
  constexpr std::array<uint64_t, 4> kSizes = {64, 2048, 4096, 40'000};
  Sampler sampler(kInterval, 1);
  std::array<double, kSizes.size()> estimates{};
  for (int round = 0; round < kEach; ++round) {
    for (size_t index = 0; index < kSizes.size(); ++index) {
      if (sampler.passes_over(kSizes[index])) continue;
      TrackedObject object{8, 0, sampler.take(kSizes[index]), false, 0, 0, 0, 0};
      object.set_size(kSizes[index]);
      estimates[index] += static_cast<double>(objects_represented(object, kInterval));
    }
  }
  EXPECT_NEAR(estimates[0], kEach, kEach * 0.05);
  for (size_t index = 1; index < kSizes.size(); ++index) {
    EXPECT_NEAR(estimates[index], kEach, kEach * 0.01);
  }
}

TEST(PackedObjects, ComeBackAsTheyWere) {
  std::mt19937 random(1);
  std::vector<TrackedObject> objects;
  PackedObjects packed;
  for (uint64_t address = 1 << 20; objects.size() < 100'000;) {
    const uint32_t shape = random() % 50 == 0 ? random() % 2000 : random() % 4;
    if (random() % 100 == 0) address = (1 << 20) + random() % 100'000 * 8;
    objects.push_back(
        TrackedObject{address, 0, Weighting::kItself, false, 24 + shape * 8, shape, 0, 7});
    packed.push_back(objects.back());
    address += objects.back().size();
  }
  EXPECT_LT(packed.size_bytes(), 2 * objects.size());
  size_t same = 0;
  packed.drain([&](const TrackedObject& object) {
    if (std::memcmp(&object, &objects.at(same), sizeof(object)) == 0) ++same;
  });
  EXPECT_EQ(same, objects.size());
}

}  // namespace
}  // namespace heapbuddy::test
