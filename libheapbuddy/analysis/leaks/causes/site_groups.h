#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// Without a census, objects are grouped by what their backtraces share.

// The contexts of one type at one line of the program's own, whatever called that.
struct SiteGroup {
  TypeId type = 0;
  std::vector<SiteAmount> sites;
  Amount amount;
};

class SiteGrouper {
 public:
  SiteGrouper(const Symbols& symbols, const Charging& charging);

  // The most bytes first.
  std::vector<SiteGroup> group(const std::vector<SiteAmount>& sites) const;

  // Whether most of `inner` was allocated in or beneath a method that itself allocates `outer`.
  bool is_beneath(const SiteGroup& inner, const SiteGroup& outer) const;

  // Whether `storage` is a collection's array for `elements`, which are of the program's own type.
  bool stores(const SiteGroup& storage, const SiteGroup& elements) const;

  // Joins the groups of which one is beneath another, or stores it. Returns the indices in each
  // joined set.
  std::vector<std::vector<size_t>> join(const std::vector<SiteGroup>& groups) const;

  // All but the growth and the moment.
  Cause describe(const std::vector<const SiteGroup*>& groups) const;

 private:
  MethodId maker_of(ContextId context) const {
    return innermost_method(symbols_, own_[symbols_.context(context).stack]);
  }

  const Symbols& symbols_;
  std::vector<StackId> own_;
};

}  // namespace heapbuddy
