#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// The allocation site of each object, after charging.
class ObjectSites {
 public:
  ObjectSites(const HeapGraph& graph, const Charging& charging)
      : graph_(graph), charged_(charged_stacks(graph.symbols, charging)) {}

  // kNoSite if the allocation was not recorded.
  StackId of(ObjectId object) const {
    const StackId stack = graph_.stack_of(object);
    return stack == kNoSite ? kNoSite : charged_[stack];
  }

 private:
  const HeapGraph& graph_;
  std::vector<StackId> charged_;
};

// Finds --match text in a type's name, or in the method names of a site.
class HeapMatcher {
 public:
  HeapMatcher(const HeapGraph& graph, const std::string& text)
      : search_(text), sites_(graph.symbols, text) {}

  bool matches(const std::string& type, StackId stack = kNoSite) const {
    return search_.is_in(type) || (stack != kNoSite && sites_.matches_stack(stack));
  }

 private:
  TextSearch search_;
  SiteMatcher sites_;
};

}  // namespace heapbuddy
