#include "profiler/trace/trace_child.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <new>
#include <optional>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/base/quantities.h"
#include "profiler/support/clock.h"
#include "profiler/support/semaphore.h"
#include "profiler/trace/memory_headroom.h"

namespace heapbuddy {
namespace {

constexpr int kExitCrashed = 1;
constexpr int kExitKilled = 2;
constexpr int kExitOutOfMemory = 3;

// close_range(), which older C libraries lack. The number is the same on every processor.
constexpr long kCloseRange = 436;
constexpr unsigned kCloseRangeUnshare = 2;

// Each page that the program writes to while the child lives is copied. One processor can cause
// this much of that, and the child needs some time to be noticed and to go.
constexpr uint64_t kCopiedBytesPerMs = 2 << 20;
constexpr int kMaxCopyingProcessors = 4;
constexpr uint64_t kReserveMs = 30;
constexpr uint64_t kMinReserveBytes = 16 << 20;
constexpr uint64_t kMaxCheckPeriodMs = 20;

// These are set only in the child.
uint64_t start_peak_bytes = 0;
bool has_shared_descriptors = false;

uint64_t peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) << 10;
}

// Mono's handlers would report a crash of the program, and the default would dump a core.
void exit_at_faults() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int signal, siginfo_t* details, void* /*context*/) {
    _exit(details->si_code > 0 && signal != SIGSYS ? kExitCrashed : kExitKilled);
  };
  sigset_t faults;
  sigemptyset(&faults);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, SIGABRT}) {
    sigaction(signal, &action, nullptr);
    sigaddset(&faults, signal);
  }
  sigprocmask(SIG_UNBLOCK, &faults, nullptr);
}

// Should memory run out after all, the kernel takes the child and not the program.
void offer_to_oom_killer(pid_t child) {
  std::array<char, 40> path{};
  std::snprintf(path.data(), path.size(), "/proc/%d/oom_score_adj", child);
  const File score(open(path.data(), O_WRONLY | O_CLOEXEC));
  if (score) write_all(score.descriptor(), bytes_of("1000"));
}

TraceFault fault_of(int status) {
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : kExitKilled;
  return code == kExitCrashed       ? TraceFault::kCrashed
         : code == kExitOutOfMemory ? TraceFault::kShortOfMemory
                                    : TraceFault::kKilled;
}

}  // namespace

const char* describe(TraceFault fault) {
  switch (fault) {
    case TraceFault::kShortOfMemory: return "too little memory was left to trace the heap";
    case TraceFault::kNoChild: return "no process could be made to trace the heap";
    case TraceFault::kKilled: return "the process that traced the heap was killed";
    case TraceFault::kHung: return "the process that traced the heap hung";
    case TraceFault::kCrashed: return "the process that traced the heap crashed";
    case TraceFault::kCancelled:
    case TraceFault::kNone: break;
  }
  return "the trace of the heap was cancelled";
}

// The result's bytes follow it.
struct TraceChild::Shared {
  Semaphore done{Semaphore::Scope::kProcesses};
  std::atomic<bool> is_whole{false};
  uint64_t result_bytes = 0;
};

TraceChild::~TraceChild() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, __WALL));
  }
  if (shared_ != nullptr) munmap(shared_, sizeof(Shared) + needs_.max_result_bytes);
}

bool TraceChild::is_in_child() { return start_peak_bytes != 0; }

bool TraceChild::shares_descriptors() { return has_shared_descriptors; }

uint64_t TraceChild::own_growth_bytes() {
  return start_peak_bytes != 0 ? peak_bytes() - start_peak_bytes : 0;
}

// The page tables are copied at once, at a 512th of the memory.
uint64_t TraceChild::reserve_for(uint64_t milliseconds) const {
  return kMinReserveBytes + private_bytes_ / 256 +
         std::min(private_bytes_, milliseconds * copied_bytes_per_ms_);
}

TraceFault TraceChild::make_copy(const Needs& needs) {
  needs_ = needs;
  cpu_set_t processors{};
  sched_getaffinity(0, sizeof(processors), &processors);
  const int copying = CPU_COUNT(&processors) != 0 ? CPU_COUNT(&processors) : kMaxCopyingProcessors;
  copied_bytes_per_ms_ = kCopiedBytesPerMs * std::min(copying, kMaxCopyingProcessors);
  const CopySize size = size_of_copy();
  private_bytes_ = size.private_bytes;
  const std::optional<uint64_t> headroom = memory_headroom();
  if (!headroom) return TraceFault::kNoChild;
  if (!size.can_be_committed || *headroom < needs.tracing_bytes + reserve_for(kReserveMs * 3 / 2)) {
    return TraceFault::kShortOfMemory;
  }

  void* const memory =
      mmap(nullptr, sizeof(Shared) + needs.max_result_bytes, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return TraceFault::kShortOfMemory;
  shared_ = new (memory) Shared;
  deadline_ns_ = monotonic_ns() + needs.max_duration_us * 1000;

  sigset_t all;
  sigfillset(&all);
  sigset_t own_mask;
  // The child keeps this mask, so that it runs none of the program's handlers.
  pthread_sigmask(SIG_SETMASK, &all, &own_mask);
  const pid_t parent = getpid();
  // While the table of descriptors is shared, what the program closes is really closed.
  pid_ = static_cast<pid_t>(syscall(SYS_clone, CLONE_FILES, nullptr, nullptr, nullptr, nullptr));
  if (pid_ == 0) {
    detach_from_program(parent);
  } else {
    pthread_sigmask(SIG_SETMASK, &own_mask, nullptr);
  }
  if (pid_ > 0) offer_to_oom_killer(pid_);
  return pid_ >= 0 ? TraceFault::kNone : TraceFault::kNoChild;
}

void TraceChild::detach_from_program(pid_t parent) const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(kExitKilled);
  exit_at_faults();
  // A shared table would keep the sockets of a killed program open until the child has gone too.
  has_shared_descriptors =
      syscall(kCloseRange, needs_.descriptor + 1, ~0U, kCloseRangeUnshare) != 0;
  if (!has_shared_descriptors && needs_.descriptor > 0) {
    syscall(kCloseRange, 0, needs_.descriptor - 1, 0);
  }
  prctl(PR_SET_NAME, "heap-buddy trace");
  start_peak_bytes = std::max<uint64_t>(peak_bytes(), 1);
}

void TraceChild::hand_back(const ByteBuffer& result, bool is_whole) {
  if (!is_whole || result.failed() || result.size() > needs_.max_result_bytes) {
    _exit(kExitOutOfMemory);
  }
  std::ranges::copy(result, reinterpret_cast<uint8_t*>(shared_ + 1));
  shared_->result_bytes = result.size();
  shared_->is_whole = true;
  shared_->done.post();
  _exit(0);
}

TraceFault TraceChild::wait(const std::atomic<bool>& is_cancelled, ByteBuffer& result) {
  const TraceFault fault = watch(is_cancelled);
  if (!shared_->is_whole) return fault;
  result.append({reinterpret_cast<const uint8_t*>(shared_ + 1), shared_->result_bytes});
  return result.failed() ? TraceFault::kShortOfMemory : TraceFault::kNone;
}

TraceFault TraceChild::watch(const std::atomic<bool>& is_cancelled) {
  for (uint64_t period_ms = 1; !shared_->done.wait_for(std::chrono::milliseconds(period_ms));) {
    int status = 0;
    const pid_t changed = waitpid(pid_, &status, __WALL | WNOHANG | WUNTRACED);
    if (changed > 0 && WIFSTOPPED(status)) return TraceFault::kHung;
    if (changed != 0) {
      pid_ = -1;
      return fault_of(status);
    }
    if (is_cancelled) return TraceFault::kCancelled;
    if (monotonic_ns() > deadline_ns_) return TraceFault::kHung;
    const uint64_t spare = excess(memory_headroom().value_or(0), reserve_for(kReserveMs));
    if (spare == 0) return TraceFault::kShortOfMemory;
    period_ms = std::clamp<uint64_t>(spare / copied_bytes_per_ms_ / 2, 1, kMaxCheckPeriodMs);
  }
  return TraceFault::kNone;
}

}  // namespace heapbuddy
