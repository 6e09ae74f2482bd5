#include <fmt/core.h>

#include <deque>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/read/classic_readers.h"
#include "libheapbuddy/read/classic_translator.h"
#include "libheapbuddy/read/file_reader.h"

namespace heapbuddy::classic {
namespace {

// In the order of their offsets in the header.
enum Section {
  kTypeNames,
  kMethodNames,
  kFrames,
  kCounters,
  kResizes,
  kTypeTotals,
  kMethodIndex,
  kContextIndex,
  kCollectionIndex,
  kSectionCount,
};

// The indexes at the end of the file are read first; then names, frames and counter lists in one
// pass. The totals by context and by type are left unread: they have wrapped, and counter lists
// tell how.
class SummaryReader final : public FileReader {
 public:
  SummaryReader(Input input, const FileHeader& header)
      : FileReader(std::move(input)), totals_(header.totals), translator_(header.totals) {
    header_ = header_of(header);
    guarded([&] {
      read_indexes(header.version);
      return true;
    });
    // The analyzer marked every summary as clean, even that of a crash.
    header_.clean_exit =
        !collections_.empty() && collections_.back().record.number == kFinalCollection;
    header_.committed_bytes = 0;
  }

  bool read_next(RecordSink& sink) override {
    return guarded([&] { return read_definition(sink) || read_event(sink); });
  }

 private:
  struct IndexedContext {
    TypeId type;
    uint64_t frames_offset;
  };
  struct IndexedCollection {
    CollectionRecord record;
    uint64_t entries_offset;
  };
  struct IndexedResize {
    int32_t preceding_collections;
    ResizeRecord record;
  };

  bool guarded(const auto& read) {
    try {
      return read();
    } catch (const EndOfInput&) {
      throw Error(input_.path() + ": the summary was cut short, and cannot be read in part");
    } catch (const FormatError& error) {
      throw Error(fmt::format("{}: corrupt summary at byte {}: {}", input_.path(), input_.offset(),
                              error.what()));
    }
  }

  // Seeks forward only, which keeps the work in proportion to the file whatever its offsets say.
  void advance_to(uint64_t offset) {
    fields_.commit();
    if (offset < input_.offset()) throw FormatError("its parts overlap");
    input_.seek(offset);
  }

  void read_indexes(uint32_t version) {
    input_.seek(kIdentityBytes);
    fields_.count("collections", INT32_MAX);
    fields_.count("types", kMaxTypes);
    fields_.count("methods", kMaxMethods);
    fields_.count("contexts", kMaxContexts);
    fields_.count("resizes", INT32_MAX);
    advance_to(kHeaderBytes);
    for (uint64_t& offset : offsets_) offset = fields_.size();

    constexpr uint64_t kDialect6ResizeBytes = 32;
    const bool has_long_resizes =
        totals_.resizes != 0 &&
        offsets_[kMethodIndex] - offsets_[kResizes] == kDialect6ResizeBytes * totals_.resizes;
    const Dialect& dialect = version == 3 ? kDialect6u : has_long_resizes ? kDialect6 : kDialect5;
    format_ = format_of(version, fmt::format("version {} summary", version), dialect);

    advance_to(offsets_[kResizes]);
    for (int32_t i = 0; i < totals_.resizes; ++i, fields_.commit()) {
      resizes_.push_back({fields_.number<int32_t>(), fields_.resize(dialect)});
    }
    advance_to(offsets_[kContextIndex]);
    for (int32_t i = 0; i < totals_.contexts; ++i, fields_.commit()) {
      const auto type = fields_.number<TypeId>();
      require_defined("type", type, totals_.types);
      fields_.take(sizeof(int32_t) + sizeof(ContextCounters::counters));
      contexts_.push_back({type, fields_.size()});
    }
    advance_to(offsets_[kCollectionIndex]);
    for (int32_t i = 0; i < totals_.gcs; ++i, fields_.commit()) {
      collections_.push_back({{fields_.number<int32_t>(),
                               fields_.unix_us(dialect.has_microseconds),
                               fields_.live_set(),
                               {},
                               fields_.live_set()},
                              fields_.size()});
    }
    input_.seek(offsets_[kTypeNames]);
  }

  bool read_definition(RecordSink& sink) {
    fields_.commit();
    if (types_read_ < totals_.types) {
      ++types_read_;
      sink.on_type({fields_.text()});
    } else if (methods_read_ < totals_.methods) {
      if (methods_read_++ == 0) advance_to(offsets_[kMethodNames]);
      translator_.add_method(fields_.text(), sink);
    } else if (!contexts_.empty()) {
      advance_to(contexts_.front().frames_offset);
      const std::vector<MethodId> methods = fields_.frames(fields_.number<int32_t>());
      for (const MethodId method : methods) require_defined("method", method, totals_.methods);
      translator_.add_context(contexts_.front().type, methods, sink);
      contexts_.pop_front();
    } else {
      return false;
    }
    return true;
  }

  bool read_event(RecordSink& sink) {
    if (!resizes_.empty() &&
        (collections_.empty() || resizes_.front().preceding_collections <= collections_read_)) {
      translator_.add_resize(resizes_.front().record, sink);
      resizes_.pop_front();
    } else if (!collections_.empty()) {
      auto& [record, entries_offset] = collections_.front();
      advance_to(entries_offset);
      record.entries = fields_.entries(totals_.contexts);
      for (const ContextCounters& entry : record.entries) {
        require_defined("context", entry.context, totals_.contexts);
      }
      translator_.add_collection(record, sink);
      collections_.pop_front();
      ++collections_read_;
    } else if (header_.clean_exit && !std::exchange(has_ended_, true)) {
      translator_.add_end(sink);
    } else {
      return false;
    }
    return true;
  }

  FieldReader fields_{input_};  // the analyzer wrote little-endian on every host
  Totals totals_;
  Translator translator_;
  std::array<uint64_t, kSectionCount> offsets_{};
  std::deque<IndexedContext> contexts_;
  std::deque<IndexedCollection> collections_;
  std::deque<IndexedResize> resizes_;
  int32_t types_read_ = 0;
  int32_t methods_read_ = 0;
  int32_t collections_read_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<LogReader> open_summary(Input input, const FileHeader& header) {
  if (header.is_big_endian || (header.version != 2 && header.version != 3)) {
    throw Error(fmt::format("{}: cannot read a summary of version {}, only 2 and 3", input.path(),
                            header.version));
  }
  return std::make_unique<SummaryReader>(std::move(input), header);
}

}  // namespace heapbuddy::classic
