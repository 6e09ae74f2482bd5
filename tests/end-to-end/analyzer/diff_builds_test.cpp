#include <gtest/gtest.h>

#include "libheapbuddy/model/generated_names.h"
#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

constexpr const char* kSource = R"(
using System; using System.Collections.Generic; using System.Linq;
static class App {
  public static List<object> Kept = new List<object> ();
#if LATER
  public static IEnumerable<object> Unused (int n) { Func<int> f = () => n, g = () => 1; yield return new { f, g }; }
#endif
  static IEnumerable<object> Items (int n) { for (int i = 0; i < n; i++) yield return new { i }; }
  static Func<object> Closure (int n) { return () => new byte [n]; }
  static void Main () {
    Kept.AddRange (Items (100).Select (item => (object) new [] { item }));
    for (int i = 0; i < 100; i++) { Kept.Add (Closure (i)); Kept.Add (Closure (i) ()); }
  }
})";

TEST(DiffOfBuilds, SeesNoChangeWhereOnlyTheCompilersNumbersDiffer) {
  write_file("App.cs", kSource);
  for (const std::string build : {"EARLIER", "LATER"}) {
    ASSERT_EQ(run({"mcs", "-debug", "-d:" + build, "App.cs"}).status, 0);
    record(build + ",dump=exit", {"App.exe"});
  }
  ASSERT_NE(text_report({"types", "EARLIER", "--match", "<", "--csv"}),
            text_report({"types", "LATER", "--match", "<", "--csv"}));
  for (const Words& operands :
       {Words{"EARLIER", "LATER"}, Words{"EARLIER", "LATER", "--by", "backtrace"},
        Words{"EARLIER.1.heap", "LATER.1.heap"}}) {
    const Words diff = Words{"diff", "--match", operands.size() > 2 ? "App" : "<"} + operands;
    EXPECT_EQ(json_report(diff)["rows"].list().size(), 0U) << text_report(diff);
  }
}

TEST(GeneratedNames, OfRoslynLoseTheirOrdinalsAndKnowTheirMethod) {
  for (const auto& [name, plain] : std::vector<std::pair<std::string, std::string>>{
           {"A.Shop/<>c__DisplayClass12_0:<Pay>b__1 (int)",
            "A.Shop/<>c__DisplayClass:<Pay>b__ (int)"},
           {"A.Shop/<>c:<Pay>b__3_0 ()", "A.Shop/<>c:<Pay>b__ ()"},
           {"A.Shop/<Pay>d__7`1<T_REF>:MoveNext ()", "A.Shop/<Pay>d__`1<T_REF>:MoveNext ()"},
           {"A.Shop/<>c/<<Pay>b__0_0>d:MoveNext ()", "A.Shop/<>c/<<Pay>b__>d:MoveNext ()"},
           {"A.Shop:<Pay>g__Add2|4_1 ()", "A.Shop:<Pay>g__Add2| ()"}}) {
    EXPECT_EQ(without_ordinals(name), plain);
    EXPECT_EQ(declaring_method(name), "A.Shop:Pay");
  }
  EXPECT_EQ(without_ordinals("Shop:Step__2 ()"), "Shop:Step__2 ()");
  EXPECT_EQ(declaring_method("Shop:Step__2<int> ()"), "");
}

}  // namespace
}  // namespace heapbuddy::test
