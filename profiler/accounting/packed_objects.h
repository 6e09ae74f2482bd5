#pragma once

#include <array>
#include <cstring>

#include "libheapbuddy/format/encoding.h"
#include "profiler/accounting/tracked_object.h"

namespace heapbuddy {

// Young objects at about a byte each, for nurseries that hold millions. A thread allocates at
// consecutive addresses, and mostly a few combinations of size and context, so one byte that names
// the combination is enough. Safe in a pause.
class PackedObjects {
 public:
  void push_back(const TrackedObject& object) {
    uint8_t* const start = bytes_.prepare(3 + kMaxVarintBytes + sizeof(object));
    if (start == nullptr) return;
    uint8_t* end = start;
    TrackedObject shape = object;
    shape.address = 0;
    const uint8_t slot = slot_of(shape);
    if (writer_.shapes[slot] != shape) {
      writer_.shapes[slot] = shape;
      *end++ = kNewShape;
      end = static_cast<uint8_t*>(mempcpy(end, &shape, sizeof(shape)));
    }
    if (object.address != writer_.next_address) {
      *end++ = kJump;
      end = store_varint(end, zigzag(object.address - writer_.next_address));
    }
    *end++ = slot;
    writer_.next_address = object.address + object.size();
    bytes_.commit(end - start);
    ++size_;
  }

  // Visits the objects in order.
  template <class Visit>
  void for_each(Visit visit) const {
    if (size_ == 0) return;
    State reader;
    for (Decoder bytes(bytes_.view()); !bytes.at_end();) {
      const uint8_t code = bytes.take(1)[0];
      TrackedObject object;
      if (code == kNewShape) {
        std::memcpy(&object, bytes.take(sizeof(object)).data(), sizeof(object));
        reader.shapes[slot_of(object)] = object;
      } else if (code == kJump) {
        reader.next_address += unzigzag(bytes.varint());
      } else {
        object = reader.shapes[code];
        object.address = reader.next_address;
        reader.next_address += object.size();
        visit(object);
      }
    }
  }

  // The same, and leaves none.
  template <class Visit>
  void drain(Visit visit) {
    if (size_ == 0) return;
    for_each(visit);
    bytes_.clear();
    bytes_.release_spare();
    writer_ = {};
    size_ = 0;
  }

  size_t size() const { return size_; }
  size_t size_bytes() const { return bytes_.size(); }
  bool failed() const { return bytes_.failed(); }

 private:
  // Any lower code is an object of the shape in that slot.
  static constexpr uint8_t kJump = 254;      // a difference in the address follows
  static constexpr uint8_t kNewShape = 255;  // a TrackedObject without an address follows

  struct State {
    std::array<TrackedObject, kJump> shapes{};
    uint64_t next_address = 0;
  };

  static uint8_t slot_of(const TrackedObject& shape) {
    return (shape.context * 31 + shape.bytes / kWordBytes) % kJump;
  }

  ByteBuffer bytes_;
  State writer_;
  size_t size_ = 0;
};

}  // namespace heapbuddy
