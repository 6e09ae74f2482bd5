#pragma once

#include <cstdint>
#include <utility>

namespace heapbuddy {

// Decides, for each major collection, whether SGen's mark bits may stand in for a heap walk. They
// are on trial until a major has had old survivors, and now and then after that: the walk decides
// who died, and the bits must have named the same objects. One disagreement, and every major is
// walked.
class MarkTrial {
 public:
  void begin_major(bool will_be_walked) {
    is_trusted_ = has_passed_ && !has_failed_ && !will_be_walked && majors_ % kMajorsPerTrial != 0;
    ++majors_;
    balance_ = 0;
  }

  bool is_worth_reading() const { return !has_failed_; }
  bool is_trusted() const { return is_trusted_; }

  void note_marked() { has_evidence_ = true; }
  void note_unmarked(uint64_t address) { balance_ += address; }
  void note_unseen(uint64_t address) { balance_ -= address; }
  void end_walk() {
    if (balance_ != 0) fail();
    has_passed_ = has_evidence_;
  }

  void fail() {
    is_news_ |= !std::exchange(has_failed_, true);
    is_trusted_ = false;
  }

  // True once, after the first failure.
  bool take_news() { return std::exchange(is_news_, false); }

 private:
  static constexpr uint64_t kMajorsPerTrial = 64;

  uint64_t majors_ = 0;
  uint64_t balance_ = 0;
  bool is_trusted_ = false;
  bool has_evidence_ = false;
  bool has_passed_ = false;
  bool has_failed_ = false;
  bool is_news_ = false;
};

}  // namespace heapbuddy
