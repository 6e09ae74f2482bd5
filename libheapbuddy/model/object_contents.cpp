#include "libheapbuddy/model/object_contents.h"

#include <algorithm>
#include <array>
#include <utility>

#include "libheapbuddy/read/dump_reader.h"

namespace heapbuddy {
namespace {

class ContentsSink final : public DumpSink {
 public:
  ContentsSink(const HeapGraph& graph, ContentsVisitor& visitor)
      : graph_(graph), visitor_(visitor) {}

 private:
  void on_object(const ObjectHead& head) override {
    if (next_ == graph_.size() || graph_.objects[next_].class_id != head.class_id) {
      throw FormatError("it was replaced while it was being read");
    }
    is_wanted_ = visitor_.on_object(next_++, head.length);
  }

  void on_contents(uint64_t offset, Bytes bytes) override {
    if (is_wanted_) visitor_.on_contents(graph_.start.object_header_bytes() + offset, bytes);
  }

  const HeapGraph& graph_;
  ContentsVisitor& visitor_;
  ObjectId next_ = 0;
  bool is_wanted_ = false;
};

class ContentsCollector final : public ContentsVisitor {
 public:
  ContentsCollector(const HeapGraph& graph, const std::vector<ObjectId>& objects,
                    uint64_t max_bytes)
      : is_wanted_(graph.size()), max_bytes_(std::min(max_bytes, dumped_bytes_of(graph))) {
    for (const ObjectId object : objects) is_wanted_[object] = true;
  }

  bool on_object(ObjectId object, uint64_t length) override {
    if (is_wanted_[object]) *(latest_ = &contents[object]) = {length, max_bytes_, {}};
    return is_wanted_[object];
  }

  void on_contents(uint64_t offset, Bytes bytes) override {
    if (offset >= max_bytes_) return;
    latest_->bytes.resize(offset);
    latest_->bytes.append(reinterpret_cast<const char*>(bytes.data()),
                          std::min<uint64_t>(bytes.size(), max_bytes_ - offset));
  }

  std::unordered_map<ObjectId, ObjectContents> contents;

 private:
  std::vector<bool> is_wanted_;
  uint64_t max_bytes_;
  ObjectContents* latest_ = nullptr;
};

}  // namespace

std::optional<uint64_t> ObjectContents::bits_at(uint64_t offset, size_t size) const {
  if (offset + size > known_bytes) return std::nullopt;
  uint64_t bits = 0;
  for (uint64_t at = offset + size; at-- > offset;) {
    bits = bits << 8 | (at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0);
  }
  return bits;
}

void visit_contents(const HeapGraph& graph, ContentsVisitor& visitor) {
  if (graph.start.big_endian) {
    throw Error(graph.path + ": the contents of a big-endian machine's objects cannot be read");
  }
  ContentsSink sink(graph, visitor);
  read_dump(graph.path, sink, {});
}

uint64_t dumped_bytes_of(const HeapGraph& graph) {
  return graph.start.object_header_bytes() +
         (graph.start.has_contents
              ? std::min(graph.start.max_content_bytes.value_or(kMaxObjectBytes), kMaxObjectBytes)
              : 0);
}

std::unordered_map<ObjectId, ObjectContents> read_contents(const HeapGraph& graph,
                                                           const std::vector<ObjectId>& objects,
                                                           uint64_t max_bytes) {
  ContentsCollector collector(graph, objects, max_bytes);
  if (!objects.empty()) visit_contents(graph, collector);
  return std::move(collector.contents);
}

std::vector<const FieldDefinition*> members_of(const HeapGraph& graph, ClassId type) {
  std::vector<const FieldDefinition*> members;
  for (std::optional<uint64_t> one = type; one; one = graph.classes[*one].parent) {
    for (const FieldDefinition& field : graph.classes[*one].members) members.push_back(&field);
  }
  std::ranges::stable_sort(members, {}, &FieldDefinition::offset);
  return members;
}

const FieldDefinition* find_member(const HeapGraph& graph, ClassId type,
                                   std::initializer_list<std::string_view> names) {
  for (const FieldDefinition* field : members_of(graph, type)) {
    if (std::ranges::count(names, field->name) != 0) return field;
  }
  return nullptr;
}

ObjectId target_at(const HeapGraph& graph, ObjectId object, uint64_t offset) {
  // An array's references are in order, so the search can stop early.
  const bool is_array = graph.class_of(object).kind == ClassKind::kArray;
  for (const Edge& edge : graph.edges_of(object)) {
    if (edge.offset() == offset) return edge.target;
    if (is_array && edge.offset() > offset) break;
  }
  return kNoObject;
}

size_t size_of(FieldType type) {
  return std::array<size_t, 9>{8, 1, 2, 1, 2, 4, 8, 4, 8}.at(static_cast<size_t>(type));
}

bool is_boxed(const HeapGraph& graph, const HeapClass& one) {
  return one.parent && (graph.classes[*one.parent].name == "System.ValueType" ||
                        graph.classes[*one.parent].name == "System.Enum");
}

}  // namespace heapbuddy
