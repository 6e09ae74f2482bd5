#pragma once

#include <memory>

#include "libheapbuddy/format/settings.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/mono/metadata.h"
#include "profiler/output/log_queue.h"
#include "profiler/stacks/raw_unwinder.h"
#include "profiler/support/health.h"

namespace heapbuddy {

struct StackTakerParts {
  Health& health;
  LogQueue& log_queue;
  ContextTable& contexts;
  Metadata& metadata;
  UnwindRules& rules;
  ThreadStates& threads;
};

// The one that suits this processor, this Mono and unwind=, subscribed to the events that it needs.
// There is one in a process.
std::unique_ptr<StackTaker> start_stack_taker(Unwinding unwinding, const StackTakerParts& parts);

// For UnwindRules: reads a rule from this processor's code.
UnwindRules::RuleReader frame_rule_reader(Metadata& metadata);

RawUnwinder::RuleReader raw_rule_reader();

}  // namespace heapbuddy
