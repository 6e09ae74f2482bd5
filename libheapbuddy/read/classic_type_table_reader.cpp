#include <fmt/core.h>

#include <map>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/read/classic_readers.h"
#include "libheapbuddy/read/classic_translator.h"
#include "libheapbuddy/read/file_reader.h"

namespace heapbuddy::classic {
namespace {

// Each block is a collection, with the bytes of some types. Those that it omits have none.
class TypeTableReader final : public FileReader {
 public:
  explicit TypeTableReader(Input input) : FileReader(std::move(input)) {
    format_ = format_of(kNewestVersion, "version 6u type table", kDialect6u);
    format_.has_contexts = false;
    header_ = header_of({});
    header_.clean_exit = !has_writer();
  }

  bool read_next(RecordSink& sink) override {
    FieldReader fields(input_);
    if (fields.at_end()) {
      // There is no end tag. A file that stops between two blocks is as whole as it can be.
      if (has_writer() || std::exchange(has_ended_, true)) return false;
      sink.on_end({clock_.latest_us(), Ending::kShutdown});
      return true;
    }
    try {
      read_block(fields, sink);
    } catch (const EndOfInput&) {
      return false;
    } catch (const FormatError& error) {
      throw input_.corrupt_record(error.what());
    }
    fields.commit();
    return true;
  }

 private:
  void read_block(FieldReader& fields, RecordSink& sink) {
    const uint64_t unix_us = fields.unix_us(true);
    std::map<TypeId, uint64_t> bytes_by_type;
    bool is_saturated = false;
    size_t name_bytes = 0;
    for (uint32_t left = fields.count("types", kMaxTypes); left > 0; --left) {
      const auto bytes = fields.number<uint32_t>();
      const std::string name = fields.text();
      name_bytes += name.size();
      if (name_bytes > kMaxRecordBytes / 2) throw FormatError("its length is over the limit");
      // Short names repeat, for classes of different namespaces.
      bytes_by_type[type_named(name, sink)] += bytes;
      is_saturated |= bytes == INT32_MAX;
    }

    Collection collection;
    collection.number = blocks_++;
    collection.kind = CollectionKind::kMajor;
    collection.time_us = clock_.time_us(unix_us, sink);
    if (is_saturated && !std::exchange(has_saturated_, true)) {
      sink.on_notice({collection.time_us, "The table's figures stop at 2 GB, so some are too low"});
    }
    for (const auto& [type, bytes] : previous_) {
      if (!bytes_by_type.contains(type)) sink.on_type_table_row({type, 0, 0});
    }
    for (const auto& [type, bytes] : bytes_by_type) {
      sink.on_type_table_row({type, 0, bytes});
      collection.after.live_bytes += bytes;
    }
    previous_ = std::move(bytes_by_type);
    sink.on_collection(collection);
  }

  TypeId type_named(const std::string& name, RecordSink& sink) {
    const auto [type, is_new] = types_.try_emplace(name, types_.size());
    if (is_new) {
      // This reader keeps a copy of each name, beside its sink's.
      known_name_bytes_ += name.size();
      if (types_.size() > kMaxTypes || known_name_bytes_ > kMaxNameBytes / 4) {
        throw FormatError("its names are over the limit");
      }
      sink.on_type({name});
    }
    return type->second;
  }

  RunClock clock_;
  std::unordered_map<std::string, TypeId> types_;
  size_t known_name_bytes_ = 0;
  std::map<TypeId, uint64_t> previous_;
  uint64_t blocks_ = 0;
  bool has_saturated_ = false;
  bool has_ended_ = false;
};

}  // namespace

bool is_type_table(Input& input) {
  constexpr uint64_t kYear2001 = 1'000'000'000 * kMicrosecondsPerSecond;
  FieldReader fields(input);
  try {
    return fields.unix_us(true) >= kYear2001 || input.path().ends_with(".types");
  } catch (const EndOfInput&) {
    return false;
  } catch (const FormatError&) {
    return false;
  }
}

std::unique_ptr<LogReader> open_type_table(Input input) {
  return std::make_unique<TypeTableReader>(std::move(input));
}

}  // namespace heapbuddy::classic
