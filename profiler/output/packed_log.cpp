#include "profiler/output/packed_log.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <new>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/thinning.h"
#include "profiler/output/paths.h"
#include "profiler/support/clock.h"

namespace heapbuddy {
namespace {

constexpr const char* kReplacementSuffix = ".partial";

// For choose_points(). With fewer points, `leaks` could not tell steady growth from steps.
constexpr size_t kMinDensity = 32;
constexpr size_t kMaxDensity = 256;
constexpr size_t kMaxCensuses = 64;

// However large max-size is, the history stays this short before packing, so that it is quick to
// read. Thinning leaves half of it at most.
constexpr uint64_t kMaxHistoryBytes = uint64_t{16} << 20;

// A small max-size must not keep a processor busy, so after thinning, the next time waits. Records
// that are held meanwhile would be lost to kill -9.
constexpr uint64_t kRestPerThinning = 9;
constexpr uint64_t kMaxRestNs = 1'000'000'000;

// Somebody is waiting to read these.
bool holds_awaited_record(Bytes records) {
  bool found = false;
  for_each_record(records, [&](uint8_t byte, Bytes /*body*/) {
    const auto tag = static_cast<Tag>(byte);
    found = found || tag == Tag::kEnd || tag == Tag::kMark || tag == Tag::kDump;
  });
  return found;
}

Error too_small(uint64_t max_bytes, uint64_t needed_bytes) {
  return Error("max-size of " + format_bytes(max_bytes) +
               " is too small for this run: its names and the least of its history take " +
               format_bytes(needed_bytes) + ", and thinning needs room for them twice; give it " +
               std::to_string((4 * needed_bytes >> 20) + 1) + "M or more");
}

}  // namespace

PackedLog::PackedLog(HeldFile file, uint64_t max_bytes)
    : path_(file.path()),
      absolute_path_(absolute_path(path_)),
      max_bytes_(max_bytes),
      file_(std::move(file)),
      density_(kMaxDensity),
      censuses_(kMaxCensuses),
      max_appended_bytes_(kMaxHistoryBytes / 2) {
  if (max_bytes == 0) return;
  if (!file_.file().is_regular()) {
    throw Error("max-size needs a regular file, which " + path_ + " is not");
  }
  const std::string trial = real_path() + kReplacementSuffix;
  create_replacement_file(trial, file_.file());
  unlink(trial.c_str());
  spare_.emplace();
}

void PackedLog::write(Bytes records, Header header) {
  if (held_.empty()) {
    packed_.clear();
    packed_.release_spare(records.size());
    packer_->pack(records, packed_);
    appended_bytes_ += records.size();
    if (max_bytes_ == 0 || records.empty() ||
        (file_.size() + packed_.size() <= max_file_bytes() &&
         appended_bytes_ <= max_appended_bytes_)) {
      return file_.write(packed_.view(), header);
    }
  }
  held_.append(records);
  if (held_.failed()) throw std::bad_alloc();
  const uint64_t start_ns = monotonic_ns();
  if (start_ns < next_thinning_ns_ && !holds_awaited_record(records)) return;
  thin(header);
  held_ = {};
  packed_ = {};
  const uint64_t end_ns = monotonic_ns();
  next_thinning_ns_ = end_ns + std::min(kRestPerThinning * (end_ns - start_ns), kMaxRestNs);
}

// The history gets half of the room that the names leave, and the other half is for new records.
void PackedLog::thin(Header header) {
  ThinnedLog thinned = [&] {
    const ByteBuffer written = file_.read_records();
    return thin_log(
        [&](RecordSink& sink) {
          deliver_packed_records(written.view(), sink);
          deliver_records(held_.view(), sink);
        },
        density_, censuses_);
  }();
  const auto fits = [&] { return kHeaderBytes + packed_.size() <= max_file_bytes() / 10 * 9; };
  while (true) {
    packer_ = std::make_unique<RecordPacker>();
    packed_.clear();
    packer_->pack(thinned.definitions.view(), packed_);
    const uint64_t names_bytes = packed_.size();
    packer_->pack(thinned.history.view(), packed_);
    const double fullness =
        std::max(share_of(packed_.size() - names_bytes,
                          std::max<uint64_t>(excess(max_file_bytes(), names_bytes) / 2, 1)),
                 share_of(thinned.history.size(), kMaxHistoryBytes / 2));
    if (fullness < 0.4) {
      density_ = std::min(2 * density_, kMaxDensity);
      censuses_ = std::min(2 * censuses_ + 1, kMaxCensuses);
    }
    if (fullness <= 1) break;
    // The latest census goes only if the log could not hold it at all.
    const size_t min_censuses = density_ > kMinDensity || fits() ? 1 : 0;
    if (thinned.censuses > min_censuses &&
        (density_ == kMinDensity || thinned.census_bytes > thinned.history.size() / 3 * 2)) {
      censuses_ = thinned.censuses * 2 / 3;
    } else if (density_ > kMinDensity) {
      density_ /= 2;
    } else {
      break;
    }
    thinned = thin_log(
        [&](RecordSink& sink) {
          deliver_records(thinned.definitions.view(), sink);
          deliver_records(thinned.history.view(), sink);
        },
        density_, censuses_);
  }
  if (!fits()) throw too_small(max_bytes_, kHeaderBytes + packed_.size());
  replace_file(packed_.view(), header);
  appended_bytes_ = 0;
  // The cost of thinning follows what stays, so it is spread over at least as much that is new.
  max_appended_bytes_ =
      std::max(kMaxHistoryBytes / 2, thinned.definitions.size() + thinned.history.size());
}

void PackedLog::replace_file(Bytes packed, Header header) {
  const std::string path = real_path();
  const std::string partial_path = path + kReplacementSuffix;
  spare_->release_if_needed();
  replacement_.emplace(HeldFile(create_replacement_file(partial_path, file_.file()), path_));
  try {
    replacement_->write(packed, header);
    // Otherwise a power failure could leave the new name with no contents.
    if (fdatasync(replacement_->file().descriptor()) != 0 ||
        rename(partial_path.c_str(), path.c_str()) != 0) {
      throw SystemError("cannot replace " + path_ + " with its thinned copy", errno);
    }
  } catch (const Error&) {
    unlink(partial_path.c_str());
    throw;
  }
  // A reader of the old file would take the loss of its lock for the death of the process.
  ByteBuffer last_record;
  RecordWriter(last_record, Tag::kSuperseded).add_encoded({});
  write_all(file_.file().descriptor(), last_record.view());
  std::swap(file_, *replacement_);
  replacement_->close();
  spare_->acquire();
}

// The path may be a link, or relative to a folder that the program has left, and the log may have
// been moved.
std::string PackedLog::real_path() const {
  std::string path = resolved_path("/proc/self/fd/" + std::to_string(file_.file().descriptor()));
  if (path.empty()) throw SystemError("cannot find " + path_ + " to thin it", errno);
  return path;
}

void PackedLog::close() {
  file_.close();
  if (replacement_) replacement_->close();
}

}  // namespace heapbuddy
