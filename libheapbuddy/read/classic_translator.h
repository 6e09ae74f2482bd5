#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/read/classic_fields.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy::classic {

LogFormat format_of(uint32_t version, std::string description, const Dialect& dialect);
Header header_of(const FileHeader& header);

// Classic files hold times of day, and no start: the run is taken to begin at the first.
class RunClock {
 public:
  // Never earlier than the one before. The first call delivers the Process.
  uint64_t time_us(uint64_t unix_us, RecordSink& sink);
  uint64_t latest_us() const { return latest_us_; }

 private:
  std::optional<uint64_t> start_unix_us_;
  uint64_t latest_us_ = 0;
};

// Converts a classic run as version 7 records: backtraces become a tree, and counter lists that
// wrap at 32 bits become 64-bit differences. What cannot be recovered gets a Notice. Ids are dense,
// in the order of definition, and the caller has checked them.
class Translator {
 public:
  explicit Translator(const Totals& totals) : totals_(totals) {}

  void add_method(const std::string& name, RecordSink& sink);
  void add_context(TypeId type, std::span<const MethodId> methods, RecordSink& sink);
  void add_collection(const CollectionRecord& record, RecordSink& sink);
  void add_resize(const ResizeRecord& record, RecordSink& sink);
  void add_end(RecordSink& sink) const { sink.on_end({clock_.latest_us(), Ending::kShutdown}); }

  // Each text is delivered once.
  void note(const std::string& text, RecordSink& sink);

 private:
  struct Account {
    Counters counters;
    uint64_t listed_at = 0;  // the epoch after its latest listing
  };

  Counters unwrapped(const ContextCounters& entry, RecordSink& sink);
  void deliver_changes(const CollectionRecord& record, RecordSink& sink);
  void deliver_change(ContextId context, Counters now, bool was_marked, RecordSink& sink);
  void update_usage(const CollectionRecord& record, RecordSink& sink);

  Totals totals_;
  RunClock clock_;
  std::set<std::string> notes_;

  std::vector<StackId> root_of_method_;  // kEmptyStack, but for the made-up methods
  std::unordered_map<uint64_t, StackId> stack_of_call_;
  std::vector<TypeId> type_of_context_;
  std::vector<Account> accounts_;
  std::vector<ContextId> alive_;
  std::vector<TypeTableRow> type_table_;
  std::set<TypeId> changed_types_;

  uint64_t epoch_ = 0;
  Counters sum_;  // of all accounts
  Usage usage_;
  uint64_t allocated_bytes_by_totals_ = 0;
  uint64_t heap_bytes_at_collection_ = 0;
  std::optional<uint64_t> resized_at_us_;
};

}  // namespace heapbuddy::classic
