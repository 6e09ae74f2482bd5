// What C# code calls through P/Invoke. managed/Module.cs is the other side. A program may bring an
// older HeapBuddy.dll, so a function keeps its meaning, and a reply only gains fields at its end.

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <new>
#include <span>
#include <string_view>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/name_rewrites.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/mono/heap/holder_search.h"
#include "profiler/mono/hooks/finalizer_watch.h"
#include "profiler/session.h"
#include "profiler/symbols/context_names.h"

namespace heapbuddy {
namespace {

// A reply is its length in four bytes, then an error's text or an empty one, then what `write` put.
// It is null if there is no memory for it.
template <class Write>
uint8_t* reply(const Write& write) noexcept {
  ByteBuffer body;
  Encoder encoder(body);
  try {
    encoder.put(std::string_view());
    write(encoder);
  } catch (const std::exception& error) {
    body.clear();
    encoder.put(std::string_view(error.what()));
  }
  auto* const block = body.failed() ? nullptr : new (std::nothrow) uint8_t[4 + body.size()];
  if (block == nullptr) return nullptr;
  store_little_endian(block, static_cast<uint32_t>(body.size()));
  std::ranges::copy(body, block + 4);
  return block;
}

Session& recording() {
  Session* const session = Session::recording();
  if (session == nullptr) throw Error("recording has stopped");
  return *session;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void heap_buddy_mark(const char* name) noexcept {
  Session* const session = Session::recording();
  if (session == nullptr || name == nullptr) return;
  session->health.guard([&] {
    {
      const GcUnsafeRegion uses_mono;
      Collector::force_collection(kMarkReason);
    }
    const GcSafeRegion may_block;
    session->writer.mark(name);
  });
}

int heap_buddy_api_is_recording() noexcept { return Session::recording() != nullptr ? 1 : 0; }

void heap_buddy_api_free(const uint8_t* block) noexcept { delete[] block; }

uint8_t* heap_buddy_api_snapshot() noexcept {
  return reply([](Encoder& encoder) {
    Dumper& dumper = recording().dumper;
    const GcSafeRegion may_block;
    const auto with_runtime = [](const std::function<void()>& work) {
      const GcUnsafeRegion uses_mono;
      work();
      return true;
    };
    encoder.put(dumper.take("snapshot", with_runtime).path);
  });
}

void heap_buddy_api_mute(int change) noexcept { AllocationMeter::add_mute(change); }

void heap_buddy_api_begin_measuring() noexcept {
  Session* const session = Session::recording();
  if (session != nullptr) session->health.guard([&] { session->meter.begin(); });
}

uint8_t* heap_buddy_api_end_measuring() noexcept {
  return reply([](Encoder& encoder) {
    const AllocationMeter::Tally tally = AllocationMeter::end();
    recording();
    encoder.put(tally.size());
    for (const auto& [context, amount] : tally) {
      encoder.put(context);
      encoder.put(amount.objects);
      encoder.put(amount.bytes);
    }
  });
}

uint8_t* heap_buddy_api_describe(const ContextId* contexts, int count) noexcept {
  return reply([&](Encoder& encoder) {
    const ContextNames names(recording().contexts);
    for (const ContextId context : std::span(contexts, count)) {
      encoder.put(names.type_of(context));
      encoder.put(names.place_of(context));
    }
  });
}

int heap_buddy_api_is_finalizing() noexcept { return are_finalizers_busy() ? 1 : 0; }

uint8_t* heap_buddy_api_find_holders(const void* anchor) noexcept {
  return reply([&](Encoder& encoder) {
    recording();
    const GcUnsafeRegion uses_mono;
    const Holders holders = find_holders(address_of(anchor));
    encoder.put(holders.type);
    encoder.put(std::optional<uint64_t>(holders.context));
    encoder.put(holders.paths.size());
    for (const HolderPath& path : holders.paths) {
      encoder.put(path.text);
      for (const uint64_t number :
           std::initializer_list<uint64_t>{path.is_own_static, path.kind == RootKind::kStack,
                                           path.thread, path.type_handle, path.is_direct}) {
        encoder.put(number);
      }
    }
  });
}

uint8_t* heap_buddy_api_name_rewrites() noexcept {
  return reply([](Encoder& encoder) {
    encoder.put(kGeneratedTypeRewrites.size());
    for (const NameRewrite& rewrite : kGeneratedTypeRewrites) {
      encoder.put(std::string_view(rewrite.pattern));
      encoder.put(std::string_view(rewrite.replacement));
    }
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace heapbuddy
