#include "analyzer/cli/dump_operands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "libheapbuddy/format/settings.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"

namespace heapbuddy {

std::optional<uint64_t> dump_number(const Invocation& invocation, const std::string& path) {
  if (ascii_lower(invocation.value("dump").value_or("")) != kPeakDumpReason) {
    return invocation.count("dump", 1);
  }
  if (is_dump(path)) throw Error(path + ": to choose the dump of the peak, name the log");
  const std::vector<Dump> dumps = load_profile(path).dumps;
  const auto peak = std::ranges::find(dumps, std::string(kPeakDumpReason), &Dump::trigger);
  if (peak == dumps.end()) {
    throw Error(path + ": there is no dump of the peak; record with dump=peak or dump=exit+peak");
  }
  return peak->number;
}

bool names_dumps(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.operands();
  // A log may come through a pipe, which can be read only once.
  std::error_code error;
  if (operands.empty() ||
      (operands.size() == 1 &&
       (!std::filesystem::is_regular_file(operands[0], error) || !is_dump(operands[0])))) {
    return false;
  }
  for (const char* option : {"dump", "gc", "from", "to"}) {
    if (invocation.has(option)) {
      throw Error(fmt::format("--{} is for a log, not heap dumps", option));
    }
  }
  return true;
}

Question question_of(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.operands();
  const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
  if (operands.size() == 2) {
    const bool type_is_first = !exists(operands[0]) && exists(operands[1]);
    return {operands[type_is_first ? 1 : 0], operands[type_is_first ? 0 : 1]};
  }
  if (operands.empty() || (exists(operands[0]) && !exists(kDefaultLog))) {
    throw Error(fmt::format("name a type, as in 'heap-buddy {} out.log Receipt'",
                            invocation.command().name));
  }
  return {kDefaultLog, operands[0]};
}

}  // namespace heapbuddy
