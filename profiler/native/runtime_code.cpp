#include "profiler/native/runtime_code.h"

#include <array>
#include <cstring>
#include <optional>
#include <set>
#include <string_view>

#include "libheapbuddy/process/mono_functions.h"
#include "profiler/native/loaded_objects.h"
#include "profiler/support/own_process.h"

// A linker keeps the members of Mono's archive together, so Mono's code is the stretch around its
// exported functions. The first and last members may export nothing, and the host may be stripped,
// so the functions just outside that stretch are recognised by Mono calling them directly.
namespace heapbuddy {
namespace {

constexpr uintptr_t kMaxOutlierDistance = 256 << 10;

bool is_mono_alone(const LoadedObject& object) {
  return object.path().empty() ? runs_in_mono_itself() : object.soname().starts_with("libmono");
}

bool is_surely_monos(std::string_view name) {
#define HEAP_BUDDY_NAME(function) "mono_" #function,
  static constexpr auto kNames =
      std::to_array<std::string_view>({HEAP_BUDDY_REQUIRED_FUNCTIONS(HEAP_BUDDY_NAME)});
#undef HEAP_BUDDY_NAME
  return std::ranges::count(kNames, name) != 0;
}

bool may_be_monos(std::string_view name) {
  return std::ranges::any_of(std::array{"mono_", "monoeg_", "mini_", "GC_"},
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

// The starts of the first and the last of Mono's exported functions. A host may have functions with
// similar names, so those count only if no other export lies between them and Mono's.
std::optional<AddressRange> span_of_exports(const LoadedObject& object) {
  AddressRange sure = {UINTPTR_MAX, 0};
  object.for_each_export([&](const LoadedObject::Export& one) {
    if (!may_be_monos(one.name) || !is_surely_monos(one.name)) return;
    sure = {std::min(sure.start, one.start), std::max(sure.end, one.start)};
  });
  if (sure.end == 0) return std::nullopt;
  AddressRange room = object.code();
  object.for_each_export([&](const LoadedObject::Export& one) {
    if (may_be_monos(one.name)) return;
    if (one.start < sure.start) room.start = std::max(room.start, one.start + 1);
    if (one.start > sure.end) room.end = std::min(room.end, one.start);
  });
  AddressRange span = sure;
  object.for_each_export([&](const LoadedObject::Export& one) {
    if (!may_be_monos(one.name) || !room.contains(one.start)) return;
    span = {std::min(span.start, one.start), std::max(span.end, one.start)};
  });
  return span;
}

// Visits the targets of direct calls and jumps. On x86-64 it also reads operands as instructions,
// but those hardly ever lead to the start of a function.
template <class Visit>
void for_each_target([[maybe_unused]] AddressRange code, [[maybe_unused]] const Visit& visit) {
  [[maybe_unused]] const auto word_at = [](uintptr_t address) {
    int32_t word = 0;
    std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof(word));
    return word;
  };
#if defined(__x86_64__)
  constexpr uintptr_t kInstructionBytes = 5;
  for (uintptr_t at = code.start; at + kInstructionBytes <= code.end; ++at) {
    const uint8_t opcode = *reinterpret_cast<const uint8_t*>(at);
    if (opcode == 0xe8 || opcode == 0xe9) visit(at + kInstructionBytes + word_at(at + 1));
  }
#elif defined(__aarch64__)
  for (uintptr_t at = code.start; at + sizeof(int32_t) <= code.end; at += sizeof(int32_t)) {
    // b and bl end with a signed count of instructions, in 26 bits.
    if ((word_at(at) >> 26 & 0x1f) == 5) visit(at + (word_at(at) << 6 >> 4));
  }
#endif
}

}  // namespace

RuntimeCode::RuntimeCode(const void* function) {
  // Mono's object stays loaded for as long as the module runs.
  const std::optional<LoadedObject> object = object_containing(function);
  if (!object) return;
  core_ = object->code();
  if (is_mono_alone(*object)) return;
  const std::optional<AddressRange> exports = span_of_exports(*object);
  if (!exports) return;

  const std::vector<uintptr_t> starts = object->function_starts();
  const auto end_of = [&](uintptr_t start) {
    const auto next = std::ranges::upper_bound(starts, start);
    return std::min(object->code().end, next != starts.end() ? *next : UINTPTR_MAX);
  };
  core_ = {exports->start, end_of(exports->end)};
  const AddressRange reach = {
      std::max(object->code().start, core_.start - std::min(core_.start, kMaxOutlierDistance)),
      std::min(object->code().end, core_.end + kMaxOutlierDistance)};
  std::set<uintptr_t> found;
  for (std::vector<AddressRange> callers = {core_}; !callers.empty();) {
    const AddressRange caller = callers.back();
    callers.pop_back();
    for_each_target(caller, [&](uintptr_t target) {
      if (reach.contains(target) && !core_.contains(target) &&
          std::ranges::binary_search(starts, target) && found.insert(target).second) {
        callers.push_back({target, end_of(target)});
      }
    });
  }
  for (const uintptr_t start : found) outliers_.push_back({start, end_of(start)});
}

}  // namespace heapbuddy
