#include <glib.h>

#include <string>

#include "analyzer/cli/invocation.h"
#include "analyzer/hosts/checkup.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// A script is taken for a wrapper of `mono`, unless it lies in a game's folder under another name.
bool check(Page& page, const std::string& name) {
  if (!name.empty() && name.find_first_not_of("0123456789") == std::string::npos &&
      !g_file_test(name.c_str(), G_FILE_TEST_EXISTS)) {
    return check_process(page, static_cast<pid_t>(parse_count("PID", name, 1, INT32_MAX)));
  }
  const Host glanced = glance_at_host(name);
  const bool is_folder = g_file_test(name.c_str(), G_FILE_TEST_IS_DIR) && name != "mono";
  if (glanced.is_mono() || (!glanced.program && !is_folder && is_named_mono(name))) {
    return check_mono(page, name);
  }
  const Host host = search_host(name);
  const bool is_host = host.program || host.runtime || host.is_il2cpp || is_folder;
  return is_host ? check_host(page, name, host) : check_mono(page, name);
}

int run_doctor(const Invocation& invocation) {
  Output output;
  Page page(output, width_of(output));
  const bool is_well =
      check(page, invocation.operands().empty() ? "mono" : invocation.operands().front());
  output.commit();
  return is_well ? kExitDone : kExitCheckFailed;
}

const CommandRegistration kDoctor({
    .name = "doctor",
    .topic = Topic::kRecord,
    .summary = "check that Mono or a host can be recorded",
    .operands = "[MONO|HOST|PID]",
    .description =
        "Mono says nothing when it cannot find a profiler. This starts it, sees whether the "
        "module loads, and prints the fix if not. The exit status is then 1. Given a program that "
        "embeds Mono, its folder or its Mono library, it starts nothing, and says from the files "
        "what will work. Given a running process, it says whether 'attach' would, and does not "
        "touch it.",
    .options = {},
    .examples = {"doctor", "doctor /opt/mono/bin/mono", "doctor ./game", "doctor 4242"},
    .run = run_doctor,
});

}  // namespace
}  // namespace heapbuddy
