// Opens Mono privately, as Unity's player does: private-host HOW LIBRARY ASSEMBLY [ARGUMENT]...
//
// HOW is "unity", which reads MONO_PROFILE and really frees dynamic methods, as Unity's fork does;
// "godot", which like Godot 3 reads MONO_ENV_OPTIONS, chooses preemptive suspension only then, and
// runs the assembly in an AppDomain that it unloads at the end; or "plain", which reads nothing.

#include <dlfcn.h>
#include <malloc.h>
#include <mono/jit/jit.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/mono-config.h>
#include <mono/metadata/profiler.h>
#include <mono/metadata/threads.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>

namespace {

void* runtime = nullptr;

#define MONO(name) reinterpret_cast<decltype(&mono_##name)>(dlsym(runtime, "mono_" #name))

// Freed methods wait here for calloc(). malloc would rarely give the same address to a new one.
std::mutex freed_lock;
std::array<void*, 1000> freed_methods;
size_t freed_count = 0;

// Mono tells the first subscriber last, and then leaves the method alone.
void free_dynamic_methods() {
  MONO(profiler_set_method_free_callback)
  (MONO(profiler_create)(nullptr), [](MonoProfiler*, MonoMethod* method) {
    if (std::string_view(MONO(method_get_name)(method)).starts_with("Dynamic")) {
      std::printf("freed %p\n", static_cast<void*>(method));
      const std::lock_guard locked(freed_lock);
      freed_methods.at(freed_count++) = method;
    }
  });
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): glibc's name
extern "C" void* __libc_calloc(size_t nmemb, size_t size);

extern "C" [[gnu::visibility("default")]] void* calloc(size_t nmemb, size_t size) noexcept {
  // A signal may suspend the thread that holds the lock.
  const std::unique_lock locked(freed_lock, std::try_to_lock);
  constexpr size_t kSizeStep = 16;
  if (locked && freed_count > 0 &&
      malloc_usable_size(freed_methods[freed_count - 1]) - nmemb * size < kSizeStep) {
    return std::memset(freed_methods[--freed_count], 0, nmemb * size);
  }
  return __libc_calloc(nmemb, size);
}

int main(int argc, char** argv) {
  if (argc < 4) return 64;
  const std::string_view how = argv[1];
  runtime = dlopen(argv[2], RTLD_NOW | RTLD_LOCAL);
  if (runtime == nullptr) return 65;
  MONO(config_parse)(nullptr);
  if (how == "unity") {
    free_dynamic_methods();
    MONO(profiler_load)(variable("MONO_PROFILE").data());
  }
  constexpr std::string_view kOption = "--profile=";
  if (how == "godot" && variable("MONO_ENV_OPTIONS").starts_with(kOption)) {
    MONO(profiler_load)(variable("MONO_ENV_OPTIONS").substr(kOption.size()).data());
  }
  if (how == "godot") setenv("MONO_THREADS_SUSPEND", "preemptive", 0);
  MonoDomain* const root = MONO(jit_init)("host");
  MonoDomain* domain = root;
  if (how == "godot") {
    domain = MONO(domain_create_appdomain)(argv[1], nullptr);
    MONO(domain_set)(domain, true);
  }
  const int status =
      MONO(jit_exec)(domain, MONO(domain_assembly_open)(domain, argv[3]), argc - 3, argv + 3);
  if (domain != root) {
    MONO(domain_set)(root, true);
    MONO(thread_set_main)(MONO(thread_current)());
    MONO(domain_unload)(domain);
  }
  // Boehm's clean-up takes seconds, and games skip it.
  if (variable("CLEAN_UP") != "no") MONO(jit_cleanup)(root);
  return dlsym(RTLD_DEFAULT, "mono_jit_init") == nullptr ? status : 66;
}
