#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "profiler/mono/metadata.h"
#include "profiler/native/native_names.h"
#include "profiler/native/resource_monitor.h"
#include "profiler/native/resource_recorder.h"
#include "profiler/native/site_table.h"

namespace heapbuddy {

// Gives names to the return addresses of new resource sites. Inside malloc Mono cannot be asked, so
// this happens a moment later, on the control thread, and before code goes away.
class SiteNamer {
 public:
  // Runs work on a thread that Mono knows, and says whether it could.
  using WithMono = std::function<bool(const std::function<void()>&)>;

  SiteNamer(ResourceRecorder& recorder, ResourceMonitor& monitor, ContextTable& contexts,
            Metadata& metadata)
      : recorder_(recorder),
        monitor_(monitor),
        contexts_(contexts),
        metadata_(metadata),
        native_names_(contexts, recorder.runtime()) {}

  // The calling thread must be free to block, except within `with_mono`. `unloading` is a domain
  // whose code is about to be freed.
  void name_new_sites(const WithMono& with_mono, MonoDomain* unloading = nullptr);

  // Its address may be that of one that was unloaded.
  void on_domain_loaded(MonoDomain* domain);

 private:
  void add_managed_frames(const UnnamedSite& site, std::vector<FrameId>& frames);
  bool is_unloaded(void* domain);

  ResourceRecorder& recorder_;
  ResourceMonitor& monitor_;
  ContextTable& contexts_;
  Metadata& metadata_;

  std::timed_mutex lock_;  // an unload waits for it, so no domain goes while its code is named
  NativeNames native_names_;
  std::unordered_map<uintptr_t, std::optional<FrameId>> managed_frames_;
  uint32_t code_version_ = 0;

  std::mutex domains_lock_;
  std::set<void*> unloaded_domains_;
};

}  // namespace heapbuddy
