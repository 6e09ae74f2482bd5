#include "profiler/mono/hooks/resource_hooks.h"

#include <dlfcn.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libheapbuddy/base/framework.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/mono/heap/collector.h"
#include "profiler/mono/hooks/stack_takers.h"
#include "profiler/native/own_blocks.h"
#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::milliseconds kNamingPeriod{100};

// Handles are small numbers, and the other keys lie inside a structure of Mono's. All are odd, and
// so no block's address.
uint64_t key_of_handle(uint32_t handle) { return uint64_t{handle} << 2 | 3; }
uint64_t key_of(const void* structure) { return reinterpret_cast<uintptr_t>(structure) | 1; }

// Inlined, so that the stack starts at the callback's caller.
[[gnu::always_inline]] inline void add_from_callback(ResourceRecorder& recorder, uint64_t key,
                                                     Resource resource,
                                                     TypeId target_type = kNoType,
                                                     uint64_t bytes = 0) {
  recorder.add(key, resource, target_type, bytes, HookFrame::current());
  asm volatile("");  // rules out a tail call
}

// A wrapper has no token, and only its name tells its kind.
std::optional<Resource> resource_of(MonoMethod* method) {
  if (mono.method_get_token(method) != 0) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> owned(mono.method_full_name(method, false),
                                                     mono.free);
  const std::string_view name = owned ? owned.get() : "";
  if (name.starts_with("(wrapper dynamic-method)")) return Resource::kDynamicMethod;
  if (name.starts_with("(wrapper native-to-managed)")) return Resource::kCallback;
  return std::nullopt;
}

// Mono announces a P/Invoke wrapper's code under the name of the wrapped method too.
CodeOrigin origin_of(MonoJitInfo* code) {
  MonoMethod* const method = mono.jit_info_get_method(code);
  if (mono.method_get_token(method) == 0) return CodeOrigin::kGenerated;
  const char* const assembly =
      mono.image_get_name(mono.class_get_image(mono.method_get_class(method)));
  return assembly != nullptr && is_framework_assembly(assembly) ? CodeOrigin::kFramework
                                                                : CodeOrigin::kProgram;
}

ResourceRecorder& create_recorder(bool is_frugal) {
  return *new ResourceRecorder(
      raw_rule_reader(),
      {RuntimeCode(reinterpret_cast<void*>(mono.gc_collect)),
       code_around(dlsym(RTLD_DEFAULT, "gnu_get_libc_version")),
       code_around(reinterpret_cast<void*>(create_recorder)),
       []() -> void* { return mono.domain_get(); }, Collector::is_inside_pause},
      is_frugal);
}

}  // namespace

EarlyResourceParts::EarlyResourceParts(Sampling sampling)
    : recorder(create_recorder(sampling.is_by_time())), interposer(*new Interposer(recorder)) {
  OwnBlocks::report_large_to(recorder.mappings);
  recorder.create_tables();
}

ResourceHooks::ResourceHooks(const EarlyResourceParts& early, const Parts& parts)
    : parts_(parts),
      recorder_(early.recorder),
      interposer_(early.interposer),
      monitor_(
          {parts.clock, parts.health, parts.log_queue, parts.resident, recorder_, interposer_}),
      namer_(recorder_, monitor_, parts.contexts, parts.metadata) {}

template <class Work>
void ResourceHooks::if_recording(const Work& work) {
  if (running_->recorder_.is_recording() && !is_forked_from(running_->parts_.process.pid)) {
    running_->parts_.health.if_recording(work);
  }
}

void ResourceHooks::start() {
  running_ = this;
  if (has_feature(Feature::kFinalizers)) {
    parts_.metadata.report_finalizers([this](const FinalizableType& type) { monitor_.post(type); });
  }
  parts_.control.add({[this] {
                        namer_.name_new_sites(
                            [this](const auto& work) { return parts_.control.with_runtime(work); });
                      },
                      kNamingPeriod});
  MonoProfilerHandle handle = mono.profiler_create(nullptr);
  follow_handles(handle);
  follow_finalizers(handle);
  follow_code(handle);
  follow_lifetime(handle);
  // Reports must not take the sites without frames for Mono's own.
  for (SiteId site = 0; site <= static_cast<SiteId>(Resource::kLast); ++site) {
    monitor_.post(SiteStack{site, kOverflowStack, "an unknown library"});
  }
  ResourceRecorder::learn_stack_bounds();
  interposer_.hook_new_objects();
  recorder_.set_recording(true);
  monitor_.start();
}

void ResourceHooks::finish() {
  if (running_ != nullptr) {
    if_recording([&] {
      monitor_.read_now(is_program_done_ ? ResourceMonitor::Stage::kShutdown
                                         : ResourceMonitor::Stage::kExit);
    });
  }
}

// These two may come in a pause.
void ResourceHooks::follow_handles(MonoProfilerHandle handle) {
  mono.profiler_set_gc_handle_created_callback(
      handle, [](MonoProfiler*, uint32_t created, MonoGCHandleType kind, MonoObject* target) {
        const Resource resource = kind == MONO_GC_HANDLE_PINNED   ? Resource::kPinnedHandle
                                  : kind == MONO_GC_HANDLE_NORMAL ? Resource::kNormalHandle
                                                                  : Resource::kWeakHandle;
        const bool holds_target = target != nullptr && resource != Resource::kWeakHandle &&
                                  running_->recorder_.is_recording();
        const std::optional<TypeShape> type =
            holds_target ? running_->parts_.metadata.known_type_of(target) : std::nullopt;
        add_from_callback(running_->recorder_, key_of_handle(created), resource,
                          type ? TypeId{type->id} : kNoType, type ? type->size_of(target) : 0);
      });
  mono.profiler_set_gc_handle_deleted_callback(
      handle, [](MonoProfiler*, uint32_t deleted, MonoGCHandleType) {
        running_->recorder_.remove(key_of_handle(deleted));
      });
}

void ResourceHooks::follow_finalizers(MonoProfilerHandle handle) {
  static constexpr auto set_type = [](TypeId type) {
    ResourceRecorder::set_finalizer_type(type);
    running_->monitor_.set_finalizing(type);
  };
  mono.profiler_set_gc_finalizing_object_callback(handle, [](MonoProfiler*, MonoObject* object) {
    if (running_->recorder_.is_recording()) {
      running_->parts_.health.if_recording(
          [&] { set_type(running_->parts_.metadata.type_of(object).id); });
    }
  });
  mono.profiler_set_gc_finalized_object_callback(
      handle, [](MonoProfiler*, MonoObject*) { set_type(kNoType); });
}

void ResourceHooks::follow_code(MonoProfilerHandle handle) {
  mono.profiler_set_jit_done_callback(
      handle, [](MonoProfiler*, MonoMethod* method, MonoJitInfo* code) {
        if (!running_->recorder_.is_recording()) return;
        std::optional<Resource> resource;
        running_->parts_.health.if_recording([&] {
          const auto start = reinterpret_cast<uintptr_t>(mono.jit_info_get_code_start(code));
          running_->recorder_.unwinder->add_method(
              {start, start + mono.jit_info_get_code_size(code)}, origin_of(code));
          if (has_feature(Feature::kDynamicMethods)) resource = resource_of(method);
        });
        if (resource) {
          add_from_callback(running_->recorder_, key_of(method), *resource, kNoType,
                            mono.jit_info_get_code_size(code));
        }
      });
  mono.profiler_set_method_free_callback(handle, [](MonoProfiler*, MonoMethod* method) {
    running_->recorder_.remove(key_of(method));
    // Sites are named by address, so those that wait must be named before other code gets this
    // method's addresses. This also keeps the method whole while another thread is naming it.
    if (running_->is_program_done_ || mono.runtime_is_shutting_down()) return;
    if_recording([&] {
      if (resource_of(method) == Resource::kDynamicMethod) running_->name_sites_here(nullptr);
    });
  });
  mono.profiler_set_assembly_loaded_callback(handle, [](MonoProfiler*, MonoAssembly* assembly) {
    add_from_callback(running_->recorder_, key_of(assembly), Resource::kAssembly);
  });
  mono.profiler_set_assembly_unloading_callback(handle, [](MonoProfiler*, MonoAssembly* assembly) {
    running_->recorder_.remove(key_of(assembly));
  });
}

void ResourceHooks::follow_lifetime(MonoProfilerHandle handle) {
  // A host's thread may be older than the hooks.
  mono.profiler_set_thread_started_callback(
      handle, [](MonoProfiler*, uintptr_t) { ResourceRecorder::learn_stack_bounds(); });
  mono.profiler_set_domain_loaded_callback(handle, [](MonoProfiler*, MonoDomain* domain) {
    if_recording([&] { running_->namer_.on_domain_loaded(domain); });
    MonoDomain* const root = mono.get_root_domain();
    if (root != nullptr && domain != root && running_->recorder_.is_recording()) {
      add_from_callback(running_->recorder_, key_of(domain), Resource::kDomain);
    }
  });
  mono.profiler_set_domain_unloading_callback(handle, [](MonoProfiler*, MonoDomain* domain) {
    running_->recorder_.remove(key_of(domain));
    if (domain != mono.get_root_domain()) if_recording([&] { running_->name_sites_here(domain); });
  });
  // Mono aborts the background threads before it announces its shutdown.
  mono.profiler_set_exception_throw_callback(handle, [](MonoProfiler*, MonoObject*) {
    if (mono.runtime_is_shutting_down() && !running_->is_program_done_ &&
        !Collector::is_inside_pause()) {
      if_recording([] { running_->on_program_done(); });
    }
  });
  mono.profiler_set_runtime_shutdown_begin_callback(
      handle, [](MonoProfiler*) { if_recording([] { running_->on_program_done(); }); });
  mono.profiler_set_runtime_initialized_callback(handle, [](MonoProfiler*) {
    if_recording([] { running_->monitor_.read_now(ResourceMonitor::Stage::kStart); });
  });
}

void ResourceHooks::name_sites_here(MonoDomain* unloading) {
  const GcSafeRegion may_block;
  namer_.name_new_sites(
      [](const std::function<void()>& work) {
        const GcUnsafeRegion uses_mono;
        work();
        return true;
      },
      unloading);
}

// Every thread that comes here waits for the reading, so that none ends before it.
void ResourceHooks::on_program_done() {
  name_sites_here(nullptr);
  const GcSafeRegion may_block;
  monitor_.read_now(ResourceMonitor::Stage::kExit);
  is_program_done_ = true;
}

}  // namespace heapbuddy
