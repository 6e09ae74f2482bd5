// The native half of the agent that `heap-buddy attach` loads into a running Mono. Agent.cs calls
// it once. From then on it answers on the control socket, as Mono's own mechanism cannot be used
// again.

#include <array>
#include <cstdio>
#include <exception>
#include <string>

#include "libheapbuddy/base/process_age.h"
#include "libheapbuddy/format/collector_traits.h"
#include "profiler/control/control_socket.h"
#include "profiler/control/control_thread.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/attached/attached_runtime.h"
#include "profiler/mono/process_description.h"
#include "profiler/output/log_file.h"

namespace heapbuddy {
namespace {

class Agent {
 public:
  void start() {
    runtime_.start(control_);
    control_.add({[this] { serve(); }, {}, socket_.descriptor()});
    control_.start();
  }

 private:
  [[noreturn]] static void refuse() {
    throw Error("it is not being recorded; 'heap-buddy attach' dumps its heap");
  }

  void serve() {
    socket_.serve({[]() -> std::string { refuse(); }, [](std::string_view) { refuse(); },
                   [this](const File& file, uint64_t max_content_bytes) {
                     try {
                       dump_into(file, max_content_bytes);
                     } catch (const std::bad_alloc&) {
                       throw Error("out of memory");
                     }
                   }});
  }

  void dump_into(const File& file, uint64_t max_content_bytes) {
    DumpWriter writer(file.descriptor(), process_, ++dumps_,
                      DumpStart::here(kAttachTrigger, max_content_bytes),
                      disk_reserve_for_dump(file.descriptor()));
    // A file that is unusable from the start is no reason to pause the program.
    const int error =
        writer.failed() ? writer.finish(0, 0) : runtime_.write_heap(writer, max_content_bytes);
    if (error != 0) {
      throw SystemError(error == ENOSPC ? "cannot write the dump and leave room for the program"
                                        : "cannot write the dump",
                        error);
    }
  }

  const RunClock clock_{age_of_process("/proc/self")};
  AttachedRuntime runtime_{clock_};
  const Process process_ = describe_process({}, clock_, kSgenName);
  Health health_;
  ControlThread control_{health_, runtime_};
  ControlSocket socket_{process_};
  uint64_t dumps_ = 0;
};

// The agent is never destroyed: Mono keeps its callbacks.
void start_agent() {
  static Agent* agent = nullptr;
  if (agent != nullptr) return;
  if (const char* missing = load_mono_api()) throw Error(std::string("its Mono lacks ") + missing);
  agent = new Agent;
  agent->start();
}

}  // namespace
}  // namespace heapbuddy

// Returns null, or why the agent has not started.
extern "C" [[gnu::visibility("default")]] const char* heap_buddy_attach() noexcept {
  static std::array<char, 512> cause{};
  try {
    heapbuddy::start_agent();
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(cause.data(), cause.size(), "%s", error.what());
    return cause.data();
  }
}
