#pragma once

#include <mono/metadata/profiler.h>

#include <memory>

#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/output/outbox.h"
#include "profiler/runtime/metadata.h"
#include "profiler/support/health.h"

namespace heapbuddy {

struct StackTakerParts {
  Health& health;
  Outbox& outbox;
  Catalog& catalog;
  Metadata& metadata;
  RuleBook& rules;
  ThreadStates& threads;
};

// The one that suits this processor, this Mono and unwind=, subscribed to the events that it needs.
// There is one in a process.
std::unique_ptr<StackTaker> start_stack_taker(Unwinding unwinding, const StackTakerParts& parts);

}  // namespace heapbuddy
