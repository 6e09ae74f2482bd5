#include "profiler/native/interposer.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <optional>

#include "profiler/native/descriptor_hooks.h"

extern "C" {
[[gnu::used]] void* heap_buddy_original_dlsym = nullptr;
[[gnu::used]] void* heap_buddy_dlsym_with_handle(void* handle, const char* name) {
  return heapbuddy::Interposer::on_dlsym(handle, name);
}
void heap_buddy_dlsym();
}

// What RTLD_DEFAULT (0) and RTLD_NEXT (-1) find depends on the return address, so those go on by a
// jump.
#if defined(__x86_64__)
asm(R"(.pushsection .text
       .globl heap_buddy_dlsym
       .hidden heap_buddy_dlsym
       heap_buddy_dlsym:
       endbr64
       lea 1(%rdi), %rax
       cmp $1, %rax
       ja heap_buddy_dlsym_with_handle
       jmp *heap_buddy_original_dlsym(%rip)
       .popsection)");
#elif defined(__aarch64__)
// `hint 34` is `bti c`, the counterpart of endbr64.
asm(R"(.pushsection .text
       .balign 4
       .globl heap_buddy_dlsym
       .hidden heap_buddy_dlsym
       heap_buddy_dlsym:
       hint 34
       add x16, x0, 1
       cmp x16, 1
       b.ls 1f
       b heap_buddy_dlsym_with_handle
       1: adrp x16, heap_buddy_original_dlsym
       ldr x16, [x16, :lo12:heap_buddy_original_dlsym]
       br x16
       .popsection)");
#else
// No import is hooked on other processors.
void heap_buddy_dlsym() {}
#endif

namespace heapbuddy {
namespace {

bool is_in(AddressRange code, const void* function) {
  return code.contains(reinterpret_cast<uintptr_t>(function));
}

bool is_precompiled_assembly(const LoadedObject& object) {
  return object.path().ends_with(".dll.so") || object.path().ends_with(".exe.so");
}

}  // namespace

AddressRange code_around(const void* function) {
  const std::optional<LoadedObject> object = object_containing(function);
  return object ? object->code() : AddressRange{};
}

Interposer::Interposer(ResourceRecorder& recorder) : recorder_(recorder) {
  installed_ = this;
  heap_buddy_original_dlsym = global_function("dlsym");
  allocator_code_ = code_around(global_function("malloc"));
  for_each_object([this](const LoadedObject& object, LoadCounts /*counts*/) {
    if (object.path().ends_with("/" LIBPTHREAD_SO)) libpthread_code_ = object.code();
    return true;
  });
  hooks_ = prepare_hooks(recorder, allocator_code_);
  for (const Hook& hook : prepare_descriptor_hooks(recorder)) hooks_.push_back(hook);
  const bool is_libcs = allocator_code_.start == recorder.runtime().libc_code.start;
  std::erase_if(hooks_, [&](const Hook& hook) {
    return hook.original == nullptr || (hook.group == Hook::Group::kExtension &&
                                        (is_libcs || !is_in(allocator_code_, hook.original)));
  });
  if (const auto module = object_containing(reinterpret_cast<void*>(code_around))) hook(*module);
}

void Interposer::hook_new_objects() {
  constexpr int kMaxAttempts = 4;
  for (int attempt = 0; attempt < kMaxAttempts && !try_hooking_new_objects(); ++attempt) {
  }
}

// Fails if another thread loads or unloads meanwhile. No reference to a library is taken, as that
// would change when its destructors run.
bool Interposer::try_hooking_new_objects() {
  LoadCounts settled;
  bool is_done = false;
  std::vector<LoadedObject> objects;
  for_each_object([&](const LoadedObject& object, LoadCounts counts) {
    settled = counts;
    is_done = counts == hooked_counts_;
    if (!is_done) objects.push_back(object);
    return !is_done;
  });
  if (is_done) return true;
  wait_for_loader();

  bool has_unloaded = false;
  std::vector<AddressRange> images;
  for_each_object([&](const LoadedObject& object, LoadCounts counts) {
    if (counts != settled) return false;
    // After an unload, another object may be at the same address.
    has_unloaded |= std::exchange(hooked_counts_, counts).unloads != counts.unloads;
    if (!std::exchange(is_done, true)) {
      objects_.swap(objects);
      if (has_unloaded) hooked_bases_.clear();
    }
    if (is_precompiled_assembly(object)) images.push_back(object.code());
    if (hooked_bases_.insert(object.base()).second) hook(object);
    return true;
  });
  if (is_done) recorder_.unwinder->set_precompiled_images(images);
  if (has_unloaded) recorder_.unwinder->forget_rules();
  return is_done;
}

void Interposer::hook(const LoadedObject& object) {
  const ResourceRecorder::Runtime& runtime = recorder_.runtime();
  const uintptr_t start = object.code().start;
  const bool is_library = start != runtime.profiler_code.start &&
                          start != runtime.libc_code.start && start != allocator_code_.start;
  const bool keeps_allocator = has_own_allocator(object);
  if (keeps_allocator && is_library) has_failed_ = true;
  bool imports_free = false;
  object.for_each_import([&](const LoadedObject::Import& import) {
    void* replacement = nullptr;
    if (import.name == "dlsym" && is_library &&
        leads_to(heap_buddy_original_dlsym, import, object)) {
      replacement = reinterpret_cast<void*>(heap_buddy_dlsym);
    }
    for (const Hook& hook : hooks_) {
      if (import.name != hook.name || !is_wanted(hook, object) ||
          (keeps_allocator && hook.is_of_allocator())) {
        continue;
      }
      if (leads_to(hook.original, import, object)) replacement = hook.replacement;
    }
    imports_free |= import.name == "free" && replacement != nullptr;
    if (replacement != nullptr && *import.slot != replacement &&
        !object.set_import(import.slot, replacement)) {
      has_failed_ = true;
    }
  });
  // A constructor may have stored these two. Blocks freed through such a copy would look leaked.
  for (const Hook& hook : hooks_) {
    const std::string_view name = hook.name;
    if (imports_free && is_library && (name == "free" || name == "realloc")) {
      object.replace_copies(hook.original, hook.replacement);
    }
  }
}

// Whether a call through the import is certain to reach `function`, which the global scope gives
// for its name. An unbound import may find another if its object looks elsewhere first, or if it
// asks for a version that is not libc's.
bool Interposer::leads_to(const void* function, const LoadedObject::Import& import,
                          const LoadedObject& object) const {
  if (!import.is_unbound) return *import.slot == function;
  const bool is_usual = import.version.empty() || import.version.starts_with("GLIBC") ||
                        import.version.starts_with("CXXABI");
  return (is_usual && lookup_order_.is_global_first(object)) ||
         std::ranges::all_of(objects_, [&](const LoadedObject& other) {
           const void* const defined = other.exported(import.name);
           return defined == nullptr || defined == function;
         });
}

// As when it was loaded with RTLD_DEEPBIND. A pointer to the executable's stub for a function leads
// to the hook through the executable's import.
bool Interposer::has_own_allocator(const LoadedObject& object) const {
  bool may_be_elsewhere = false;
  object.for_each_import([&](const LoadedObject::Import& import) {
    const auto hook = std::ranges::find(hooks_, import.name, &Hook::name);
    if (may_be_elsewhere || hook == hooks_.end() || !hook->is_of_allocator() ||
        *import.slot == hook->replacement || leads_to(hook->original, import, object)) {
      return;
    }
    may_be_elsewhere =
        import.is_unbound || objects_.empty() || !is_in(objects_.front().code(), *import.slot);
  });
  return may_be_elsewhere;
}

bool Interposer::is_in_c_library(const void* function) const {
  return is_in(recorder_.runtime().libc_code, function) || is_in(libpthread_code_, function);
}

// libc calls malloc for strdup and the like. Another allocator calls it only to serve a request
// that has been recorded.
bool Interposer::is_wanted(const Hook& hook, const LoadedObject& object) const {
  const uintptr_t start = object.code().start;
  const bool is_other_allocator =
      start == allocator_code_.start && start != recorder_.runtime().libc_code.start;
  // A thread's stack is counted with the thread.
  if (hook.group == Hook::Group::kMapping) return start != libpthread_code_.start;
  return start != recorder_.runtime().profiler_code.start && !is_other_allocator;
}

void* Interposer::on_dlsym(void* handle, const char* name) {
  Interposer& self = *installed_;
  try {
    if (self.recorder_.is_recording() && !self.recorder_.runtime().is_inside_pause()) {
      self.hook_new_objects();
    }
  } catch (const std::bad_alloc&) {
    self.has_failed_ = true;
  }
  void* const found = dlsym(handle, name);
  const auto hook = std::ranges::find_if(self.hooks_, [&](const Hook& one) {
    return std::strcmp(one.name, name) == 0 &&
           (one.original == found ||
            (self.is_in_c_library(one.original) && self.is_in_c_library(found)));
  });
  return hook != self.hooks_.end() ? hook->replacement : found;
}

}  // namespace heapbuddy
