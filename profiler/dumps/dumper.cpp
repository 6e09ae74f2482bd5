#include "profiler/dumps/dumper.h"

#include <sys/stat.h>

#include <memory>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "profiler/dumps/dump_file.h"
#include "profiler/output/log_file.h"
#include "profiler/output/paths.h"

namespace heapbuddy {
namespace {

// A request that came after the end. It is no failure of a dump, so it gets no warning.
struct TooLate : Error {
  TooLate() : Error("the program is exiting, or recording has stopped") {}
};

const char* find_why_no_dumps(const HeapSource& heap, const std::string& log_path) {
  if (const char* cause = heap.why_no_dumps()) return cause;
  struct stat status {};
  // /dev/stdout may lead to a regular file, but its folder is no place for dumps.
  const bool is_regular = stat(log_path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                          !log_path.starts_with("/dev/std") && !log_path.starts_with("/dev/fd/");
  return is_regular ? nullptr : "heap dumps go beside the log, which is not a regular file";
}

}  // namespace

Dumper::Dumper(const Parts& parts, const std::string& log_path)
    : parts_(parts),
      log_name_(log_path),
      log_path_(absolute_path(log_path)),
      why_no_dumps_(find_why_no_dumps(parts.heap, log_path_)),
      retention_(parts.settings, parts.process, parts.clock, log_path_) {
  const Settings& settings = parts.settings;
  const bool are_wanted = settings.dump_every.count() != 0 || settings.dump_above_bytes != 0 ||
                          settings.dump_at_peak || (settings.dump_at_exit && !settings.quiet);
  // A run that wants censuses is told what this Mono lacks for those.
  const bool is_told = settings.holders && parts.heap.why_no_dumps() != nullptr;
  if (why_no_dumps_ != nullptr && are_wanted && !is_told) {
    print_message(std::string(why_no_dumps_) + "; recording without them");
  }
}

void Dumper::shut_down(const WithRuntime& with_runtime) {
  std::call_once(shutting_down_, [&] {
    if (parts_.settings.dump_at_exit) try_take(kExitDumpReason, with_runtime);
    const std::lock_guard locked(one_at_a_time_);
    has_shut_down_ = true;
  });
}

std::optional<Dumper::Outcome> Dumper::try_take(const char* trigger,
                                                const WithRuntime& with_runtime,
                                                uint64_t min_bytes) {
  try {
    return take(trigger, with_runtime, min_bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Dumper::Outcome Dumper::take(const char* trigger, const WithRuntime& with_runtime,
                             uint64_t min_bytes) {
  if (why_no_dumps_ != nullptr) throw Error(why_no_dumps_);
  const std::lock_guard locked(one_at_a_time_);
  const std::unique_ptr<SpareDescriptor, void (*)(SpareDescriptor*)> taken_back(
      &spare_, [](SpareDescriptor* spare) { spare->acquire(); });
  std::string cause;
  try {
    if (has_shut_down_ || !parts_.health.is_recording()) throw TooLate();
    spare_.release_if_needed();
    Outcome outcome = write_dump(trigger, with_runtime, min_bytes);
    latest_failure_.clear();
    return outcome;
  } catch (const TooLate&) {
    throw;
  } catch (const std::bad_alloc&) {
    cause = "out of memory";
  } catch (const std::exception& error) {
    cause = error.what();
  }
  // A repeated failure is reported once, or a full disk would be reported at every period.
  if (cause != std::exchange(latest_failure_, cause)) {
    parts_.log_queue.warn("a heap dump failed: " + cause);
  }
  throw Error(cause);
}

Dumper::Outcome Dumper::write_dump(const char* trigger, const WithRuntime& with_runtime,
                                   uint64_t min_bytes) {
  const uint64_t start_us = parts_.clock.now_us();
  const DumpStart start = DumpStart::here(trigger, parts_.settings.dump_content_bytes);
  DumpFile file(log_path_, next_number_);
  DumpWriter writer(file.descriptor(), parts_.process, file.number(), start,
                    disk_reserve_for_dump(file.descriptor()));
  const std::optional<DumpMoment> moment =
      writer.failed() ? DumpMoment{}
                      : parts_.heap.write_heap(writer, trigger, min_bytes, with_runtime);
  if (!moment) throw TooLate();
  if (moment->reachable_bytes < min_bytes && !writer.failed()) {
    return {"", moment->reachable_bytes, moment->live_bytes};
  }
  ByteBuffer definitions;
  parts_.contexts.copy_definitions_to(definitions);
  if (definitions.failed()) throw std::bad_alloc();
  writer.add_records(definitions.view());
  if (const int error = writer.finish(moment->collection, moment->time_us); error != 0) {
    const char* const advice = error == ENOSPC ? " and leave room for the program" : "";
    throw SystemError("cannot write " + file.path() + advice, error);
  }
  file.publish();
  next_number_ = file.number() + 1;
  const std::optional<uint64_t> removed =
      retention_.add(file.number(), file.path(), trigger == std::string_view(kPeakDumpReason));

  const uint64_t duration_us = parts_.clock.now_us() - start_us;
  parts_.log_queue.post(Dump{file.number(), moment->collection, moment->time_us,
                             writer.written_bytes(), duration_us, trigger, removed});
  if (!parts_.settings.quiet) {
    print_message("dumped " + count_of(writer.objects(), "object") + " to " + log_name_ +
                  file.path().substr(log_path_.size()) + " (" +
                  format_bytes(writer.written_bytes()) + " in " +
                  format_milliseconds(static_cast<double>(duration_us) / 1e3) + ")");
  }
  return {file.path(), moment->reachable_bytes, moment->live_bytes};
}

}  // namespace heapbuddy
