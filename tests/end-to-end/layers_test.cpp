#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <utility>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace heapbuddy::test {
namespace {

Outcome check_layers(const std::string& path, const std::string& include) {
  run({"rm", "-rf", "tree"});
  run({"mkdir", "-p", "tree/" + path.substr(0, path.rfind('/'))});
  write_file("tree/" + path, "#include " + include + "\n");
  return run({"/usr/bin/python3", "-B", source_path("build-aux/check_layers.py"), "tree"});
}

TEST(Layers, TheLintFailsOnAnIncludeThatGoesTheWrongWay) {
  EXPECT_EQ(check_layers("profiler/output/a.h", "\"libheapbuddy/format/records.h\"").status, 0);
  for (const auto& [path, include] :
       {std::pair("libheapbuddy/base/a.h", "\"libheapbuddy/format/records.h\""),
        {"libheapbuddy/analysis/run/a.h", "\"libheapbuddy/report/value.h\""},
        {"profiler/output/a.h", "\"libheapbuddy/read/input.h\""},
        {"analyzer/cli/a.h", "\"profiler/support/clock.h\""},
        {"profiler/dumps/a.h", "<mono/metadata/object.h>"},
        {"profiler/mono/boehm/a.h", "\"profiler/mono/sgen/moves.h\""},
        {"profiler/unlisted/a.h", "<vector>"}}) {
    const Outcome outcome = check_layers(path, include);
    EXPECT_EQ(outcome.status, 1) << path;
    EXPECT_CONTAINS(outcome.err, path);
  }
}

TEST(Layers, TheModuleReachesMonoOnlyThroughItsTable) {
  const std::string imports =
      run({"nm", "-D", "--undefined-only", build_path("libmono-profiler-heap-buddy.so")}).out;
  EXPECT_CONTAINS(imports, " dlsym");
  EXPECT_LACKS(imports, " mono_");
  EXPECT_LACKS(imports, " GC_");
}

TEST(Layers, TheTarballHasEveryPageOfTheManual) {
  const std::string listed = read_file(source_path("docs/local.am"));
  std::istringstream pages(run({"ls", source_path("docs")}).out);
  size_t count = 0;
  for (std::string page; pages >> page; ++count) {
    if (page != "local.am") {
      EXPECT_CONTAINS(listed, "/" + page);
    }
  }
  EXPECT_GT(count, 1U);
}

}  // namespace
}  // namespace heapbuddy::test
