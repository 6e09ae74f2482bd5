#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

struct Holders {
  uint64_t dump = 0;  // the number of the dump that was asked
  // For each set of contexts, the commonest path to its objects, such as
  // "static Bus.Tick -> Action.delegates[*] -> Action.m_target". Empty if the dump has none of
  // them.
  std::vector<std::optional<std::string>> held_by;
  std::vector<std::string> notes;
};

// Who holds the objects of each set of contexts, in the log's latest dump or the one of that
// number. Nothing if the log has no dump. Throws an Error for a damaged dump, or a number without
// one.
std::optional<Holders> find_holders(const Profile& profile, std::optional<uint64_t> dump,
                                    const std::vector<std::vector<ContextId>>& context_sets,
                                    const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
