#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/census_records.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// Surviving objects by their age band.
struct Births {
  std::array<Amount, kAgeBands> bands{};

  Amount sum(size_t first = 0, size_t end = kAgeBands) const {
    Amount amount;
    for (size_t band = first; band < end; ++band) amount += bands[band];
    return amount;
  }

  Births& operator+=(const Births& other) {
    for (size_t band = 0; band < kAgeBands; ++band) bands[band] += other.bands[band];
    return *this;
  }
};

// When the survivors of one major collection were born.
struct SurvivorTable {
  uint64_t gc = 0;
  std::vector<Survivors> entries;
};

}  // namespace heapbuddy
