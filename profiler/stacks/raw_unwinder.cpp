#include "profiler/stacks/raw_unwinder.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <span>

namespace heapbuddy {
namespace {

// Mono aligns every method to this.
#ifdef __x86_64__
constexpr uintptr_t kUnitBytes = 16;
#else
constexpr uintptr_t kUnitBytes = 8;
#endif
constexpr uintptr_t kMaxMethodBytes = 256 << 10;
constexpr std::chrono::milliseconds kLockTimeout{50};
constexpr unsigned kOriginShift = 56;
constexpr size_t kShortOwnFrames = 4;
constexpr size_t kShortFrames = 28;

uintptr_t unit_of(uintptr_t address) { return address - address % kUnitBytes; }

bool is_mapped(uintptr_t start, uintptr_t end) {
  start -= start % getpagesize();
  return madvise(reinterpret_cast<void*>(start), end - start, MADV_WILLNEED) == 0;
}

ManagedCode code_between(uintptr_t start, uintptr_t end) {
  return {Bytes(reinterpret_cast<const uint8_t*>(start), end - start), 0};
}

}  // namespace

void RawUnwinder::add_method(AddressRange code, CodeOrigin origin) {
  const std::lock_guard locked(lock_);
  bool has_old_rules = false;
  bool replaces_lasting_code = false;
  const uintptr_t first = unit_of(code.start);
  for (uintptr_t unit = first; unit < code.end; unit += kUnitBytes) {
    has_old_rules |= ruled_units_.contains(unit);
    replaces_lasting_code |= lasting_units_.contains(unit);
    if (unit != first && method_starts_.contains(unit)) methods_.set(unit, 0);
  }
  method_starts_.insert(first);
  if (method_starts_.failed()) throw std::bad_alloc();
  methods_.set(first, code.end | static_cast<uint64_t>(origin) << kOriginShift);
  const auto images = std::span(images_).first(image_count_);
  if (!(has_old_rules || replaces_lasting_code) ||
      std::ranges::any_of(images, [&](AddressRange image) { return image.contains(code.start); })) {
    return;
  }
  clear_rules(replaces_lasting_code);
}

void RawUnwinder::set_precompiled_images(std::span<const AddressRange> images) {
  const std::lock_guard locked(lock_);
  image_count_ = std::min(images.size(), images_.size());
  std::copy_n(images.begin(), image_count_, images_.begin());
}

void RawUnwinder::forget_rules() {
  const std::lock_guard locked(lock_);
  clear_rules(true);
}

void RawUnwinder::clear_rules(bool is_lasting_code_gone) {
  runtime_rules_.clear();
  rules_.clear();
  ruled_units_ = {};
  ++version_;
  if (!is_lasting_code_gone) return;
  lasting_units_ = {};
  ++lasting_version_;
}

RawStack RawUnwinder::take(HookFrame start, AddressRange stack, bool is_short) {
  const size_t max_managed = is_short ? kShortFrames : RawStack::kMaxFrames;
  size_t max_own_frames = is_short ? kShortOwnFrames : SIZE_MAX;
  RawStack taken;
  bool is_past_native = false;
  taken.is_whole = walk(start, stack, [&](uintptr_t address, FrameRule rule) {
    if (rule.kind == CodeKind::kManaged) {
      is_past_native = true;
      taken.origins[taken.count] = static_cast<CodeOrigin>(rule.frame);
      taken.addresses[taken.count++] = address;
      if (taken.origins[taken.count - 1] == CodeOrigin::kProgram) --max_own_frames;
    } else if (!is_past_native && rule.kind != CodeKind::kTrampoline) {
      // The outermost native frame tells which library was called, so it takes the last place.
      taken.count = taken.native_count = std::min<uint8_t>(taken.count + 1, RawStack::kMaxNative);
      taken.addresses[taken.count - 1] = address;
    }
    return taken.count < RawStack::kMaxFrames && max_own_frames != 0 &&
           size_t{taken.count} - taken.native_count < max_managed;
  });
  return taken;
}

FrameRule RawUnwinder::learn(uintptr_t return_address) {
  constexpr uintptr_t kLowestCode = 0x10000;
  if (return_address < kLowestCode || return_address >> 56 != 0) {
    return FrameRule::bare(CodeKind::kUnusable);
  }
  // Before glibc 2.35, finding unwind tables takes the loader's lock. A thread may come here or to
  // add_method() with that lock held, so ours is taken afterwards.
  const FrameRule native = read_rule_(return_address, std::nullopt);
  const std::unique_lock locked(lock_, kLockTimeout);
  if (!locked) return FrameRule::bare(CodeKind::kUnusable);
  const FrameRule rule = read(return_address, native);
  ruled_units_.insert(unit_of(return_address - 1));
  if (rule.kind == CodeKind::kManaged &&
      static_cast<CodeOrigin>(rule.frame) != CodeOrigin::kGenerated) {
    lasting_units_.insert(unit_of(return_address - 1));
  }
  if (ruled_units_.failed() || lasting_units_.failed()) throw std::bad_alloc();
  rules_with(return_address).set(return_address, rule.word());
  return rule;
}

// Code is read only where the stack of a running thread returns to it. After a wrong guess the
// address may be a stale one, whose code Mono has freed, so a method's pages are first checked.
FrameRule RawUnwinder::read(uintptr_t return_address, FrameRule native) {
  const auto managed = [&](uintptr_t start, CodeOrigin origin) {
    FrameRule rule = read_rule_(return_address, code_between(start, return_address));
    if (rule.kind != CodeKind::kManaged) rule = FrameRule::bare(CodeKind::kManaged);
    rule.frame = static_cast<uint8_t>(origin);
    return rule;
  };
  const auto images = std::span(images_).first(image_count_);
  const auto image =
      std::ranges::find_if(images, [&](AddressRange one) { return one.contains(return_address); });
  if (image == images.end() && native.kind != CodeKind::kUnknown) return native;
  const uintptr_t last = unit_of(return_address - 1);
  const uintptr_t lowest =
      image != images.end() ? image->start : last - std::min(last, kMaxMethodBytes);
  for (uintptr_t unit = last; unit > lowest; unit -= kUnitBytes) {
    const uint64_t method = method_starts_.contains(unit) ? methods_.find(unit) : 0;
    const uintptr_t end = method % (uint64_t{1} << kOriginShift);
    if (end >= return_address && is_mapped(unit, return_address)) {
      return managed(unit, static_cast<CodeOrigin>(method >> kOriginShift));
    }
    if (end != 0) break;
  }
  const bool is_in_image = image != images.end() && is_mapped(image->start, return_address);
  for (uintptr_t unit = last; is_in_image && unit >= lowest && last - unit < kMaxMethodBytes;
       unit -= kUnitBytes) {
    if (const FrameRule rule = managed(unit, CodeOrigin::kFramework); rule.words_to_top != 0) {
      return rule;
    }
  }
  return FrameRule::of(CodeKind::kTrampoline, kFramePointerLayout);
}

}  // namespace heapbuddy
