#pragma once

#include <stdexcept>
#include <string>

#include "tests/support/product.h"

namespace heapbuddy::test {

// tests/programs/HeldObjects.cs under the profiler, idle once it has planted its objects.
class HeldObjects : public Child {
 public:
  explicit HeldObjects(const std::string& options, const Words& environment = {},
                       const std::string& mono = "mono")
      : Child(profiled(options, {program("HeldObjects")}, mono),
              module_environment() + environment) {
    await_output("planted");
  }

  void obey(const std::string& line) {
    send_line(line);
    await_output("did " + line);
  }

  // The dump's path.
  std::string snapshot() const {
    return json_report({"snapshot", std::to_string(pid())})["file"].text();
  }

  // Returns its standard error. Throws unless it ends as it would have without the profiler.
  std::string finish() {
    const Outcome outcome = wait();
    if (outcome.status != 0 || !outcome.out.ends_with("finished\n")) {
      throw std::runtime_error("HeldObjects failed: " + outcome.err);
    }
    return outcome.err;
  }
};

}  // namespace heapbuddy::test
