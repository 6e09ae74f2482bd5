#include "libheapbuddy/read/classic_translator.h"

#include <fmt/core.h>

#include <algorithm>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy::classic {
namespace {

// Lower than version 7's limit, as sharing the frames of backtraces takes a table of them all.
constexpr size_t kMaxClassicStacks = 3'000'000;

constexpr uint64_t kWrap = uint64_t{1} << 32;
constexpr size_t kAllocatedCounters = 4;
constexpr std::array kCounterNames = {"allocated objects", "allocated bytes", "ages", "weights",
                                      "live objects",      "live bytes",      "ages", "weights"};

// Whether two sums differ because a 32-bit counter wrapped. Other causes give far less than half of
// its range.
bool differ_by_a_wrap(uint64_t one, uint64_t other) {
  return std::max(one, other) - std::min(one, other) >= kWrap / 2;
}

std::string overflow_note(const char* counter) {
  return fmt::format(
      "The file's 32-bit counters overflowed, so some {} by type and backtrace are wrong", counter);
}

}  // namespace

LogFormat format_of(uint32_t version, std::string description, const Dialect& dialect) {
  return {.version = version,
          .description = std::move(description),
          .has_kinds = false,
          .has_pauses = false,
          .has_process = false,
          .has_resize_objects = dialect.has_resize_objects};
}

Header header_of(const FileHeader& header) {
  const auto known = [](int64_t figure) { return figure < 0 ? kUnknownTotal : figure; };
  const Totals& totals = header.totals;
  return {.clean_exit = header.clean_exit,
          .gcs = known(totals.gcs),
          .types = known(totals.types),
          .methods = known(totals.methods),
          .contexts = known(totals.contexts),
          .resizes = known(totals.resizes),
          .allocated_bytes = known(totals.allocated_bytes),
          .allocated_objects = totals.allocated_objects == INT32_MAX
                                   ? kUnknownTotal
                                   : known(totals.allocated_objects),
          // A finished file that lacks its end was cut short, wherever it stops.
          .committed_bytes = header.clean_exit ? UINT64_MAX : 0};
}

uint64_t RunClock::time_us(uint64_t unix_us, RecordSink& sink) {
  if (!start_unix_us_) {
    Process process;
    start_unix_us_ = process.start_unix_us = unix_us;
    sink.on_process(process);
  }
  return latest_us_ = std::max(latest_us_, excess(unix_us, *start_unix_us_));
}

void Translator::note(const std::string& text, RecordSink& sink) {
  if (notes_.insert(text).second) sink.on_notice({clock_.latest_us(), text});
}

void Translator::add_method(const std::string& name, RecordSink& sink) {
  sink.on_method({name, ""});
  sink.on_frame({static_cast<MethodId>(root_of_method_.size())});
  root_of_method_.push_back(name == kTruncatedMethod  ? kTruncatedStack
                            : name == kOverflowMethod ? kOverflowStack
                                                      : kEmptyStack);
}

void Translator::add_context(TypeId type, std::span<const MethodId> methods, RecordSink& sink) {
  StackId stack = methods.empty() ? kEmptyStack : root_of_method_[methods.back()];
  if (stack != kEmptyStack) methods = methods.first(methods.size() - 1);
  if (methods.size() > kMaxStackDepth) {
    stack = kTruncatedStack;
    methods = methods.first(kMaxStackDepth);
  }
  for (auto method = methods.rbegin(); method != methods.rend(); ++method) {
    const auto [callee, is_new] = stack_of_call_.try_emplace(uint64_t{stack} << 32 | *method,
                                                             kFirstStack + stack_of_call_.size());
    if (is_new) {
      require_room("stacks", stack_of_call_.size() - 1, kMaxClassicStacks);
      sink.on_stack({stack, *method});
    }
    stack = callee->second;
  }
  sink.on_context({type, stack});
  type_of_context_.push_back(type);
  if (type >= type_table_.size()) type_table_.resize(type + 1);
}

void Translator::add_resize(const ResizeRecord& record, RecordSink& sink) {
  usage_.heap_bytes = record.heap_bytes;
  resized_at_us_ = clock_.time_us(record.unix_us, sink);
  sink.on_resize({*resized_at_us_, record.heap_bytes, record.live.objects, record.live.bytes});
}

void Translator::add_collection(const CollectionRecord& record, RecordSink& sink) {
  Collection collection;
  collection.number = epoch_;
  collection.kind = CollectionKind::kMajor;
  collection.time_us = clock_.time_us(record.unix_us, sink);
  // Many times are whole seconds. This keeps a collection after the resize that preceded it.
  if (collection.time_us == resized_at_us_) {
    collection.time_us = clock_.time_us(record.unix_us + 1, sink);
  }
  deliver_changes(record, sink);
  update_usage(record, sink);
  if (record.number == kFinalCollection) return sink.on_progress({collection.time_us, usage_});

  for (const TypeId type : std::exchange(changed_types_, {})) {
    sink.on_type_table_row(type_table_[type]);
  }
  collection.freed_objects = excess(record.before.objects, record.after.objects);
  collection.freed_bytes = excess(record.before.bytes, record.after.bytes);
  collection.heap_gained_bytes = excess(usage_.heap_bytes, heap_bytes_at_collection_);
  collection.heap_released_bytes = excess(heap_bytes_at_collection_, usage_.heap_bytes);
  collection.after = usage_;
  heap_bytes_at_collection_ = usage_.heap_bytes;
  sink.on_collection(collection);
}

void Translator::deliver_changes(const CollectionRecord& record, RecordSink& sink) {
  const bool was_marked = record.number != kFinalCollection;
  sink.on_changes({epoch_++, true});
  accounts_.resize(type_of_context_.size());
  const std::vector<ContextId> were_alive = std::exchange(alive_, {});
  for (const ContextCounters& entry : record.entries) {
    // Only contexts whose ids collided are listed twice, and that has been noted.
    if (accounts_[entry.context].listed_at == epoch_) continue;
    deliver_change(entry.context, unwrapped(entry, sink), was_marked, sink);
  }
  for (const ContextId context : were_alive) {
    if (accounts_[context].listed_at == epoch_) continue;
    Counters dead = accounts_[context].counters;
    dead.live_objects = dead.live_bytes = dead.live_age = dead.live_weight = 0;
    deliver_change(context, dead, was_marked, sink);
  }
}

// The allocated counters only grow, so a smaller value has wrapped. The live ones go both ways.
Counters Translator::unwrapped(const ContextCounters& entry, RecordSink& sink) {
  const Counters& before = accounts_[entry.context].counters;
  Counters now;
  for (size_t i = 0; i < entry.counters.size(); ++i) {
    const auto member = Counters::members()[i];
    const uint32_t stored = entry.counters[i];
    now.*member = i < kAllocatedCounters
                      ? before.*member + static_cast<uint32_t>(stored - before.*member)
                      : stored;
    if (stored == UINT32_MAX) note(overflow_note(kCounterNames[i]), sink);
  }
  if (now.live_objects != 0) {
    if (before.live_age + now.live_objects >= now.live_age + kWrap) {
      note(overflow_note("ages"), sink);
    }
    if (before.live_weight + now.live_bytes >= now.live_weight + kWrap) {
      note(overflow_note("weights"), sink);
    }
  }
  return now;
}

void Translator::deliver_change(ContextId context, Counters now, bool was_marked,
                                RecordSink& sink) {
  Account& account = accounts_[context];
  const Counters before = account.counters;
  if (!was_marked) {
    // The final collection marks nothing, so its live figures are meaningless. They are derived as
    // if nothing had been collected.
    for (size_t i = 0; i < kAllocatedCounters; ++i) {
      const auto allocated = Counters::members()[i];
      const auto live = Counters::members()[i + kAllocatedCounters];
      now.*live = before.*live + (now.*allocated - before.*allocated);
    }
  }
  account = {now, epoch_};
  if (now.live_objects != 0 || now.live_bytes != 0) alive_.push_back(context);

  // A listed context has its survivors aged already, and a change leaves that to its reader.
  Counters difference = now.aged_by(-uint64_t{1});
  difference -= before;
  if (difference == Counters{}) return;
  sink.on_change({context, difference});
  sum_ += difference;
  const TypeId type = type_of_context_[context];
  TypeTableRow& row = type_table_[type];
  row = {type, row.live_objects + difference.live_objects, row.live_bytes + difference.live_bytes};
  changed_types_.insert(type);
}

// The file's totals of bytes have 64 bits, so they show whether the counters lost anything.
void Translator::update_usage(const CollectionRecord& record, RecordSink& sink) {
  allocated_bytes_by_totals_ += excess(record.before.bytes, usage_.live_bytes);
  const LiveSet& live = record.number == kFinalCollection ? record.before : record.after;
  usage_.live_objects = live.objects;
  usage_.live_bytes = live.bytes;
  usage_.allocated_objects = sum_.allocated_objects;
  usage_.allocated_bytes = std::max(sum_.allocated_bytes, allocated_bytes_by_totals_);
  uint64_t stated_bytes = allocated_bytes_by_totals_;

  if (static_cast<int64_t>(epoch_) == totals_.gcs && totals_.allocated_bytes >= 0) {
    stated_bytes = usage_.allocated_bytes = totals_.allocated_bytes;
    // Once the header's 32 bits are full, the sum is the better figure.
    if (sum_.allocated_objects < INT32_MAX && totals_.allocated_objects >= 0) {
      usage_.allocated_objects = totals_.allocated_objects;
    }
  }
  if (differ_by_a_wrap(stated_bytes, sum_.allocated_bytes)) {
    note(overflow_note("allocated bytes"), sink);
  }
  if (differ_by_a_wrap(live.bytes, sum_.live_bytes)) note(overflow_note("live bytes"), sink);
}

}  // namespace heapbuddy::classic
