#include <exception>
#include <new>

#include "analyzer/cli/help.h"
#include "analyzer/cli/invocation.h"
#include "analyzer/cli/manual.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/output.h"

namespace heapbuddy {
namespace {

template <class Write>
int print(Write write) {
  Output output;
  Page page(output, width_of(output));
  write(page);
  output.commit();
  return kExitDone;
}

int print_as_is(const std::string& text) {
  Output output;
  output.write(text);
  output.commit();
  return kExitDone;
}

int run(std::vector<std::string> arguments) {
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  if (arguments.size() == 1) {
    const std::string& only = arguments[0];
    if (only == "--help" || only == "-h" || only == "help") return print(write_general_help);
    if (only == "--version") return print([](Page& page) { page.line(PACKAGE_STRING); });
    if (only == "--print-man-page") return print_as_is(man_page());
    if (only == "--print-bash-completion") return print_as_is(bash_completion());
  }
  const Invocation invocation = parse_command_line(std::move(arguments));
  if (invocation.has("help")) {
    return print([&](Page& page) { write_command_help(page, invocation.command()); });
  }
  return invocation.command().run(invocation);
}

}  // namespace
}  // namespace heapbuddy

int main(int argc, char** argv) {
  using namespace heapbuddy;
  try {
    return run({argv + 1, argv + argc});
  } catch (const OutputClosed&) {
    return kExitDone;
  } catch (const std::bad_alloc&) {
    warn("out of memory");
  } catch (const std::exception& error) {
    warn(error.what());
  }
  return kExitBadInput;
}
