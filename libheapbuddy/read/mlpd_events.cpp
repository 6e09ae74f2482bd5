#include "libheapbuddy/read/mlpd_events.h"

#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy::mlpd {
namespace {

constexpr uint32_t kBufferMagic = 0x4d504c01;
constexpr size_t kBufferHeaderBytes = 48;
constexpr size_t kMaxHeaderBytes = 4 * kMaxStringBytes;
constexpr size_t kMaxKnownBacktraces = 1 << 19;
constexpr const char* kClauseFields = "bnmn";

// The lower half of an event's first byte. The upper half is a kind within the type.
enum EventType : uint8_t {
  kAllocation,
  kGc,
  kMetadata,
  kMethod,
  kException,
  kMonitor,
  kHeap,
  kSample,
  kRuntime,
  kCoverage,
  kMeta,
};

uint64_t mix(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

[[noreturn]] void refuse_event() { throw FormatError("an event is of no known kind"); }

}  // namespace

// Reads the fields of one buffer, or of the file's header.
class EventReader::Cursor {
 public:
  explicit Cursor(Bytes bytes, uint64_t mask = UINT64_MAX)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), mask_(mask) {}

  uint64_t time_ns = 0;
  uint64_t pointer_base = 0;
  uint64_t object_base = 0;
  uint64_t latest_method = 0;

  const uint8_t* place() const { return next_; }
  bool at_end() const { return next_ == end_; }
  size_t remaining() const { return end_ - next_; }

  Bytes take(size_t count) {
    if (count > remaining()) run_out();
    next_ += count;
    return {next_ - count, count};
  }
  uint8_t peek() const { return *next_; }
  uint8_t byte() {
    if (at_end()) run_out();
    return *next_++;
  }
  template <std::unsigned_integral T>
  T fixed() {
    return load_little_endian<T>(take(sizeof(T)).data());
  }

  uint64_t number() { return leb128<false>(); }
  uint64_t difference() { return leb128<true>(); }
  // Mono passes sizes through an int, which turns those from 2 GB on negative.
  uint32_t size() { return static_cast<uint32_t>(number()); }
  uint64_t pointer() { return (pointer_base + difference()) & mask_; }
  uint64_t object() { return (object_base + difference()) * 8 & mask_; }
  uint64_t method() { return latest_method = (latest_method + difference()) & mask_; }

  std::string_view text() {
    const uint8_t* const zero = std::find(next_, end_, 0);
    const std::string_view whole = text_of(take(zero - next_ + 1));
    return whole.substr(0, std::min(whole.size() - 1, kMaxStringBytes));
  }

  // Passes over so many numbers, and returns a hash of their bytes. Each ends with a byte whose top
  // bit is clear.
  [[gnu::always_inline]] uint64_t hash_numbers(uint64_t count, uint64_t hash) {
    constexpr uint64_t kOnes = 0x0101010101010101;
    while (count > 0) {
      uint64_t word = UINT64_MAX;
      if (remaining() >= sizeof(word)) [[likely]] {
        std::memcpy(&word, next_, sizeof(word));
      } else {
        std::memcpy(&word, next_, remaining());
      }
      word = le64toh(word);
      const uint64_t ends_so_far = (~word >> 7 & kOnes) * kOnes;  // in each byte
      if (ends_so_far >> 56 >= count) {
        const uint64_t reached = (ends_so_far + (0x80 - count) * kOnes) & 0x80 * kOnes;
        next_ += std::countr_zero(reached) / 8 + 1;
        return mix(hash, word & (reached ^ (reached - 1)));
      }
      take(sizeof(word));
      count -= ends_so_far >> 56;
      hash = mix(hash, word);
    }
    return hash;
  }

  // Passes over fields: 'b' a byte, 'n' a number, 's' a string, 'm' a method.
  void skip(std::string_view fields) {
#pragma GCC unroll 4
    for (const char field : fields) {
      switch (field) {
        case 'b': byte(); break;
        case 'n': number(); break;
        case 'm': method(); break;
        default: text();
      }
    }
  }
  void skip_backtrace() {
    for (uint64_t count = number(); count > 0; --count) method();
  }

 private:
  [[noreturn]] static void run_out() { throw FormatError("an event runs past its buffer's end"); }

  template <bool kIsSigned>
  [[gnu::always_inline]] uint64_t leb128() {
    uint64_t value = 0;
    const uint8_t* next = next_;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      if (next == end_) run_out();
      const uint8_t part = *next++;
      value |= uint64_t{part & 0x7fU} << shift;
      if (part >= 0x80) continue;
      next_ = next;
      return kIsSigned && part >= 0x40 ? value | ~uint64_t{0x7f} << shift : value;
    }
    throw FormatError("a number is too long");
  }

  const uint8_t* next_;
  const uint8_t* end_;
  uint64_t mask_;
};

std::optional<std::string_view> FileHeader::option(std::string_view name) const {
  std::optional<std::string_view> value;
  for (size_t start = options.find(':'); start < options.size();) {
    const size_t end = options.find(',', ++start);
    const std::string_view word = std::string_view(options).substr(start, end - start);
    if (word.substr(0, word.find('=')) == name) {
      value = word.substr(std::min(word.size(), name.size() + 1));
    }
    start = end;
  }
  return value;
}

FileHeader read_header(Input& input) {
  const Bytes start = input.peek(kMaxHeaderBytes);
  Decoder in(start);
  const auto number = [&]<class T>(T) { return load_little_endian<T>(in.take(sizeof(T)).data()); };
  FileHeader header;
  try {
    in.take(kMagic.size());
    const uint8_t major_version = in.take(2)[0];
    header.version = number(uint8_t());
    if (header.version < kOldestVersion || header.version > kNewestVersion) {
      throw Error(fmt::format(
          "{}: a file of Mono's log profiler with data version {}; heap-buddy reads {} to {}, "
          "which Mono 4.8 to 6.12 write. Use the mprof-report of the Mono that wrote it",
          input.path(), header.version, kOldestVersion, kNewestVersion));
    }
    header.pointer_bytes = number(uint8_t());
    if (header.pointer_bytes != 4 && header.pointer_bytes != 8) {
      throw Error(input.path() + ": corrupt header: pointers have neither 4 nor 8 bytes");
    }
    header.start_unix_ms = number(uint64_t());
    if (major_version >= 3) header.start_ns = number(uint64_t());
    in.take(8);  // the timer's overhead, and flags
    header.pid = number(uint32_t());
    in.take(2);  // the port for commands
    for (std::string* text : {&header.options, &header.processor, &header.system}) {
      const std::string_view whole = text_of(in.take(number(uint32_t())));
      *text = whole.substr(0, whole.find('\0'));
    }
  } catch (const FormatError&) {
    throw Error(input.path() + ": a file of Mono's log profiler that ends inside its header");
  }
  input.skip(start.size() - in.remaining());
  return header;
}

EventReader::EventReader(const FileHeader& header, EventSink& sink)
    : version_(header.version),
      pointer_mask_(header.pointer_bytes == 4 ? UINT32_MAX : UINT64_MAX),
      sink_(sink) {}

bool EventReader::read_buffer(Input& input) {
  Cursor head(input.peek(kBufferHeaderBytes));
  if (head.remaining() < kBufferHeaderBytes) return false;
  if (head.fixed<uint32_t>() != kBufferMagic) throw FormatError("no buffer of events starts here");
  const size_t size = kBufferHeaderBytes + head.fixed<uint32_t>();
  if (size > kMaxRecordBytes) throw FormatError("a buffer's length is over the limit");

  Cursor in(input.peek(size), pointer_mask_);
  if (in.remaining() < size) return false;
  in.take(8);
  in.time_ns = in.fixed<uint64_t>();
  in.pointer_base = in.fixed<uint64_t>();
  in.object_base = in.fixed<uint64_t>();
  sink_.on_buffer(in.fixed<uint64_t>() & pointer_mask_, in.time_ns);
  in.latest_method = in.fixed<uint64_t>();
  while (!in.at_end()) (in.peek() & 0xf) == kAllocation ? read_allocations(in) : read_event(in);
  input.skip(size);
  return true;
}

void EventReader::read_event(Cursor& in) {
  constexpr unsigned kWithBacktrace = 8;
  const uint8_t first = in.byte();
  const unsigned kind = first >> 4;
  in.time_ns += in.number();
  switch (first & 0xf) {
    case kGc: return read_gc(in, kind);
    case kMetadata: return read_metadata(in, kind);
    case kMethod: return read_method(in, kind);
    case kHeap: return read_heap(in, kind);
    case kSample: return read_sample(in, kind);
    case kException:
      in.skip(kind != 1 ? "n" : version_ > 13 ? kClauseFields : "bnm");
      if (kind >= kWithBacktrace) in.skip_backtrace();
      return;
    case kMonitor:
      in.skip(version_ > 13 ? "bn" : "n");
      if (kind >= kWithBacktrace) in.skip_backtrace();
      return;
    case kRuntime: {
      const uint8_t named_trampoline = version_ > 13 ? 5 : 6;
      return in.skip(in.byte() == named_trampoline ? "nns" : "nn");
    }
    case kCoverage: {
      constexpr std::array kFields = {"sssnnn", "sssssnnn", "nnnnn", "ssnnn"};
      if (kind >= kFields.size()) refuse_event();
      return in.skip(kFields[kind]);
    }
    case kMeta:
      if (kind != 0) return in.skip("s");
      return sink_.on_sync_point(SyncPoint{in.byte()}, in.time_ns);
    default: refuse_event();
  }
}

// Most of a file is runs of these, with a few clauses of exception handlers among them. The loop
// has its own copy of the cursor, which can stay in registers.
[[gnu::flatten]] void EventReader::read_allocations(Cursor& shared) {
  constexpr uint8_t kClause = 1 << 4 | kException;
  std::array<Allocation, 64> allocations;
  size_t count = 0;
  Cursor in = shared;
  while (count < allocations.size() && !in.at_end()) {
    if ((in.peek() & 0xf) == kAllocation) {
      const bool has_backtrace = in.byte() != kAllocation;
      allocations[count++] = {in.time_ns += in.number(), in.pointer(), in.object(), in.size(),
                              has_backtrace ? read_backtrace(in) : kNoStack};
    } else if (in.peek() == kClause && version_ > kOldestVersion) {
      in.byte();
      in.time_ns += in.number();
      in.skip(kClauseFields);
    } else {
      break;
    }
  }
  shared = in;
  sink_.on_allocations({allocations.data(), count});
}

StackId EventReader::read_backtrace(Cursor& in) {
  const uint64_t count = in.number();
  if (count == 0) return kEmptyStack;
  require_room("frames in a backtrace", count, kMaxStackDepth);
  const uint64_t first = in.method();
  const uint8_t* const start = in.place();
  const uint64_t hash = mix(in.hash_numbers(count - 1, count), first) | 1;
  const KnownBacktrace* known = backtraces_.find(hash);
  if (known == nullptr || known->first_method != first) [[unlikely]] {
    known = &add_backtrace(hash, first, {start, in.place()});
  }
  in.latest_method = known->last_method;
  return known->stack;
}

[[gnu::noinline]] const EventReader::KnownBacktrace& EventReader::add_backtrace(uint64_t hash,
                                                                                uint64_t first,
                                                                                Bytes others) {
  if (backtraces_.size() >= kMaxKnownBacktraces) backtraces_ = {};
  Cursor rest(others, pointer_mask_);
  rest.latest_method = first;
  for (methods_ = {first}; !rest.at_end();) methods_.push_back(rest.method());
  return backtraces_[hash] = {first, rest.latest_method, sink_.stack_of(methods_)};
}

void EventReader::read_gc(Cursor& in, unsigned kind) {
  switch (kind) {
    case 1: {
      const GcEvent event{in.byte()};
      return sink_.on_gc_event(event, in.byte() != 0, in.time_ns);
    }
    case 2: return sink_.on_resize(in.number(), in.time_ns);
    case 3:
      for (uint64_t count = in.number() / 2; count > 0; --count) {
        const uint64_t from = in.object();
        sink_.on_move(from, in.object());
      }
      return;
    // A handle is made or freed, without and with a backtrace.
    case 4: return in.skip("nnn");
    case 5: return in.skip("nn");
    case 6:
    case 7: in.skip(kind == 6 ? "nnn" : "nn"); return in.skip_backtrace();
    // Finalizers start and end, all of them or one object's.
    case 8:
    case 9: return;
    case 10:
    case 11: return in.skip("n");
    default: refuse_event();
  }
}

void EventReader::read_metadata(Cursor& in, unsigned kind) {
  enum Subject : uint8_t { kClass = 1, kImage, kAssembly, kDomain, kThread, kContext, kVtable };
  enum Action : uint8_t { kName = 0, kLoad = 2, kUnload = 4 };
  const uint8_t subject = in.byte();
  const uint64_t pointer = in.pointer();
  switch (subject) {
    case kClass: {
      const uint64_t image = in.pointer();
      const std::string_view name = in.text();
      if (kind == kLoad) sink_.on_class(pointer, image, name);
      return;
    }
    case kImage:
      if (kind != kLoad) return in.skip("s");
      sink_.on_image(pointer, in.text());
      return in.skip(version_ >= 16 ? "s" : "");
    case kAssembly: {
      if (version_ == 13) return in.skip("s");
      const uint64_t image = in.pointer();
      return sink_.on_assembly(image, in.text());
    }
    case kDomain:
      if (kind == kName) sink_.on_domain_name(in.text());
      if (kind == kUnload) sink_.on_domain_unload(pointer, in.time_ns);
      return;
    case kThread:
      if (kind == kName) return sink_.on_thread_name(pointer, in.text());
      return sink_.on_thread(pointer, kind == kLoad);
    case kContext: return in.skip("n");
    case kVtable: {
      const uint64_t domain = in.pointer();
      return sink_.on_vtable(pointer, domain, in.pointer());
    }
    default: refuse_event();
  }
}

void EventReader::read_method(Cursor& in, unsigned kind) {
  const uint64_t method = in.method();
  switch (kind) {
    case 1:
    case 3: return sink_.on_leave(method);
    case 2: return sink_.on_enter(method);
    case 4: in.skip("nn"); return sink_.on_method(method, in.text());
    default: refuse_event();
  }
}

void EventReader::read_heap(Cursor& in, unsigned kind) {
  switch (kind) {
    case 0: return;
    case 1: return sink_.on_heapshot_end(in.time_ns);
    case 2: {
      const uint64_t address = in.object();
      const uint64_t vtable = in.pointer();
      // Without a size, it lists more references of the object before.
      if (const uint64_t bytes = in.size(); bytes != 0) {
        sink_.on_heap_object(address, vtable, bytes);
      }
      if (version_ >= 16) in.byte();
      uint64_t offset = 0;
      for (uint64_t count = in.number(); count > 0; --count) {
        offset = static_cast<uint32_t>(offset + in.number());
        sink_.on_reference(offset, in.object());
      }
      return;
    }
    case 3: return read_roots(in);
    case 4: {
      const uint64_t start = in.pointer();
      return sink_.on_root_region(start,
                                  RootRegion{in.number(), RootSource{in.byte()}, in.pointer(),
                                             std::string(in.text()), in.time_ns},
                                  in.time_ns);
    }
    case 5: return sink_.on_root_region(in.pointer(), std::nullopt, in.time_ns);
    default: refuse_event();
  }
}

void EventReader::read_roots(Cursor& in) {
  uint64_t count = in.number();
  if (version_ >= kVtableVersion) {
    for (; count > 0; --count) sink_.on_root({in.pointer(), in.object()});
    return;
  }
  for (in.skip("n"); count > 0; --count) {
    const uint64_t object = in.object();
    const uint8_t type = version_ == 13 ? in.byte() : in.number();
    in.skip("n");
    // Version 13 has 0 for a stack and 1 for the finalizer queue. Version 14 has a bit for each.
    const bool is_stack = type == (version_ == 13 ? 0 : 1);
    const bool is_queue = type == (version_ == 13 ? 1 : 2);
    const RootSource source = is_stack   ? RootSource::kStack
                              : is_queue ? RootSource::kFinalizerQueue
                                         : RootSource::kOther;
    sink_.on_root({static_cast<uint64_t>(source), object});
  }
}

void EventReader::read_sample(Cursor& in, unsigned kind) {
  switch (kind) {
    case 0:
      in.skip(version_ == 13 ? "bn" : "n");
      in.hash_numbers(in.number(), 0);
      return in.skip_backtrace();
    // A native symbol, and a native library.
    case 1: return in.skip("nns");
    case 2: return in.skip("nnns");
    case 3: return read_counters(in);
    case 4: return read_counter_changes(in);
    default: refuse_event();
  }
}

void EventReader::read_counters(Cursor& in) {
  constexpr uint64_t kPerformanceSection = 1 << 15;
  for (uint64_t count = in.number(); count > 0; --count) {
    const bool is_the_programs = in.number() == kPerformanceSection;
    if (is_the_programs) in.skip("s");
    const std::string_view name = in.text();
    in.skip(version_ < 15 ? "bbb" : "nnn");
    const uint64_t index = in.number();
    if (!is_the_programs) sink_.on_counter(name, index);
  }
}

void EventReader::read_counter_changes(Cursor& in) {
  enum Type : uint8_t { kUnsigned = 1, kUnsignedLong = 4, kDouble, kString };
  while (const uint64_t index = in.number()) {
    switch (in.number()) {
      case kDouble: in.take(sizeof(double)); break;
      case kString: in.skip(in.byte() != 0 ? "s" : ""); break;
      case kUnsigned:
      case kUnsignedLong: sink_.on_counter_change(index, in.number()); break;
      default: sink_.on_counter_change(index, in.difference());
    }
  }
}

}  // namespace heapbuddy::mlpd
