#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/holder_fields.h"
#include "libheapbuddy/analysis/leaks/cause.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// A holder, with all beneath it, and what was found about it.
struct Structure {
  HolderFields::Id holder = 0;
  Finding finding;
  Candidate::Buffer buffer;

  // Where an earlier dump shows the growth, rather than the objects' ages.
  struct Growth {
    uint64_t bytes = 0;
    std::map<std::string, Amount> types;
  };
  std::optional<Growth> growth = {};
};

// The objects that a recorded one stands for: itself, unless the run was sampled.
Amount represented_amount(const Profile& profile, const HeapObject& object);

// Works out what each structure holds, and how. No structure may lie beneath another. One that only
// indexes another's objects becomes a second holder of that one.
std::vector<Cause> describe_structures(const Profile& profile, const HeapGraph& graph,
                                       const HolderFields& fields,
                                       const std::vector<Structure>& structures);

}  // namespace heapbuddy
