#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/spanning_tree.h"
#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/own_code.h"

namespace heapbuddy {

// Divides a heap by the program's own names for what holds each object: the last static, or field
// of one of its own classes, on the object's path. All that lies between two such names, such as a
// collection's arrays, nodes and keys, has the same holder.
class HolderFields {
 public:
  using Id = uint32_t;
  static constexpr Id kNone = UINT32_MAX;

  // A field, as reached through the fields before it. One that repeats on a path is the same holder
  // again.
  struct Holder {
    Id parent = kNone;  // always a lower id; none for a root
    uint64_t label = 0;
    uint32_t depth = 0;
    RootKind root_kind = RootKind::kStatic;
  };

  HolderFields(const HeapGraph& graph, const OwnCode& own_code);

  const std::vector<Holder>& holders() const { return holders_; }
  // kNone for an object without a path from a root.
  Id holder_of(ObjectId object) const { return holder_of_[object]; }
  const SpanningTree& tree() const { return tree_; }
  bool is_own_class(ClassId id) const { return is_own_class_[id]; }

  // The class whose field a holder is; not for a root.
  ClassId owner_of(Id id) const { return static_cast<ClassId>(holders_[id].label >> 32); }
  // What tells a holder from its siblings, in any dump of the process.
  std::string key_of(Id id) const;

 private:
  void find_paths();
  SpanningTree::Priority priority_of(ObjectId holder, ObjectId target) const;
  Id holder_of_root(const Root& root);
  Id holder_beneath(Id parent, uint64_t label, RootKind root_kind);

  const HeapGraph& graph_;
  std::vector<bool> is_own_class_;
  SpanningTree tree_;
  std::vector<Holder> holders_;
  std::map<std::pair<Id, uint64_t>, Id> ids_;
  std::vector<Id> holder_of_;
};

}  // namespace heapbuddy
