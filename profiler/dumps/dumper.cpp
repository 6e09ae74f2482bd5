#include "profiler/dumps/dumper.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/profiler.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <memory>

#include "libheapbuddy/base/quantities.h"
#include "profiler/dumps/dump_file.h"
#include "profiler/dumps/heap_capture.h"
#include "profiler/runtime/collector.h"
#include "profiler/runtime/private_api.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

constexpr auto kGrowthCheckPeriod = 100ms;
constexpr auto kPatienceForUnloads = 5s;

Dumper* dumper = nullptr;

// Not a failure of the dump's, so the log does not hear of it.
struct TooLate : Error {
  TooLate() : Error("the program is exiting, or recording has stopped") {}
};

const char* find_obstacle(const Collector& collector, const std::string& log_path) {
  if (const char* obstacle = collector.dump_obstacle()) return obstacle;
  struct stat status {};
  // /dev/stdout may lead to a regular file, but its folder is no place for dumps.
  const bool is_regular = stat(log_path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                          !log_path.starts_with("/dev/std") && !log_path.starts_with("/dev/fd/");
  return is_regular ? nullptr : "heap dumps go beside the log, which is not a regular file";
}

// Undoes a GcSafeRegion for its own lifetime.
class GcUnsafeRegion {
 public:
  GcUnsafeRegion() = default;
  GcUnsafeRegion(const GcUnsafeRegion&) = delete;
  GcUnsafeRegion& operator=(const GcUnsafeRegion&) = delete;
  ~GcUnsafeRegion() { mono_threads_exit_gc_unsafe_region(cookie_, &marker_); }

 private:
  void* marker_ = nullptr;
  void* cookie_ = mono_threads_enter_gc_unsafe_region(&marker_);
};

}  // namespace

Dumper::Dumper(Session& session, std::optional<Process> replaced_run)
    : session_(session),
      replaced_run_(std::move(replaced_run)),
      log_path_(absolute_path(session.writer.path())),
      obstacle_(find_obstacle(*session.collector, log_path_)),
      on_control_thread_([&session](auto& work) { return session.control.with_runtime(work); }),
      dump_above_bytes_(session.settings.dump_above_bytes),
      check_above_bytes_(dump_above_bytes_) {
  dumper = this;
  const Settings& settings = session.settings;
  if (obstacle_ == nullptr) {
    subscribe();
    add_triggers();
  } else if (settings.dump_every != 0s || settings.dump_above_bytes != 0 ||
             (settings.dump_at_exit && !settings.quiet)) {
    say(std::string(obstacle_) + "; recording without them");
  }
  listen_for_snapshots();
}

void Dumper::subscribe() {
  // SGen announces these pseudo-addresses from inside its first pause, where the registry's lock
  // and malloc are out of bounds. So they are entered here, and what comes in a pause is ignored.
  roots_.on_registered(1, 1, MONO_ROOT_SOURCE_FINALIZER_QUEUE, nullptr, nullptr);
  roots_.on_registered(2, 1, MONO_ROOT_SOURCE_FINALIZER_QUEUE, nullptr, nullptr);
  roots_.on_registered(3, 1, MONO_ROOT_SOURCE_EPHEMERON, nullptr, nullptr);

  // A forked child has stopped recording, and may have copied a lock that was held.
  static constexpr auto if_recording = [](const auto& work) {
    if (dumper->session_.health.is_recording() && !Collector::is_inside_pause()) {
      dumper->session_.health.guard(work);
    }
  };
  static constexpr auto is_forked = [] {
    return static_cast<uint64_t>(getpid()) != dumper->session_.process.pid;
  };
  MonoProfilerHandle handle = mono_profiler_create(nullptr);
  mono_profiler_set_gc_root_register_callback(handle, [](MonoProfiler*, const mono_byte* start,
                                                         uintptr_t bytes, MonoGCRootSource source,
                                                         const void* key, const char* name) {
    if_recording([&] {
      dumper->roots_.on_registered(reinterpret_cast<uintptr_t>(start), bytes, source, key, name);
    });
  });
  mono_profiler_set_gc_root_unregister_callback(handle, [](MonoProfiler*, const mono_byte* start) {
    if_recording([&] { dumper->roots_.on_unregistered(reinterpret_cast<uintptr_t>(start)); });
  });
  mono_profiler_set_thread_name_callback(
      handle, [](MonoProfiler*, uintptr_t thread, const char* name) {
        if_recording([&] { dumper->roots_.on_thread_named(thread, name); });
      });
  mono_profiler_set_domain_unloading_callback(handle, [](MonoProfiler*, MonoDomain* domain) {
    // The root domain goes last, when dumps are over and threads can no longer change state.
    if (is_forked() || domain == mono_get_root_domain()) return;
    const GcSafeRegion may_block;
    dumper->unloads_.begin_unload();
  });
  mono_profiler_set_domain_unloaded_callback(handle, [](MonoProfiler*, MonoDomain* domain) {
    if (is_forked() || domain == mono_get_root_domain()) return;
    if_recording([&] { dumper->roots_.on_domain_unloaded(domain); });
    dumper->unloads_.end_unload();
  });
  if (!session_.settings.dump_at_exit) return;
  // When Main returns, Mono aborts the background threads before it announces its shutdown, and
  // what they held would show as waiting for a finalizer. So the first of those aborts takes the
  // dump, while the others wait for it, each with its stack still whole.
  mono_profiler_set_exception_throw_callback(handle, [](MonoProfiler*, MonoObject*) {
    if (mono_runtime_is_shutting_down()) if_recording([] { dumper->take_exit_dump(); });
  });
}

void Dumper::add_triggers() {
  const Settings& settings = session_.settings;
  if (settings.dump_every != 0s) {
    session_.control.add(
        {[this] { try_take("dump-every", on_control_thread_); }, settings.dump_every});
  }
  if (settings.dump_above_bytes != 0) {
    session_.control.add({[this] { check_growth(); }, kGrowthCheckPeriod});
  }
  session_.shutdown_tasks.emplace_back([this] { take_exit_dump(); });
}

void Dumper::listen_for_snapshots() {
  try {
    listener_.emplace(session_.process);
  } catch (const Error& error) {
    return say(error.what());
  }
  const auto serve = [this] {
    listener_->serve([this] {
      if (obstacle_ != nullptr) throw Error(obstacle_);
      return take("snapshot", on_control_thread_);
    });
  };
  session_.control.add({serve, {}, listener_->descriptor()});
}

// After a minor collection the figure includes old garbage, so a major one has the last word.
void Dumper::check_growth() {
  if (session_.pauses.live_bytes() < check_above_bytes_) return;
  if (!on_control_thread_([] { Collector::force_major_collection("dump-above"); })) return;
  const uint64_t live_bytes = session_.pauses.live_bytes();
  if (live_bytes >= dump_above_bytes_) {
    try_take("dump-above", on_control_thread_);
    dump_above_bytes_ = live_bytes + live_bytes / 2;
  }
  // A heap that hovers just below the mark must not be collected at every check.
  check_above_bytes_ = std::max(dump_above_bytes_, live_bytes + live_bytes / 8);
}

// Also waits for a dump that another thread is finishing.
void Dumper::take_exit_dump() {
  const GcSafeRegion may_block;
  std::call_once(exit_dump_, [this] {
    if (session_.settings.dump_at_exit) {
      try_take(kExitDumpReason, [](const std::function<void()>& work) {
        const GcUnsafeRegion uses_mono;
        work();
        return true;
      });
    }
    const std::lock_guard locked(one_at_a_time_);
    has_shut_down_ = true;
  });
}

void Dumper::try_take(const char* trigger, const WithRuntime& with_runtime) {
  try {
    take(trigger, with_runtime);
  } catch (const Error&) {
  }
}

std::string Dumper::take(const char* trigger, const WithRuntime& with_runtime) {
  const std::lock_guard locked(one_at_a_time_);
  const std::unique_ptr<SpareDescriptor, void (*)(SpareDescriptor*)> taken_back(
      &spare_, [](SpareDescriptor* spare) { spare->acquire(); });
  std::string cause;
  try {
    if (has_shut_down_ || !session_.health.is_recording()) throw TooLate();
    spare_.release_if_needed();
    std::string path = write_dump(trigger, with_runtime);
    latest_failure_.clear();
    return path;
  } catch (const TooLate&) {
    throw;
  } catch (const std::bad_alloc&) {
    cause = "out of memory";
  } catch (const std::exception& error) {
    cause = error.what();
  }
  // A full disk would otherwise be reported at every period.
  if (cause != std::exchange(latest_failure_, cause)) {
    session_.outbox.warn("a heap dump failed: " + cause);
  }
  throw Error(cause);
}

std::string Dumper::write_dump(const char* trigger, const WithRuntime& with_runtime) {
  const uint64_t start_us = session_.clock.now_us();
  const uint64_t content_bytes = session_.settings.dump_content_bytes;
  DumpStart start{trigger, content_bytes != 0, std::endian::native == std::endian::big,
                  sizeof(void*)};
  if (content_bytes != 0 && content_bytes != UINT64_MAX) start.most_content_bytes = content_bytes;
  DumpFile file(log_path_, next_number_);
  DumpWriter writer(file.descriptor(), session_.process, file.number(), start,
                    disk_reserve_for_dump(file.descriptor()));
  HeapCapture capture(writer, roots_, session_.clock, content_bytes);
  if (!writer.failed()) {
    const std::unique_ptr<UnloadGate, void (*)(UnloadGate*)> reopened(
        &unloads_, [](UnloadGate* gate) { gate->open(); });
    if (!unloads_.close(kPatienceForUnloads)) throw Error("an AppDomain is still being unloaded");
    if (!with_runtime([&] { capture.collect(trigger); })) throw TooLate();
  }
  capture.write_descriptions();
  ByteBuffer definitions;
  session_.catalog.copy_definitions_to(definitions);
  if (definitions.failed()) throw std::bad_alloc();
  writer.add_records(definitions.view());
  if (const int error = writer.finish(capture.collection(), capture.time_us()); error != 0) {
    const char* const advice = error == ENOSPC ? " and leave room for the program" : "";
    throw SystemError("cannot write " + file.path() + advice, error);
  }
  file.publish(replaced_run_);
  next_number_ = file.number() + 1;

  const uint64_t duration_us = session_.clock.now_us() - start_us;
  session_.outbox.post(Dump{file.number(), capture.collection(), capture.time_us(),
                            writer.written_bytes(), duration_us, trigger});
  if (!session_.settings.quiet) {
    say("dumped " + count_of(writer.objects(), "object") + " to " + session_.writer.path() +
        file.path().substr(log_path_.size()) + " (" + format_bytes(writer.written_bytes()) +
        " in " + format_milliseconds(static_cast<double>(duration_us) / 1e3) + ")");
  }
  return file.path();
}

}  // namespace heapbuddy
