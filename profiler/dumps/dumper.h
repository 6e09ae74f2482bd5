#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "profiler/dumps/root_registry.h"
#include "profiler/dumps/snapshot_listener.h"
#include "profiler/dumps/unload_gate.h"
#include "profiler/session.h"

namespace heapbuddy {

// Decides when to dump the heap, and sees each dump through. Like the Session, there is one, and
// it is never destroyed.
class Dumper {
 public:
  // Before the session starts. `replaced_run` is the finished run whose log the session replaced.
  Dumper(Session& session, std::optional<Process> replaced_run);

 private:
  // Runs its argument on a thread that Mono knows, or returns false.
  using WithRuntime = std::function<bool(const std::function<void()>&)>;

  void subscribe();
  void add_triggers();
  void listen_for_snapshots();
  void check_growth();
  void take_exit_dump();

  // Each returns the dump's path, or throws an Error. `trigger` is a literal.
  std::string take(const char* trigger, const WithRuntime& with_runtime);
  std::string write_dump(const char* trigger, const WithRuntime& with_runtime);

  // For triggers that have nobody to answer: take() has reported any failure.
  void try_take(const char* trigger, const WithRuntime& with_runtime);

  Session& session_;
  const std::optional<Process> replaced_run_;
  const std::string log_path_;
  const char* const obstacle_;  // why there can be no dumps at all, or null
  const WithRuntime on_control_thread_;
  RootRegistry roots_;
  UnloadGate unloads_;
  std::optional<SnapshotListener> listener_;

  // The control thread's.
  uint64_t dump_above_bytes_;
  uint64_t check_above_bytes_;

  std::once_flag exit_dump_;
  std::mutex one_at_a_time_;
  uint64_t next_number_ = 1;
  SpareDescriptor spare_;
  bool has_shut_down_ = false;
  std::string latest_failure_;
};

}  // namespace heapbuddy
