#pragma once

#include <cstdint>
#include <utility>

namespace heapbuddy {

// Decides, for each major collection, whether SGen's mark bits may stand in for a heap walk. The
// bits are checked until a major has had old survivors, and periodically after that: a walk decides
// which objects died, and the bits must name the same ones. After one disagreement every major is
// walked.
class MarkBitCheck {
 public:
  void begin_major(bool will_be_walked) {
    is_trusted_ = has_passed_ && !has_failed_ && !will_be_walked && majors_ % kMajorsPerCheck != 0;
    ++majors_;
    balance_ = 0;
  }

  bool is_worth_reading() const { return !has_failed_; }
  bool is_trusted() const { return is_trusted_; }

  void note_marked() { has_seen_mark_ = true; }
  void note_unmarked(uint64_t address) { balance_ += address; }
  void note_unseen(uint64_t address) { balance_ -= address; }
  void end_walk() {
    if (balance_ != 0) fail();
    has_passed_ = has_seen_mark_;
  }

  void fail() {
    has_new_failure_ |= !std::exchange(has_failed_, true);
    is_trusted_ = false;
  }

  // True once, after the first failure.
  bool take_new_failure() { return std::exchange(has_new_failure_, false); }

 private:
  static constexpr uint64_t kMajorsPerCheck = 64;

  uint64_t majors_ = 0;
  uint64_t balance_ = 0;
  bool is_trusted_ = false;
  bool has_seen_mark_ = false;
  bool has_passed_ = false;
  bool has_failed_ = false;
  bool has_new_failure_ = false;
};

}  // namespace heapbuddy
