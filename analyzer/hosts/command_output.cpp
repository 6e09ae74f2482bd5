#include "analyzer/hosts/command_output.h"

#include <glib.h>

#include "libheapbuddy/process/launcher_protocol.h"

namespace heapbuddy {

std::optional<std::string> output_of(std::vector<const char*> command, const Variables& settings) {
  // If these named the module, a check of Mono would start a recording.
  char** environment =
      g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), kOptionsVariable), kProfileVariable);
  for (const auto& [name, value] : settings) {
    environment = g_environ_setenv(environment, name, value.c_str(), TRUE);
  }
  command.push_back(nullptr);
  char* printed = nullptr;
  const auto flags = static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL);
  std::optional<std::string> output;
  if (g_spawn_sync(nullptr, const_cast<char**>(command.data()), environment, flags, nullptr,
                   nullptr, &printed, nullptr, nullptr, nullptr)) {
    output = printed;
  }
  g_free(printed);
  g_strfreev(environment);
  return output;
}

}  // namespace heapbuddy
