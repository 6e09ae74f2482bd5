#pragma once

#include <map>
#include <optional>
#include <string>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// Turns the sites of native memory into a Profile's contexts and usage, so that the reports of the
// managed heap serve the native one too. A context has the id of its site.
class NativeView {
 public:
  // The context of a site, as far as it is named. It defines a type for each library.
  ContextDefinition context_of(Profile& profile, SiteId site);

  // Nothing for a resource that is not memory.
  std::optional<ContextChange> add(const Profile& profile, const SiteChange& change);

  // With the native heap's totals in place of the managed heap's.
  Usage usage_from(Usage managed) const;

 private:
  std::map<std::string, TypeId> types_;
  ResourceCounters total_;
};

}  // namespace heapbuddy
