#include "libheapbuddy/export/pprof.h"

#define ZLIB_CONST
#include <zlib.h>

#include <new>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/export/stack_roots.h"
#include "libheapbuddy/model/caveats.h"

namespace heapbuddy {
namespace {

using protozero::pbf_writer;

// Field numbers, from profile.proto of github.com/google/pprof.
namespace profile_field {
enum {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14,
};
}
namespace value_type_field {
enum { kType = 1, kUnit = 2 };
}
namespace sample_field {
enum { kLocationIds = 1, kValues = 2, kLabel = 3 };
}
namespace label_field {
enum { kKey = 1, kText = 2 };
}
namespace mapping_field {
enum { kId = 1, kFileName = 5, kHasFunctions = 7, kHasFileNames = 8, kHasLineNumbers = 9 };
}
namespace location_field {
enum { kId = 1, kMappingId = 2, kLine = 4 };
}
namespace line_field {
enum { kFunctionId = 1, kLine = 2 };
}
// Its system_name stays unset: pprof would demangle it, dropping signatures and generic arguments.
namespace function_field {
enum { kId = 1, kName = 2, kFileName = 4 };
}

constexpr uint64_t kOnlyMapping = 1;
constexpr size_t kPieceBytes = size_t{64} << 10;

class GzipStream {
 public:
  explicit GzipStream(Output& output) : output_(output) {
    constexpr int kWithGzipHeader = 16;
    constexpr int kUsualMemoryLevel = 8;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader,
                     kUsualMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { deflateEnd(&stream_); }

  void write(Bytes bytes, bool is_last) {
    stream_.next_in = bytes.data();
    stream_.avail_in = static_cast<uInt>(bytes.size());
    std::vector<uint8_t> piece(kPieceBytes);
    do {
      stream_.next_out = piece.data();
      stream_.avail_out = kPieceBytes;
      deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
      output_.write(Bytes(piece).first(kPieceBytes - stream_.avail_out));
    } while (stream_.avail_out == 0);
  }

 private:
  Output& output_;
  z_stream stream_{};
};

// A message's repeated fields may come in any mix, so strings and locations are written when first
// used and nothing is held back. Each is looked up before the message that refers to it is begun.
class PprofWriter {
 public:
  PprofWriter(const Profile& profile, Output& output)
      : profile_(profile),
        symbols_(profile.symbols),
        gzip_(output),
        location_of_type_(symbols_.type_count()),
        location_of_frame_(symbols_.frame_count()) {}

  void write(const std::vector<Site>& sites) {
    index_of("");
    write_description();
    for (const Site& site : sites) {
      write_sample(site);
      if (pending_.size() < kPieceBytes) continue;
      gzip_.write(bytes_of(pending_), false);
      pending_.clear();
    }
    gzip_.write(bytes_of(pending_), true);
  }

 private:
  uint64_t index_of(std::string_view text) {
    const auto [entry, is_new] = strings_.try_emplace(std::string(text), strings_.size());
    if (is_new) message_.add_string(profile_field::kString, printable(text));
    return entry->second;
  }

  void write_value_type(protozero::pbf_tag_type field, const char* type, const char* unit) {
    const uint64_t type_index = index_of(type);
    const uint64_t unit_index = index_of(unit);
    pbf_writer value_type(message_, field);
    value_type.add_uint64(value_type_field::kType, type_index);
    value_type.add_uint64(value_type_field::kUnit, unit_index);
  }

  bool has_live() const { return profile_.format.liveness == Liveness::kFollowed; }

  void write_description() {
    using namespace profile_field;
    write_value_type(kSampleType, "alloc_objects", "count");
    write_value_type(kSampleType, "alloc_space", "bytes");
    if (has_live()) {
      write_value_type(kSampleType, "inuse_objects", "count");
      write_value_type(kSampleType, "inuse_space", "bytes");
    }
    write_value_type(kPeriodType, "space", "bytes");
    message_.add_uint64(kDefaultSampleType, index_of(has_live() ? "inuse_space" : "alloc_space"));
    // A sampled log's counters are scaled already, as pprof expects.
    message_.add_uint64(kPeriod, std::max<uint64_t>(profile_.process.sampling.bytes(), 1));
    message_.add_uint64(kTimeNanos, profile_.process.start_unix_us * 1000);
    message_.add_uint64(kDurationNanos, profile_.time_us * 1000);
    std::vector<std::string> comments = caveats_of(profile_);
    if (const std::string& command = profile_.process.command_line; !command.empty()) {
      comments.push_back("Command: " + command);
    }
    if (has_live()) comments.push_back("In use means live " + describe_moment(profile_) + ".");
    for (const std::string& comment : comments) message_.add_uint64(kComment, index_of(comment));

    // Without a mapping that claims to have symbols, pprof looks for a binary to read them from.
    const uint64_t file_name = index_of("mono");
    pbf_writer mapping(message_, kMapping);
    mapping.add_uint64(mapping_field::kId, kOnlyMapping);
    mapping.add_uint64(mapping_field::kFileName, file_name);
    mapping.add_bool(mapping_field::kHasFunctions, true);
    mapping.add_bool(mapping_field::kHasFileNames, true);
    mapping.add_bool(mapping_field::kHasLineNumbers, true);
  }

  // Defines a location, and a function of the same id, unless `id` is set already.
  uint64_t locate(uint32_t& id, std::string_view name, std::string_view file = {},
                  uint32_t line_number = 0) {
    if (id != 0) return id;
    id = ++location_count_;
    const uint64_t name_index = index_of(name);
    const uint64_t file_index = index_of(file);
    {
      pbf_writer function(message_, profile_field::kFunction);
      function.add_uint64(function_field::kId, id);
      function.add_uint64(function_field::kName, name_index);
      function.add_uint64(function_field::kFileName, file_index);
    }
    pbf_writer location(message_, profile_field::kLocation);
    location.add_uint64(location_field::kId, id);
    location.add_uint64(location_field::kMappingId, kOnlyMapping);
    pbf_writer line(location, location_field::kLine);
    line.add_uint64(line_field::kFunctionId, id);
    line.add_uint64(line_field::kLine, line_number);
    return id;
  }

  std::vector<uint64_t> locations_of(const Site& site) {
    std::vector<uint64_t> locations = {
        locate(location_of_type_[site.type], symbols_.type_name(site.type))};
    for (const FrameId frame : symbols_.frames_of(site.stack)) {
      if (symbols_.is_wrapper(frame)) continue;
      const FrameDefinition& place = symbols_.frame(frame);
      locations.push_back(locate(location_of_frame_[frame], symbols_.method_name_of(frame),
                                 symbols_.file_path(place.file), place.line));
    }
    if (const StackId root = symbols_.root_of(site.stack); root != kEmptyStack) {
      locations.push_back(locate(location_of_root_[root], name_of_root(root)));
    }
    return locations;
  }

  void write_sample(const Site& site) {
    const Counters& counters = site.counters;
    const std::array values = {counters.allocated_objects, counters.allocated_bytes,
                               counters.live_objects, counters.live_bytes};
    const std::vector<uint64_t> locations = locations_of(site);
    const uint64_t key = index_of("type");
    const uint64_t type = index_of(symbols_.type_name(site.type));
    pbf_writer sample(message_, profile_field::kSample);
    sample.add_packed_uint64(sample_field::kLocationIds, locations.begin(), locations.end());
    sample.add_packed_uint64(sample_field::kValues, values.begin(),
                             values.end() - (has_live() ? 0 : 2));
    pbf_writer label(sample, sample_field::kLabel);
    label.add_uint64(label_field::kKey, key);
    label.add_uint64(label_field::kText, type);
  }

  const Profile& profile_;
  const Symbols& symbols_;
  GzipStream gzip_;
  std::string pending_;
  pbf_writer message_{pending_};
  std::unordered_map<std::string, uint64_t> strings_;
  uint32_t location_count_ = 0;
  std::vector<uint32_t> location_of_type_;
  std::vector<uint32_t> location_of_frame_;
  std::array<uint32_t, kFirstStack> location_of_root_{};
};

}  // namespace

void write_pprof(const Profile& profile, const Charging& charging, Output& output) {
  require_allocations(profile, "a pprof file");
  PprofWriter(profile, output).write(sites_of(profile, charging));
}

}  // namespace heapbuddy
