#include <fmt/format.h>

#include <filesystem>
#include <string>

#include "analyzer/attach/agent_connection.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/settings.h"
#include "libheapbuddy/process/control_protocol.h"
#include "libheapbuddy/report/json.h"

namespace heapbuddy {
namespace {

namespace fs = std::filesystem;

// The name that was asked for, or the default in that folder.
std::string wanted_path(const Invocation& invocation, pid_t pid) {
  const std::string name = fmt::format("mono-{}.heap", pid);
  const std::string path = invocation.value("output").value_or(name);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) return fs::path(path) / name;
  if (path.empty() || path == "-" || fs::is_other(status)) {
    throw Error("-o: a dump needs a regular file, and '" + path + "' is none");
  }
  return path;
}

// app.heap, app.2.heap, app.3.heap...
std::string numbered(const std::string& path, uint64_t number) {
  constexpr std::string_view kSuffix = ".heap";
  if (number == 1) return path;
  return fmt::format("{}.{}{}",
                     path.substr(0, path.size() - (path.ends_with(kSuffix) ? kSuffix.size() : 0)),
                     number, kSuffix);
}

uint64_t max_content_bytes(const Invocation& invocation) {
  Settings settings;
  for (const SettingKey& key : setting_keys()) {
    if (key.name == std::string_view("contents")) {
      key.apply(settings, "--contents", invocation.value("contents").value_or("on"));
    }
  }
  return settings.dump_content_bytes;
}

int run_attach(const Invocation& invocation) {
  if (invocation.operands().empty()) {
    throw Error("name a process, as in 'heap-buddy attach 4242 -o app.heap'");
  }
  const TargetProcess target(
      static_cast<pid_t>(parse_count("PID", invocation.operands()[0], 1, INT32_MAX)));
  const Deadline deadline(invocation);
  const std::string request = std::to_string(max_content_bytes(invocation));
  const std::string path = wanted_path(invocation, target.pid());
  uint64_t number = 1;
  for (std::error_code error; fs::exists(fs::symlink_status(numbered(path, number), error));) {
    ++number;
  }
  Output dump(numbered(path, number), {}, [](const std::string&) {});

  const File connection = connect_to_agent(target, invocation.has("force"), deadline);
  send_packet(connection, kAttachRequest, request, dump.descriptor());
  if (const std::string own = await_reply(target, connection, deadline, "dump"); !own.empty()) {
    dump.copy_from(target.open("root" + own));
    warn("the process is being recorded, so this is a copy of " + own);
  }
  while (!dump.commit_unless_taken(numbered(path, number))) ++number;

  Report report;
  report.fields = {{"pid", target.pid()}, {"file", numbered(path, number)}};
  Output output;
  if (invocation.has("json")) {
    write_json(report, output);
  } else {
    output.write(numbered(path, number) + "\n");
  }
  output.commit();
  return kExitDone;
}

const CommandRegistration kAttach({
    .name = "attach",
    .topic = Topic::kHolders,
    .summary = "dump the heap of a program that was started without heap-buddy",
    .operands = "PID",
    .description =
        "Loads an agent into a running Mono, has it dump the heap, and prints the file's name. "
        "The program pauses for a major collection, and goes on while a child process writes. "
        "The dump has objects, contents and holders, but no allocation sites or ages. "
        "Given two dumps of one process, 'leaks' and 'diff' show what grew. "
        "No file is replaced: a name that is taken gets a number.",
    .options = {{"output", "PATH", "the dump's file, or its folder (default mono-PID.heap)", 'o'},
                {"contents", "on|off|SIZE",
                 "field values, strings and arrays; SIZE caps each object's"},
                {"force", nullptr,
                 "attach to a program that sets signal handlers, but none for SIGQUIT"},
                kTimeoutOption,
                kJsonOption},
    .examples = {"attach 4242 -o first.heap"},
    .run = run_attach,
});

}  // namespace
}  // namespace heapbuddy
