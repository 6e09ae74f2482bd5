#pragma once

#include <atomic>

#include "libheapbuddy/format/sampling.h"
#include "profiler/control/control_thread.h"
#include "profiler/mono/classes/site_namer.h"
#include "profiler/mono/metadata.h"
#include "profiler/native/interposer.h"
#include "profiler/native/resource_monitor.h"
#include "profiler/native/resource_recorder.h"
#include "profiler/output/log_queue.h"
#include "profiler/support/resident_memory.h"

namespace heapbuddy {

// Creates what native=on needs before the module's other parts, so that their memory is counted as
// the profiler's. Throws an Error.
class EarlyResourceParts {
 public:
  explicit EarlyResourceParts(Sampling sampling);

  // Neither is ever destroyed, as the hooks stay in place.
  ResourceRecorder& recorder;
  Interposer& interposer;
};

// All of native=on, and Mono's side of it: the events for handles, finalizers and loaded code.
// There is one in a process.
class ResourceHooks {
 public:
  struct Parts {
    const Process& process;
    const RunClock& clock;
    Health& health;
    LogQueue& log_queue;
    const ResidentMemory& resident;
    ContextTable& contexts;
    Metadata& metadata;
    ControlThread& control;
  };

  ResourceHooks(const EarlyResourceParts& early, const Parts& parts);

  // Call it after the other subscriptions: Mono tells the latest subscriber first, and the last
  // reading must come before the dump at exit.
  void start();

  // Logs the latest changes, before the log ends.
  void finish();
  void on_fork_in_child() { recorder_.set_recording(false); }

 private:
  void follow_handles(MonoProfilerHandle handle);
  void follow_finalizers(MonoProfilerHandle handle);
  void follow_code(MonoProfilerHandle handle);
  void follow_lifetime(MonoProfilerHandle handle);
  void name_sites_here(MonoDomain* unloading);
  void on_program_done();

  template <class Work>
  static void if_recording(const Work& work);

  static inline ResourceHooks* running_ = nullptr;

  const Parts parts_;
  ResourceRecorder& recorder_;
  Interposer& interposer_;
  ResourceMonitor monitor_;
  SiteNamer namer_;
  std::atomic<bool> is_program_done_{false};
};

}  // namespace heapbuddy
