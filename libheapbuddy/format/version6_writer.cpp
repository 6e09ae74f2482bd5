#include "libheapbuddy/format/version6_writer.h"

#include <algorithm>
#include <cerrno>
#include <limits>
#include <map>

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/header.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

constexpr size_t kFlushBytes = size_t{1} << 20;

template <std::integral T>
void put(ByteBuffer& buffer, T value) {
  std::array<uint8_t, sizeof(T)> bytes{};
  store_little_endian(bytes.data(), static_cast<std::make_unsigned_t<T>>(value));
  buffer.append(bytes);
}

void put(ByteBuffer& buffer, classic::Tag tag) { put(buffer, static_cast<uint8_t>(tag)); }
void put(ByteBuffer& buffer, std::string_view text) { Encoder(buffer).put(std::string(text)); }

void put_time(ByteBuffer& buffer, uint64_t unix_us) {
  put(buffer, unix_us / classic::kMicrosecondsPerSecond);
  put(buffer, unix_us % classic::kMicrosecondsPerSecond);
}

void put_header(ByteBuffer& buffer, bool clean_exit, const classic::Totals& totals) {
  std::array<uint8_t, kIdentityBytes> identity{};
  store_identity(identity.data(), {classic::kNewestVersion, kLogLabel, clean_exit});
  buffer.append(identity);
  classic::Totals::fields(totals, [&](auto figure) { put(buffer, figure); });
}

}  // namespace

Version6Writer::Version6Writer(int log_descriptor, int types_descriptor, Warn warn)
    : log_descriptor_(log_descriptor), types_descriptor_(types_descriptor), warn_(std::move(warn)) {
  put_header(log_, clean_exit_, totals_);
}

int Version6Writer::flush() {
  if (error_ == 0 && (log_.failed() || type_tables_.failed())) error_ = ENOMEM;
  if (error_ == 0) error_ = write_all(log_descriptor_, log_.view());
  if (error_ == 0 && std::exchange(header_is_stale_, false)) write_header();
  if (error_ == 0) error_ = write_all(types_descriptor_, type_tables_.view());
  log_.clear();
  type_tables_.clear();
  return error_;
}

void Version6Writer::write_header() {
  ByteBuffer header;
  put_header(header, clean_exit_, totals_);
  const int error = header.failed() ? ENOMEM : write_all(log_descriptor_, header.view(), 0);
  // A pipe keeps the first header, which readers take as "not known".
  if (error != ESPIPE) error_ = error;
}

template <class Narrow>
Narrow Version6Writer::saturated(uint64_t value) {
  constexpr Narrow kMax = std::numeric_limits<Narrow>::max();
  if (value <= static_cast<uint64_t>(kMax)) return static_cast<Narrow>(value);
  if (!std::exchange(has_saturated_, true)) {
    warn_("some counters do not fit the 32 bits of version 6, and stay at their maximum");
  }
  return kMax;
}

void Version6Writer::on_process(const Process& process) {
  process_ = process;
  if (process.sampling) {
    warn_("the figures are estimates from samples, and a version 6 log cannot say so");
  }
}

void Version6Writer::on_type(const TypeDefinition& type) {
  type_names_.push_back(type.name);
  put(log_, classic::Tag::kType);
  put(log_, static_cast<uint32_t>(type_names_.size()));
  put(log_, type.name);
}

uint32_t Version6Writer::define_method(std::string_view name) {
  put(log_, classic::Tag::kMethod);
  put(log_, ++method_count_);
  put(log_, name);
  return method_count_;
}

void Version6Writer::on_method(const MethodDefinition& method) {
  id_of_method_.push_back(define_method(method.name));
}

void Version6Writer::on_frame(const FrameDefinition& frame) {
  require_defined("method", frame.method, id_of_method_.size());
  id_of_frame_.push_back(id_of_method_[frame.method]);
}

void Version6Writer::on_stack(const StackDefinition& stack) {
  require_defined("stack", stack.caller, stacks_.size());
  require_defined("frame", stack.frame, id_of_frame_.size());
  stacks_.push_back(stack);
}

void Version6Writer::on_context(const ContextDefinition& context) {
  require_defined("type", context.type, type_names_.size());
  require_defined("stack", context.stack, stacks_.size());
  std::vector<uint32_t> methods;
  StackId stack = context.stack;
  for (; stack >= kFirstStack; stack = stacks_[stack].caller) {
    require_room("frames in a backtrace", methods.size(), kMaxStackDepth);
    methods.push_back(id_of_frame_[stacks_[stack].frame]);
  }
  if (stack != kEmptyStack) {
    if (id_of_root_[stack] == 0) {
      id_of_root_[stack] = define_method(stack == kTruncatedStack ? classic::kTruncatedMethod
                                                                  : classic::kOverflowMethod);
    }
    methods.push_back(id_of_root_[stack]);
  }
  contexts_.push_back({{}, context.type});
  put(log_, classic::Tag::kContext);
  put(log_, static_cast<uint32_t>(contexts_.size()));
  put(log_, context.type + 1);
  put(log_, static_cast<int16_t>(methods.size()));
  for (const uint32_t method : methods) {
    put(log_, method);
    put(log_, uint32_t{0});  // the IL offset, which the classic profiler never knew either
  }
  if (log_.size() >= kFlushBytes) flush();
}

void Version6Writer::on_changes(const Changes& changes) {
  changes_epoch_ = changes.epoch;
  epoch_ = changes.epoch + (changes.collected ? 1 : 0);
}

void Version6Writer::on_change(const ContextChange& change) {
  require_defined("context", change.context, contexts_.size());
  Context& context = contexts_[change.context];
  context.accountant.apply(change.difference, changes_epoch_);
  if (!std::exchange(context.is_listed, true)) listed_.push_back(change.context);
  change_total_.add(change, process_, usage_);
}

void Version6Writer::on_collection(const Collection& collection) {
  epoch_ = collection.number + 1;
  usage_ = collection.after;
  write_collection(saturated<int32_t>(collection.number), collection);
}

void Version6Writer::on_end(const End& end) {
  has_ended_ = true;
  Collection last;
  last.time_us = end.time_us;
  last.after = usage_;
  write_collection(classic::kFinalCollection, last);
  if (end.ending != Ending::kShutdown) return;
  put(log_, classic::Tag::kEnd);
  clean_exit_ = header_is_stale_ = true;
}

void Version6Writer::write_collection(int32_t number, const Collection& collection) {
  const Usage& after = collection.after;
  const uint64_t unix_us = process_.start_unix_us + collection.time_us;
  put(log_, classic::Tag::kCollection);
  put(log_, number);
  put_time(log_, unix_us);
  put(log_, after.live_bytes + collection.freed_bytes);
  put(log_, saturated<int32_t>(after.live_objects + collection.freed_objects));
  put(log_, saturated<int32_t>(listed_.size()));
  std::sort(listed_.begin(), listed_.end());
  for (const ContextId context : listed_) {
    put(log_, context + 1);
    const Counters counters = contexts_[context].accountant.at(epoch_);
    for (const auto member : Counters::members()) put(log_, saturated<uint32_t>(counters.*member));
  }
  put(log_, after.live_bytes);
  put(log_, saturated<int32_t>(after.live_objects));
  write_type_table(unix_us);

  std::erase_if(listed_, [&](ContextId id) {
    Context& context = contexts_[id];
    context.is_listed = context.accountant.at(epoch_).live_objects != 0;
    return !context.is_listed;
  });
  ++collection_count_;
  refresh_counts();
  totals_.allocated_bytes = static_cast<int64_t>(after.allocated_bytes);
  totals_.allocated_objects = saturated<int32_t>(after.allocated_objects);
  if (log_.size() + type_tables_.size() >= kFlushBytes) flush();
}

void Version6Writer::write_type_table(uint64_t unix_us) {
  std::map<TypeId, uint64_t> live_bytes;
  for (const ContextId id : listed_) {
    live_bytes[contexts_[id].type] += contexts_[id].accountant.live_bytes();
  }
  put_time(type_tables_, unix_us);
  put(type_tables_, static_cast<uint32_t>(live_bytes.size()));
  for (const auto& [type, bytes] : live_bytes) {
    put(type_tables_, saturated<int32_t>(bytes));
    put(type_tables_, type_names_[type]);
  }
}

void Version6Writer::on_resize(const Resize& resize) {
  put(log_, classic::Tag::kResize);
  put(log_, (process_.start_unix_us + resize.time_us) / classic::kMicrosecondsPerSecond);
  put(log_, resize.heap_bytes);
  put(log_, resize.live_bytes);
  ++resize_count_;
  refresh_counts();
}

void Version6Writer::refresh_counts() {
  totals_.gcs = saturated<int32_t>(collection_count_);
  totals_.types = saturated<int32_t>(type_names_.size());
  totals_.methods = saturated<int32_t>(method_count_);
  totals_.contexts = saturated<int32_t>(contexts_.size());
  totals_.resizes = saturated<int32_t>(resize_count_);
  header_is_stale_ = true;
}

}  // namespace heapbuddy
