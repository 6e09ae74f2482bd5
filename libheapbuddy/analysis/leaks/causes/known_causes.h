#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"

namespace heapbuddy {

// The causes that a team lives with: those of an --ignore file, and those of a baseline.
class KnownCauses {
 public:
  // Takes an id or a holder from each line. `path` is for the Error that it throws for a file that
  // is not text.
  void add_lines(std::string_view text, const std::string& path);
  // The causes of an earlier run. What was unproven there stays known only while it is unproven.
  void add(const Diagnosis& baseline);

  bool has(const Cause& cause) const;
  // Moves them from the causes and the unproven ones to the ignored. The verdict is then out of
  // date.
  void set_aside(Diagnosis& diagnosis) const;

 private:
  std::set<std::string> ids_;
  std::set<std::string> unproven_ids_;
  std::set<std::string> holders_;  // without spaces
};

// The user's own structures that grow where the baseline's did not, or are far larger than there.
std::vector<Cause> own_additions(const Diagnosis& baseline, const Diagnosis& diagnosis);

}  // namespace heapbuddy
