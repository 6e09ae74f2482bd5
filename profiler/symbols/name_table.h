#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/records.h"
#include "profiler/support/shared_map.h"

namespace heapbuddy {

// The ids of what did not fit the table. A path through such a frame is the overflow path.
constexpr FrameId kUnlistedFrame = (1 << 22) - 1;
constexpr MethodId kUnlistedMethod = UINT32_MAX >> 2;

// Gives dense ids to types, methods, files and frames, and queues their definitions. Things with
// the same name are the same, so reloading code does not grow the table. Needs its owner's lock.
class NameTable {
 public:
  NameTable();

  TypeId type_named(const std::string& name, Category category = Category::kOther);
  MethodId method_named(const std::string& name, const std::string& assembly);
  MethodId possible_call_of(MethodId method);  // the same, with kPossibleCallPrefix
  FrameId frame_at(MethodId method, const std::string& file, uint32_t line);

  // From now on new methods and frames are unlisted.
  void stop_listing_code() { lists_code_ = false; }

  MethodId method_of(FrameId frame) const { return frame_methods_[frame]; }

  // This one needs no lock.
  bool is_in_framework(FrameId frame) const { return framework_frames_[frame]; }

  // Appends the definitions made since the last call. Throws std::bad_alloc.
  void move_definitions_to(ByteBuffer& records);

  size_t type_count() const { return types_.size(); }
  size_t method_count() const { return methods_.size(); }
  size_t memory_bytes() const;

 private:
  bool has_room_for_name(size_t bytes, size_t count, size_t max);

  std::unordered_map<std::string, TypeId> types_;
  std::unordered_map<std::string, MethodId> methods_;
  std::unordered_map<std::string, FileId> files_;
  SharedMap lines_;   // a number from 1 up, by file and line
  SharedMap frames_;  // an id plus one, by method and that number
  std::vector<MethodId> frame_methods_;
  std::vector<const std::string*> method_keys_;
  std::vector<bool> framework_methods_;
  std::unique_ptr<bool[]> framework_frames_;  // never moves, and is resident only where used
  size_t name_bytes_ = 0;
  bool lists_code_ = true;

  EntryBatch<TypeDefinition> new_types_;
  EntryBatch<TypeCategory> new_categories_;
  EntryBatch<MethodDefinition> new_methods_;
  EntryBatch<FileDefinition> new_files_;
  EntryBatch<FrameDefinition> new_frames_;
};

}  // namespace heapbuddy
