#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

struct CallTreeOptions {
  bool allocated = false;  // everything allocated so far, instead of what is live
  bool top_down = false;   // callees beneath callers, instead of callers beneath allocation sites
  double threshold_percent = 1;
  size_t depth = SIZE_MAX;  // levels beneath the root
  Charging charging;
  std::string match;
};

// A node's children, if it has any, add up to it exactly. They come largest first, with the
// kMerged one last.
struct CallTreeNode {
  enum class Kind {
    kRoot,
    kFrame,
    kType,       // top down: what the parent frame allocated itself
    kNoCaller,   // the backtraces that end here
    kTruncated,  // those that go on past the depth limit
    kOverflow,   // those past the max-contexts limit
    kMerged,     // the branches under the threshold
  };

  Kind kind = Kind::kRoot;
  FrameId frame = 0;           // of a kFrame
  std::optional<TypeId> type;  // of a kType; bottom up, of any node whose objects are all alike
  size_t places = 0;           // how many branches a kMerged stands for
  uint64_t objects = 0;
  uint64_t bytes = 0;
  std::vector<CallTreeNode> children;
};

// Of the counters as they stand, so a ProfileObserver may call it at any collection.
CallTreeNode build_call_tree(const Profile& profile, const CallTreeOptions& options = {});

}  // namespace heapbuddy
