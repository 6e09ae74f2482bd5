#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// Packing subtracts a prediction from each figure, and unpacking adds it.
enum class Direction { kPack, kUnpack };

// Predicts a log's figures from the records before them, so that most become zeros, which compress
// well. The writer and a reader each keep one, and make the same calls in the same order. Every
// detail is part of the format: docs/log-format.md. Throws FormatError for an undefined id.
template <Direction kDirection>
class Predictions {
 public:
  // The most numbers in a record that has only numbers.
  static constexpr size_t kMaxNumbers = 64;
  static bool has_only_numbers(Tag tag) { return slot_of(tag) < kNumberTags.size(); }

  void define(const ContextDefinition& context);
  void begin(const Changes& changes);

  void convert(ContextChange& change);
  void convert(TypeTableRow& row) const;
  void convert(Survivors& survivors) const;
  void convert_number(Tag tag, size_t index, uint64_t& number);

 private:
  static constexpr std::array kNumberTags = {Tag::kCollection, Tag::kResize, Tag::kProgress,
                                             Tag::kResourceReading, Tag::kResidentParts};
  static size_t slot_of(Tag tag) {
    return std::ranges::find(kNumberTags, tag) - kNumberTags.begin();
  }

  // These wrap around, which only makes a prediction worse.
  struct Context {
    TypeId type;
    uint32_t objects;        // allocated in its previous change
    uint32_t size;           // of an object
    uint32_t young_objects;  // gained since its last change by a collection
    uint32_t young_bytes;
  };

  struct Live {
    uint64_t objects;
    uint64_t bytes;
  };

  // Contexts on one code path allocate the same number of objects. This is what the latest context
  // in the record allocated, among those that had allocated `before` in their previous change.
  struct Peer {
    uint64_t record = 0;
    uint32_t before = 0;
    uint32_t now = 0;
  };

  MappedVector<Context> contexts_;
  MappedVector<Live> types_;
  std::array<Peer, 256> peers_{};
  uint64_t record_ = 0;
  bool collected_ = false;
  std::array<std::array<uint64_t, kMaxNumbers>, kNumberTags.size()> previous_numbers_{};
};

}  // namespace heapbuddy
