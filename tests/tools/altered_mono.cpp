// Preloaded into a program that links Mono as a library, this makes it a Mono that the module's
// self-checks must notice. ALTERED says which of its answers differs.

#include <dlfcn.h>
#include <mono/metadata/loader.h>
#include <mono/metadata/mono-gc.h>
#include <mono/metadata/object.h>

#include <cstdlib>
#include <string_view>
#include <utility>

namespace {

bool is_altered(std::string_view answer) {
  const char* const chosen = std::getenv("ALTERED");
  return chosen != nullptr && chosen == answer;
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Found at the start, as a pause must not call the dynamic linker.
const auto walk_heap = original<decltype(mono_gc_walk_heap)>("mono_gc_walk_heap");
const auto heap_size = original<decltype(mono_gc_get_heap_size)>("mono_gc_get_heap_size");
const auto walk_stack =
    original<decltype(mono_stack_walk_async_safe)>("mono_stack_walk_async_safe");

MonoGCReferences heap_visitor = nullptr;
thread_local MonoStackWalkAsyncSafe stack_visitor = nullptr;

// "young-objects" hides all, and "large-objects" those that are never young.
int visit_some_objects(MonoObject* object, MonoClass* type, uintptr_t size, uintptr_t count,
                       MonoObject** references, uintptr_t* offsets, void* data) {
  if (is_altered("young-objects") || (is_altered("large-objects") && size == 1'000'032)) return 0;
  return heap_visitor(object, type, size, count, references, offsets, data);
}

mono_bool visit_all_but_main(MonoMethod* method, MonoDomain* domain, void* code, int offset,
                             void* data) {
  if (method != nullptr && std::string_view(mono_method_get_name(method)) == "Main") return true;
  return stack_visitor(method, domain, code, offset, data);
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int mono_gc_walk_heap(int flags, MonoGCReferences callback, void* data) {
  heap_visitor = callback;
  return walk_heap(flags, visit_some_objects, data);
}

extern "C" int64_t mono_gc_get_heap_size() {
  return is_altered("heap-size") ? 100'000 : heap_size();
}

extern "C" void mono_stack_walk_async_safe(MonoStackWalkAsyncSafe func, void* initial_sig_context,
                                           void* user_data) {
  stack_visitor = func;
  walk_stack(is_altered("outer-frames") ? visit_all_but_main : func, initial_sig_context,
             user_data);
}

#pragma GCC visibility pop
