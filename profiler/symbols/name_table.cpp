#include "profiler/symbols/name_table.h"

#include <new>

#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

static_assert(kMaxFrames <= kUnlistedFrame);

constexpr const char* kOtherTypes = "(types past the limit)";

}  // namespace

NameTable::NameTable() : framework_frames_(new bool[kMaxFrames]) {}

TypeId NameTable::type_named(const std::string& name, Category category) {
  if (const auto known = types_.find(name); known != types_.end()) return known->second;
  const bool fits = has_room_for_name(name.size(), types_.size(), kMaxTypes - 1);
  const auto [type, is_new] = types_.emplace(fits ? name : kOtherTypes, types_.size());
  if (is_new) new_types_.add({type->first});
  if (fits && category != Category::kOther) new_categories_.add({type->second, category});
  return type->second;
}

MethodId NameTable::method_named(const std::string& name, const std::string& assembly) {
  const std::string key = name + '\0' + assembly;
  if (const auto known = methods_.find(key); known != methods_.end()) return known->second;
  if (!lists_code_ || !has_room_for_name(key.size(), methods_.size(), kMaxMethods)) {
    return kUnlistedMethod;
  }
  framework_methods_.push_back(is_framework_assembly(assembly));
  new_methods_.add({name, assembly});
  method_keys_.push_back(&methods_.emplace(key, methods_.size()).first->first);
  return method_keys_.size() - 1;
}

MethodId NameTable::possible_call_of(MethodId method) {
  const std::string& key = *method_keys_[method];
  const size_t end = key.find('\0');
  return method_named(std::string(kPossibleCallPrefix) + key.substr(0, end), key.substr(end + 1));
}

FrameId NameTable::frame_at(MethodId method, const std::string& file, uint32_t line) {
  if (method == kUnlistedMethod) return kUnlistedFrame;
  FrameDefinition frame{method};
  if (!file.empty()) {
    auto known = files_.find(file);
    if (known == files_.end()) {
      if (!has_room_for_name(file.size(), kFirstFile + files_.size(), kMaxFiles)) {
        return kUnlistedFrame;
      }
      known = files_.emplace(file, kFirstFile + files_.size()).first;
      new_files_.add({file});
    }
    frame = {method, known->second, line};
  }
  const uint64_t place = pair_key(frame.file, frame.line);
  uint64_t line_id = lines_.find(place);
  if (const uint64_t known = frames_.find(pair_key(method, line_id))) return known - 1;
  if (!lists_code_ || frames_.size() >= kMaxFrames) return kUnlistedFrame;
  if (line_id == 0) lines_.set(place, line_id = lines_.size() + 1);
  const FrameId id = frames_.size();
  framework_frames_[id] = framework_methods_[method];
  frame_methods_.push_back(method);
  new_frames_.add(frame);
  frames_.set(pair_key(method, line_id), uint64_t{id} + 1);
  return id;
}

bool NameTable::has_room_for_name(size_t bytes, size_t count, size_t max) {
  // One string's worth of room is kept for the name that stands for all other types.
  if (count >= max || name_bytes_ + bytes + kMaxStringBytes > kMaxNameBytes) return false;
  name_bytes_ += bytes;
  return true;
}

void NameTable::move_definitions_to(ByteBuffer& records) {
  if (new_types_.failed() || new_categories_.failed() || new_methods_.failed() ||
      new_files_.failed() || new_frames_.failed()) {
    throw std::bad_alloc();
  }
  // Each kind refers only to those before it.
  new_types_.move_to(records);
  new_categories_.move_to(records);
  new_methods_.move_to(records);
  new_files_.move_to(records);
  new_frames_.move_to(records);
}

size_t NameTable::memory_bytes() const {
  constexpr size_t kBytesPerName = 80;  // a hash node, its bucket and malloc's overhead
  return name_bytes_ + (types_.size() + methods_.size()) * kBytesPerName + lines_.memory_bytes() +
         frames_.memory_bytes();
}

}  // namespace heapbuddy
