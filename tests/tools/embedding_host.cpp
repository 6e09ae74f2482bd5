// A program that embeds Mono, as a game engine does: embedding-host HOW PROFILE ASSEMBLY

#include <mono/jit/jit.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/mono-config.h>
#include <mono/metadata/mono-debug.h>
#include <mono/metadata/profiler.h>

#include <string_view>

int main(int argc, char** argv) {
  if (argc < 4) return 64;
  const std::string_view how = argv[1];
  if (how != "late") mono_profiler_load(argv[2]);
  if (how == "own-symbols") mono_debug_init(MONO_DEBUG_FORMAT_MONO);
  mono_config_parse(nullptr);
  MonoDomain* const domain = mono_jit_init("host");
  if (how == "late") mono_profiler_load(argv[2]);
  const int status =
      mono_jit_exec(domain, mono_domain_assembly_open(domain, argv[3]), argc - 3, argv + 3);
  if (how != "no-cleanup") mono_jit_cleanup(domain);
  return status;
}
