#include "profiler/mono/sgen/interpreter_stacks.h"

#include <array>

#include "profiler/accounting/tracked_object.h"
#include "profiler/mono/heap/still_heap.h"
#include "profiler/support/memory_probe.h"

namespace heapbuddy {
namespace {

// Mono's records of a thread are smaller than this. Where their fields lie depends on the build.
constexpr uint64_t kMaxRecordBytes = 4096;
constexpr uint64_t kMaxBlockBytes = 1 << 30;
constexpr size_t kMaxBlocks = 1 << 20;

// The variables follow this, as far as `used_end`.
struct Block {
  uint64_t used_end;
  uint64_t end;
  uint64_t next;
};

struct BlockList {
  uint64_t first;
  uint64_t last;
  uint64_t current;
  uint32_t is_ready;
};

// The interpreter's state for one thread.
struct Context {
  std::array<uint64_t, 5> exception_state;
  BlockList frames;
  BlockList variables;
};

// Any word may be no pointer, so all reads go through the kernel.
class Reader {
 public:
  template <class T>
  std::optional<T> read(uint64_t address) const {
    const bool may_be_pointer =
        address >> 16 != 0 && address >> 48 == 0 && address % kWordBytes == 0;
    return may_be_pointer ? memory_.read<T>(address) : std::nullopt;
  }

  bool can_read() const { return static_cast<bool>(memory_); }
  uint64_t word_at(uint64_t address) const { return read<uint64_t>(address).value_or(0); }

  std::optional<Block> block_at(uint64_t address) const {
    const auto block = read<Block>(address);
    const bool is_valid = block && block->used_end >= address + sizeof(Block) &&
                          block->used_end <= block->end && block->end - address <= kMaxBlockBytes;
    return is_valid ? block : std::nullopt;
  }

  std::optional<BlockList> variables_of(uint64_t context_address) const {
    const auto context = read<Context>(context_address);
    const auto is_valid = [&](const BlockList& list) {
      return list.is_ready == 1 && block_at(list.first) && block_at(list.current);
    };
    if (!context || !is_valid(context->frames) || !is_valid(context->variables)) return {};
    return context->variables;
  }

  // The JIT's record starts with the end of the thread's stack.
  std::optional<InterpreterStacks::Route> find_route(const RegisteredRange& stack) const {
    for (uint64_t first = 0; first < kMaxRecordBytes; first += kWordBytes) {
      const uint64_t record = word_at(address_of(stack.thread_info) + first);
      if (record - stack.start <= stack.bytes || word_at(record) - stack.start > stack.bytes) {
        continue;
      }
      for (uint64_t second = 0; second < kMaxRecordBytes; second += kWordBytes) {
        if (variables_of(word_at(record + second))) return InterpreterStacks::Route(first, second);
      }
    }
    return std::nullopt;
  }

 private:
  MemoryProbe memory_;
};

}  // namespace

// A search may run on into the record of another thread, so the smallest offsets are the true ones.
void InterpreterStacks::find(const RootRegistry::Locked& ranges) {
  spans_.clear();
  if (mono.use_interpreter == nullptr || !*mono.use_interpreter) return;
  const Reader reader;
  if (reader.can_read() && !std::exchange(has_searched_, true)) {
    for (const auto& [start, stack] : ranges.all()) {
      const auto route = stack.thread_info != nullptr ? reader.find_route(stack) : std::nullopt;
      if (route && (!route_ || route < route_)) route_ = route;
    }
  }
  for (const auto& [start, stack] : ranges.all()) {
    if (stack.thread_info == nullptr || !route_) continue;
    const uint64_t record = reader.word_at(address_of(stack.thread_info) + route_->first);
    const auto list = reader.variables_of(reader.word_at(record + route_->second));
    uint64_t address = list ? list->first : 0;
    for (size_t left = kMaxBlocks; left > 0; --left) {
      const std::optional<Block> block = reader.block_at(address);
      if (!block) break;
      spans_.push_back({address + sizeof(Block), block->used_end, start});
      address = list && address != list->current ? block->next : 0;
    }
  }
}

}  // namespace heapbuddy
