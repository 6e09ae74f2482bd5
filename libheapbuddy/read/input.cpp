#include "libheapbuddy/read/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

constexpr size_t kReadBytes = size_t{256} << 10;

// Real files shrink to between a half and a fiftieth. Far beyond that, a small file would decide
// how much time and memory a reader takes.
constexpr uint64_t kMaxExpansion = 200;
constexpr uint64_t kFreelyExpandedBytes = uint64_t{8} << 20;

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)),
      file_(std::make_shared<File>(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))) {
  struct stat status {};
  if (!*file_ || fstat(descriptor(), &status) != 0) {
    throw SystemError("cannot read " + path_, errno);
  }
  if (S_ISDIR(status.st_mode)) throw SystemError("cannot read " + path_, EISDIR);
  // Some reports read their input twice.
  if (!S_ISREG(status.st_mode)) throw Error(path_ + ": not a regular file; save it to one first");
}

uint64_t InputFile::size() const {
  struct stat status {};
  fstat(descriptor(), &status);
  return status.st_size;
}

Input::Input(InputFile file) : file_(std::move(file)), file_bytes_(file_.size()) {
  if (Decompressor::for_file(peek(Decompressor::kSignatureBytes))) restart_at(0);
}

Bytes Input::peek(size_t count) {
  if (window_.size() - window_start_ < count) {
    if (window_start_ != 0) {
      std::copy(window_.begin() + window_start_, window_.end(), window_.begin());
      window_.truncate(window_.size() - std::exchange(window_start_, 0));
    }
    while (window_.size() < count) {
      if ((decompressor_ ? append_expanded(window_) : append_from_file(window_)) == 0) break;
    }
  }
  return window_.view().subspan(window_start_, std::min(count, window_.size() - window_start_));
}

void Input::skip(size_t count) {
  window_start_ += count;
  offset_ += count;
}

void Input::seek(uint64_t offset) {
  if (offset < offset_ || (!decompressor_ && offset - offset_ > kReadBytes)) restart_at(offset);
  while (offset_ < offset) {
    const size_t available = peek(std::min<uint64_t>(offset - offset_, kReadBytes)).size();
    if (available == 0) break;
    skip(available);
  }
}

void Input::refresh() {
  const uint64_t offset = offset_;
  restart_at(offset);
  seek(offset);
}

// Leaves a plain file at `offset` or its end, and a compressed one at its start.
void Input::restart_at(uint64_t offset) {
  window_.clear();
  window_start_ = 0;
  file_position_ = 0;
  append_from_file(window_);
  decompressor_ = Decompressor::for_file(window_.view());
  window_.clear();
  unexpanded_ = {};
  expanded_bytes_ = 0;
  offset_ = file_position_ = decompressor_ ? 0 : std::min(offset, file_bytes_);
}

Error Input::corrupt_record(const std::string& cause) const {
  return Error(fmt::format(
      "{0}: corrupt record at byte {1}: {2}; {3} copy made with 'head -c {1}' holds what "
      "precedes it",
      path(), offset_, cause, decompressor_ ? "a decompressed" : "a"));
}

double Input::fraction_read() const {
  const uint64_t used = decompressor_ ? file_position_ - unexpanded_.size() : offset_;
  return used >= file_bytes_ ? 1 : static_cast<double>(used) / static_cast<double>(file_bytes_);
}

uint8_t* Input::make_room(ByteBuffer& buffer) const {
  uint8_t* const place = buffer.prepare(kReadBytes);
  if (place == nullptr) throw SystemError("cannot read " + path(), ENOMEM);
  return place;
}

size_t Input::append_from_file(ByteBuffer& buffer) {
  uint8_t* const place = make_room(buffer);
  const ssize_t arrived = TEMP_FAILURE_RETRY(
      pread(file_.descriptor(), place, kReadBytes, static_cast<off_t>(file_position_)));
  if (arrived < 0) throw SystemError("cannot read " + path(), errno);
  buffer.commit(arrived);
  file_position_ += arrived;
  return arrived;
}

// A compressed file that was cut short just ends, as a plain one does.
size_t Input::append_expanded(ByteBuffer& buffer) {
  size_t arrived = 0;
  for (bool has_more = true; arrived == 0 && has_more;) {
    if (unexpanded_.empty()) {
      compressed_.clear();
      has_more = append_from_file(compressed_) != 0;
      unexpanded_ = compressed_.view();
    }
    try {
      arrived = decompressor_->expand(unexpanded_, {make_room(buffer), kReadBytes});
    } catch (const FormatError& error) {
      throw Error(fmt::format("{}: cannot decompress it: {}", path(), error.what()));
    }
  }
  buffer.commit(arrived);
  expanded_bytes_ += arrived;
  const uint64_t used = file_position_ - unexpanded_.size();
  if (expanded_bytes_ > kFreelyExpandedBytes + kMaxExpansion * used) {
    throw Error(fmt::format("{}: it expands over {} times; if you trust it, decompress it first",
                            path(), kMaxExpansion));
  }
  return arrived;
}

}  // namespace heapbuddy
