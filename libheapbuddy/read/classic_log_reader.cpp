#include <fmt/core.h>

#include <tuple>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/read/classic_readers.h"
#include "libheapbuddy/read/classic_translator.h"
#include "libheapbuddy/read/file_reader.h"

namespace heapbuddy::classic {
namespace {

// The file's ids are the low halves of pointers. These are the dense ids that they stand for.
class IdTable {
 public:
  IdTable(const char* kind, size_t max) : kind_(kind), most_(max) {}

  // False if the id was taken. It then means the newcomer.
  bool define(uint32_t id) {
    if (count_ == most_) throw FormatError(fmt::format("more than {} {}s", most_, kind_));
    return dense_ids_.insert_or_assign(id, count_++).second;
  }

  uint32_t operator[](uint32_t id) const {
    const auto found = dense_ids_.find(id);
    if (found == dense_ids_.end()) {
      throw FormatError(fmt::format("{} {:#x} is not defined", kind_, id));
    }
    return found->second;
  }

  int32_t count() const { return static_cast<int32_t>(count_); }

 private:
  const char* kind_;
  size_t most_;
  uint32_t count_ = 0;
  std::unordered_map<uint32_t, uint32_t> dense_ids_;
};

// Reads the records of one dialect. Nothing is delivered of a record until all of it is there.
class Parser {
 public:
  Parser(const FileHeader& header, const Dialect& dialect)
      : header_(header), dialect_(dialect), translator_(header.totals) {}

  // As LogReader::read_next, but throws FormatError.
  bool read_next(Input& input, RecordSink& sink) {
    FieldReader fields(input, header_.is_big_endian);
    try {
      read_record(fields, sink);
    } catch (const EndOfInput&) {
      return false;
    }
    fields.commit();
    return true;
  }

  bool has_ended() const { return has_ended_; }
  int64_t timed_records() const { return collections_ + resizes_; }

 private:
  void read_record(FieldReader& fields, RecordSink& sink) {
    const auto tag = fields.number<uint8_t>();
    switch (static_cast<Tag>(tag)) {
      case Tag::kType: return sink.on_type({read_name(fields, types_, sink)});
      case Tag::kMethod: return translator_.add_method(read_name(fields, methods_, sink), sink);
      case Tag::kContext: return read_context(fields, sink);
      case Tag::kCollection: return read_collection(fields, sink);
      case Tag::kResize: return read_resize(fields, sink);
      case Tag::kEnd: return read_end(fields, sink);
    }
    throw FormatError(fmt::format("{:#04x} is not a record's tag", tag));
  }

  void define(IdTable& table, uint32_t id, RecordSink& sink) {
    if (table.define(id)) return;
    translator_.note(
        "Some of the file's 32-bit ids collide, so figures by type and backtrace may be wrong",
        sink);
  }

  std::string read_name(FieldReader& fields, IdTable& table, RecordSink& sink) {
    const auto id = fields.number<uint32_t>();
    std::string name = fields.text();
    define(table, id, sink);
    return name;
  }

  void read_context(FieldReader& fields, RecordSink& sink) {
    const auto id = fields.number<uint32_t>();
    const TypeId type = types_[fields.number<uint32_t>()];
    std::vector<uint32_t> methods = fields.frames(fields.number<int16_t>());
    for (uint32_t& method : methods) method = methods_[method];
    define(contexts_, id, sink);
    translator_.add_context(type, methods, sink);
  }

  void read_collection(FieldReader& fields, RecordSink& sink) {
    CollectionRecord record = {fields.number<int32_t>(), fields.unix_us(dialect_.has_microseconds),
                               fields.live_set(), fields.entries(contexts_.count()),
                               fields.live_set()};
    for (ContextCounters& entry : record.entries) entry.context = contexts_[entry.context];
    if (record.after.bytes > record.before.bytes && record.number != kFinalCollection) {
      throw FormatError("more is live after the collection than before it");
    }
    has_final_collection_ = record.number == kFinalCollection;
    translator_.add_collection(record, sink);
    ++collections_;
  }

  void read_resize(FieldReader& fields, RecordSink& sink) {
    translator_.add_resize(fields.resize(dialect_), sink);
    ++resizes_;
  }

  void read_end(FieldReader& fields, RecordSink& sink) {
    if (!fields.at_end()) throw FormatError("there is more after the end tag");
    const Totals& totals = header_.totals;
    if (!header_.clean_exit) {
      if (!has_final_collection_) throw FormatError("the end tag comes too early");
    } else if (totals.gcs != collections_ || totals.resizes != resizes_ ||
               totals.types != types_.count() || totals.methods != methods_.count() ||
               totals.contexts != contexts_.count()) {
      throw FormatError("the header's counts are not those of the records");
    }
    has_ended_ = true;
    translator_.add_end(sink);
  }

  FileHeader header_;
  Dialect dialect_;
  Translator translator_;
  IdTable types_{"type", kMaxTypes};
  IdTable methods_{"method", kMaxMethods};
  IdTable contexts_{"context", kMaxContexts};
  int64_t collections_ = 0;
  int64_t resizes_ = 0;
  bool has_final_collection_ = false;
  bool has_ended_ = false;
};

// How well the start of a log reads as a dialect; greater is better. The wrong one goes astray at
// the first collection or resize, and does not get through several more by chance.
auto fit_of(Input& input, const FileHeader& header, const Dialect& dialect) {
  constexpr int kEnoughTimedRecords = 6;
  input.seek(kHeaderBytes);
  Parser parser(header, dialect);
  RecordSink nowhere;
  int64_t records = 0;
  bool is_valid = true;
  try {
    while (parser.timed_records() < kEnoughTimedRecords && parser.read_next(input, nowhere)) {
      ++records;
    }
  } catch (const FormatError&) {
    is_valid = false;
  }
  // What the other dialect finds torn may pass for a shorter record, with nonsense after it.
  return std::tuple(parser.has_ended(), is_valid ? records : records - 1, is_valid);
}

// Dialects 6 and 6u have the same version number. A tie goes to the one that claims less.
const Dialect& dialect_of(Input& input, const FileHeader& header) {
  if (header.version == 5) return kDialect5;
  const auto fit_of_6 = fit_of(input, header, kDialect6);
  return fit_of_6 > fit_of(input, header, kDialect6u) ? kDialect6 : kDialect6u;
}

class ClassicLogReader final : public FileReader {
 public:
  ClassicLogReader(Input input, const FileHeader& header, const Dialect& dialect)
      : FileReader(std::move(input)), parser_(header, dialect) {
    format_ = format_of(header.version, fmt::format("version {} log", dialect.name), dialect);
    header_ = header_of(header);
    input_.seek(kHeaderBytes);
  }

  bool read_next(RecordSink& sink) override {
    try {
      return parser_.read_next(input_, sink);
    } catch (const FormatError& error) {
      throw input_.corrupt_record(error.what());
    }
  }

 private:
  Parser parser_;
};

}  // namespace

std::unique_ptr<LogReader> open_log(Input input, const FileHeader& header) {
  if (header.version < 5) {
    throw Error(fmt::format("{}: version {} logs were never released, and cannot be read",
                            input.path(), header.version));
  }
  const Dialect& dialect = dialect_of(input, header);
  return std::make_unique<ClassicLogReader>(std::move(input), header, dialect);
}

}  // namespace heapbuddy::classic
