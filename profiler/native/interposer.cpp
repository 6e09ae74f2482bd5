#include "profiler/native/interposer.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <optional>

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
  const std::optional<LoadedObject> module =
      object_containing(reinterpret_cast<void*>(code_around));
  allocator_code_ = code_around(dlsym(RTLD_DEFAULT, "malloc"));
  hooks_ = prepare_hooks(recorder, allocator_code_);
  // The C++ library's operator new calls malloc, and is recorded there. An allocator's does not.
  std::erase_if(hooks_, [&](const Hook& hook) {
    return hook.original == nullptr ||
           (hook.group == Hook::Group::kOperatorNew && !is_in(allocator_code_, hook.original));
  });
  dlerror();
  // An executable at a fixed address that takes a function's address gives it a stub of its own.
  // Hooking that stub's import would make the hook call itself.
  loaded_objects().front().for_each_import([&](const LoadedObject::Import& import) {
    const auto hook = std::ranges::find(hooks_, import.name, &Hook::name);
    if (hook == hooks_.end() || import.is_defined_here ||
        !is_in(loaded_objects().front().code(), hook->original)) {
      return;
    }
    obstacle_ =
        "the executable is not position-independent, and takes the address of an allocation "
        "function";
  });
  if (obstacle_ == nullptr && module) hook(*module);
}

void Interposer::hook_new_objects() {
  const std::pair counts = load_counts();
  std::set<uintptr_t> known;
  {
    const std::lock_guard locked(lock_);
    if (counts == hooked_counts_) return;
    // After an unload, another object may be at the same address.
    if (counts.second != hooked_counts_.second) {
      hooked_bases_.clear();
      recorder_.unwinder->forget_rules();
    }
    known = hooked_bases_;
  }
  for (const LoadedObject& object : loaded_objects()) {
    if (known.contains(object.base())) continue;
    if (is_precompiled_assembly(object)) recorder_.unwinder->add_precompiled_image(object.code());
    with_object_held(object, [&] {
      const std::lock_guard locked(lock_);
      hook(object);
      hooked_bases_.insert(object.base());
    });
  }
  const std::lock_guard locked(lock_);
  hooked_counts_ = counts;
}

void Interposer::hook(const LoadedObject& object) {
  const bool is_runtime = object.code().start == recorder_.runtime().code.start;
  object.for_each_import([&](const LoadedObject::Import& import) {
    void* replacement = nullptr;
    if (is_runtime && import.name == "dlsym") replacement = reinterpret_cast<void*>(on_dlsym);
    for (const Hook& hook : hooks_) {
      // An import that is bound to something else belongs to an allocator of the object's own.
      if (import.name == hook.name && is_wanted(hook, object) &&
          (import.is_unbound || *import.slot == hook.original)) {
        replacement = hook.replacement;
      }
    }
    if (replacement != nullptr && *import.slot != replacement &&
        !object.set_import(import.slot, replacement)) {
      has_failed_ = true;
    }
  });
}

// libc calls malloc for strdup and the like. Another allocator calls it only to serve a request
// that has been recorded.
bool Interposer::is_wanted(const Hook& hook, const LoadedObject& object) const {
  const uintptr_t start = object.code().start;
  const bool is_other_allocator =
      start == allocator_code_.start && start != recorder_.runtime().libc_code.start;
  return hook.group == Hook::Group::kMapping ||
         (start != recorder_.runtime().profiler_code.start && !is_other_allocator);
}

void* Interposer::on_dlsym(void* handle, const char* name) {
  Interposer& self = *installed_;
  try {
    if (self.recorder_.is_recording()) self.hook_new_objects();
  } catch (const std::bad_alloc&) {
    self.has_failed_ = true;
  }
  void* const found = dlsym(handle, name);
  const auto hook = std::ranges::find_if(self.hooks_, [&](const Hook& one) {
    return one.original == found && std::strcmp(one.name, name) == 0;
  });
  return hook != self.hooks_.end() ? hook->replacement : found;
}

}  // namespace heapbuddy
