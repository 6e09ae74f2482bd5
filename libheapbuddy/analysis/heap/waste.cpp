#include "libheapbuddy/analysis/heap/waste.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "libheapbuddy/analysis/heap/object_sites.h"
#include "libheapbuddy/format/object_size.h"
#include "libheapbuddy/model/collections.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinZeroArrayBytes = 256;
// At most this share of a mostly zero array's elements is set.
constexpr uint64_t kSetElementsPerHundred = 25;

uint64_t mixed(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// A hash of an object's memory, and how much of it is not zero. Zeros add nothing, so it does not
// matter which of them the dump has left out.
class Digest {
 public:
  Digest() = default;
  Digest(uint64_t first_element, uint64_t element_bytes)
      : first_word_(first_element / 8),
        element_bytes_(std::has_single_bit(element_bytes) ? std::min<uint64_t>(element_bytes, 8)
                                                          : 8) {}

  void add(uint64_t offset, Bytes bytes) {
    while (!bytes.empty()) {
      if (offset / 8 != index_) close_word();
      index_ = offset / 8;
      const size_t count = std::min<size_t>(bytes.size(), 8 - offset % 8);
      uint64_t part = 0;
      count == 8 ? std::memcpy(&part, bytes.data(), 8) : std::memcpy(&part, bytes.data(), count);
      word_ |= part << 8 * (offset % 8);
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  void close_word() {
    if (word_ != 0) hash += mixed(word_ ^ mixed(index_ + 1));
    for (; word_ != 0 && index_ >= first_word_;
         word_ = element_bytes_ == 8 ? 0 : word_ >> 8 * element_bytes_) {
      if (word_ << (64 - 8 * element_bytes_) != 0) set_bytes += element_bytes_;
    }
    word_ = 0;
  }

  uint64_t hash = 0;
  uint64_t set_bytes = 0;

 private:
  uint64_t first_word_ = 0;
  uint64_t element_bytes_ = 8;
  uint64_t index_ = 0;
  uint64_t word_ = 0;
};

class WasteFinder final : private ContentsVisitor {
 public:
  WasteFinder(const HeapGraph& graph, RootPaths& paths, const Charging& charging)
      : graph_(graph),
        paths_(paths),
        sites_(graph, charging),
        is_storage_(graph.size()),
        is_stream_buffer_(graph.size()) {
    for (ClassId id = 0; id < graph.classes.size(); ++id) roles_.push_back(role_of(id));
  }

  WasteFindings find() {
    for (ObjectId object = 0; object < graph_.size(); ++object) {
      const Role& role = roles_[graph_.objects[object].class_id];
      if (role.boxed_bytes != 0) {
        add(WasteKind::kBoxedValues, object,
            excess(graph_.objects[object].bytes(), role.boxed_bytes));
      }
      for (const ObjectId array : arrays_of(object)) {
        if (array == kNoObject) continue;
        (role.collection->kind == Kind::kStream ? is_stream_buffer_ : is_storage_)[array] = true;
      }
    }
    lengths_.reserve(graph_.size());
    visit_contents(graph_, *this);
    close_object();
    settle_stream_buffers();
    add_collections();
    add_duplicates();
    std::ranges::stable_sort(found_.wastes, std::greater(), &Waste::wasted_bytes);
    return std::move(found_);
  }

 private:
  using Kind = CollectionLayout::Kind;

  // A string or an array without references, once it has been read.
  struct Data {
    ObjectId object = kNoObject;
    bool is_whole = false;  // in the dump
    uint64_t hash = 0;
    uint64_t set_bytes = 0;
  };

  struct Stream {
    ObjectId object;
    uint64_t count;
    uint64_t capacity;
  };

  struct Role {
    bool is_data = false;  // a string, or an array without references
    bool is_reference_array = false;
    uint64_t boxed_bytes = 0;
    std::optional<CollectionLayout> collection;
  };

  Role role_of(ClassId id) const {
    const HeapClass& one = graph_.classes[id];
    const auto references =
        std::ranges::count(one.members, FieldType::kReference, &FieldDefinition::type);
    Role role = {
        one.kind == ClassKind::kString || (one.kind == ClassKind::kArray && references == 0),
        one.kind == ClassKind::kArray && references == 1 && one.members.size() == 1, 0,
        collection_layout(graph_, id)};
    // The list behind a view answers for the items.
    if (role.collection && role.collection->kind == Kind::kView) role.collection.reset();
    if (is_boxed(graph_, one)) {
      role.boxed_bytes = excess(one.fixed_bytes, graph_.start.object_header_bytes());
    }
    return role;
  }

  std::array<ObjectId, 2> arrays_of(ObjectId object) const {
    const std::optional<CollectionLayout>& layout =
        roles_[graph_.objects[object].class_id].collection;
    if (!layout) return {kNoObject, kNoObject};
    return {target_at(graph_, object, layout->items->offset),
            layout->second_array != nullptr
                ? target_at(graph_, object, layout->second_array->offset)
                : kNoObject};
  }

  bool on_object(ObjectId object, uint64_t length) override {
    close_object();
    lengths_.push_back(std::min<uint64_t>(length, UINT32_MAX));
    const Role& role = roles_[graph_.objects[object].class_id];
    const HeapClass& one = graph_.class_of(object);
    if (is_storage_[object]) return false;
    if (role.is_reference_array) {
      add_if_mostly_zero(object, graph_.edges_of(object).size() * one.element_bytes);
    }
    if (!role.is_data && !role.collection) return false;
    // The padding of its last word may lie past the cap.
    if (graph_.objects[object].bytes() > aligned_size(dumped_bytes_of(graph_)) && role.is_data) {
      close_data({object});
      return false;
    }
    open_ = object;
    digest_ = Digest(one.fixed_bytes, one.element_bytes);
    fields_.bytes.clear();
    return true;
  }

  void on_contents(uint64_t offset, Bytes bytes) override {
    constexpr uint64_t kMaxFieldBytes = 256;
    if (roles_[graph_.objects[open_].class_id].is_data) return digest_.add(offset, bytes);
    if (offset >= kMaxFieldBytes) return;
    fields_.bytes.resize(offset);
    fields_.bytes.append(reinterpret_cast<const char*>(bytes.data()),
                         std::min<size_t>(bytes.size(), kMaxFieldBytes));
  }

  void close_object() {
    const ObjectId object = std::exchange(open_, kNoObject);
    if (object == kNoObject) return;
    if (const std::optional<CollectionLayout>& layout =
            roles_[graph_.objects[object].class_id].collection) {
      fields_.known_bytes = dumped_bytes_of(graph_);
      const std::optional<uint64_t> count = layout->count_in(fields_);
      if (!count) {
        ++found_.unread_objects;
      } else if (layout->kind != Kind::kStream) {
        counts_.emplace_back(object, *count);
      } else if (const std::optional<uint64_t> capacity =
                     own_capacity_of(graph_, graph_.objects[object].class_id, fields_)) {
        streams_.push_back({object, *count, *capacity});
      }
      return;
    }
    digest_.close_word();
    close_data({object, true, digest_.hash, digest_.set_bytes});
  }

  // A stream may follow its buffer in the dump, and only its fields tell whose the buffer is.
  void close_data(const Data& data) {
    is_stream_buffer_[data.object] ? stream_buffers_.push_back(data) : add_data(data);
  }

  void add_data(const Data& data) {
    found_.unread_objects += data.is_whole ? 0 : 1;
    const HeapClass& one = graph_.class_of(data.object);
    if (!data.is_whole ||
        (one.kind == ClassKind::kArray && add_if_mostly_zero(data.object, data.set_bytes))) {
      return;
    }
    hashes_.emplace_back(
        data.hash + mixed(uint64_t{one.type} << 32 | graph_.objects[data.object].words),
        data.object);
  }

  // A buffer that its stream made is storage. One that a stream was given is an array like others.
  void settle_stream_buffers() {
    for (const auto& [stream, count, capacity] : streams_) {
      const ObjectId buffer = arrays_of(stream).front();
      if (buffer == kNoObject || lengths_[buffer] != capacity) continue;
      is_storage_[buffer] = true;
      counts_.emplace_back(stream, count);
    }
    for (const Data& buffer : stream_buffers_) {
      if (!is_storage_[buffer.object]) add_data(buffer);
    }
  }

  bool add_if_mostly_zero(ObjectId array, uint64_t set_bytes) {
    const uint64_t bytes = uint64_t{lengths_[array]} * graph_.class_of(array).element_bytes;
    const bool is_mostly_zero =
        bytes >= kMinZeroArrayBytes && set_bytes * 100 <= bytes * kSetElementsPerHundred;
    if (is_mostly_zero) add(WasteKind::kMostlyZeroArrays, array, bytes - set_bytes);
    return is_mostly_zero;
  }

  // An array that two collections share counts for the first. The one that all empty lists share
  // has no slots.
  void add_collections() {
    for (const auto& [object, count] : counts_) {
      const CollectionLayout& layout = *roles_[graph_.objects[object].class_id].collection;
      const bool is_empty = count == 0 && !layout.is_extended && layout.kind != Kind::kText &&
                            layout.kind != Kind::kStream;
      uint64_t bytes = is_empty ? graph_.objects[object].bytes() : 0;
      for (const ObjectId array : arrays_of(object)) {
        if (array == kNoObject || !is_storage_[array] || lengths_[array] == 0) continue;
        is_storage_[array] = false;
        bytes += is_empty ? graph_.objects[array].bytes()
                          : excess(lengths_[array], count) * graph_.class_of(array).element_bytes;
      }
      add(is_empty ? WasteKind::kEmptyCollections : WasteKind::kSpareCapacity, object, bytes);
    }
  }

  void add_duplicates() {
    std::ranges::sort(hashes_);
    for (size_t first = 0, end = 0; first < hashes_.size(); first = end) {
      while (end < hashes_.size() && hashes_[end].first == hashes_[first].first) ++end;
      for (size_t copy = first + 1; copy < end; ++copy) {
        const ObjectId object = hashes_[copy].second;
        const uint64_t bytes = graph_.objects[object].bytes();
        add(graph_.class_of(object).kind == ClassKind::kString ? WasteKind::kDuplicateStrings
                                                               : WasteKind::kDuplicateArrays,
            object, bytes, bytes * (end - first - 1));
      }
    }
  }

  void add(WasteKind kind, ObjectId object, uint64_t bytes, uint64_t example_bytes = 0) {
    if (bytes == 0) return;
    const std::tuple key(kind, graph_.class_of(object).type, sites_.of(object),
                         paths_.shape_of(object));
    if (found_.wastes.empty() || key != latest_key_) {
      const auto [entry, is_new] = indices_.try_emplace(latest_key_ = key, found_.wastes.size());
      if (is_new) {
        found_.wastes.push_back(std::apply([](auto... parts) { return Waste{parts...}; }, key));
      }
      latest_ = entry->second;
    }
    Waste& waste = found_.wastes[latest_];
    ++waste.objects;
    waste.wasted_bytes += bytes;
    if (std::max(bytes, example_bytes) <= waste.example_bytes) return;
    waste.example = object;
    waste.example_bytes = std::max(bytes, example_bytes);
  }

  using Key = std::tuple<WasteKind, ClassId, StackId, ShapeId>;

  const HeapGraph& graph_;
  RootPaths& paths_;
  const ObjectSites sites_;
  std::vector<Role> roles_;       // by class
  std::vector<bool> is_storage_;  // of a collection
  std::vector<bool> is_stream_buffer_;
  std::vector<Data> stream_buffers_;
  std::vector<Stream> streams_;
  std::vector<uint32_t> lengths_;
  std::vector<std::pair<ObjectId, uint64_t>> counts_;
  std::vector<std::pair<uint64_t, ObjectId>> hashes_;

  ObjectId open_ = kNoObject;
  Digest digest_;
  ObjectContents fields_;

  std::map<Key, size_t> indices_;
  Key latest_key_;
  size_t latest_ = 0;
  WasteFindings found_;
};

}  // namespace

WasteFindings find_waste(const HeapGraph& graph, RootPaths& paths, const Charging& charging) {
  return WasteFinder(graph, paths, charging).find();
}

}  // namespace heapbuddy
