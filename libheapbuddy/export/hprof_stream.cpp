#include "libheapbuddy/export/hprof_stream.h"

#include "libheapbuddy/base/text.h"

namespace heapbuddy::hprof {

Stream::Stream(Output& output, uint64_t unix_ms) : output_(output) {
  output_.write(Fields().text("JAVA PROFILE 1.0.2").u1(0).u4(8).id(unix_ms).bytes());
}

uint64_t Stream::string_id(const std::string& text) {
  const auto [entry, is_new] = strings_.try_emplace(valid_utf8(text), strings_.size() + 1);
  if (is_new) {
    write_records(Fields().record(kString, Fields().id(entry->second).text(entry->first)));
  }
  return entry->second;
}

Fields& Stream::next_entry() {
  if (segment_.bytes().size() >= kSegmentBytes) end_segment();
  return segment_;
}

void Stream::finish() {
  end_segment();
  write_records(Fields().record(kDumpEnd, {}));
}

void Stream::end_segment() {
  if (segment_.bytes().empty()) return;
  write_records(Fields().record_head(kSegment, segment_.bytes().size()));
  output_.write(segment_.bytes());
  segment_.clear();
}

}  // namespace heapbuddy::hprof
