#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/live_history.h"
#include "libheapbuddy/analysis/leaks/series/timeline.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// One recording, as each search for causes needs it, and which of its code is the user's own.
class Run {
 public:
  // All but the timeline must outlive it.
  Run(const Profile& given_profile, const LiveHistory& given_history,
      const Charging& given_charging, Timeline given_timeline);

  // Unless --mine says otherwise, test runners, web hosts and well-known libraries are not.
  bool is_own(std::string_view assembly) const;
  bool is_own(const CensusType& type) const;

  // The part of a backtrace from its innermost frame outside the framework, and that frame.
  StackId own_stack(StackId stack) const { return own_stacks_[stack]; }
  std::optional<FrameId> own_frame(StackId stack) const;
  // Whether the user's code asked for it, rather than a library for purposes of its own.
  bool is_asked_for(StackId stack) const;

  // A signal's handler may clean up too.
  bool may_have_cleaned_up() const {
    return (profile.has_ended() || profile.state == LogState::kTerminated) &&
           !profile.stopped_after;
  }

  const Profile& profile;
  const Symbols& symbols;
  const LiveHistory& history;
  const Charging& charging;
  const Timeline timeline;

 private:
  std::vector<StackId> own_stacks_;
};

}  // namespace heapbuddy
