// Follows the advice of `churn` as a user would: edit a line, compile, record, and look again.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kRounds = 100;

// Some text of a line, and a kind of garbage.
using Row = std::pair<std::string, std::string>;

struct Fix {
  std::vector<Row> cures;
  std::vector<std::pair<std::string, std::string>> edits;  // each within one line
};

// A source file that is being edited, and what `churn` says of it.
class Program {
 public:
  Program(const std::string& path, Words other_sources)
      : text_(read_file(path)), other_sources_(std::move(other_sources)) {
    profile();
  }

  // The fix must remove its rows and no others, add none, and not change what the program prints.
  void apply(const Fix& fix) {
    SCOPED_TRACE(fix.edits.front().second);
    std::set<Place> expected = advised_;
    for (const auto& [text, kind] : fix.cures) {
      const auto line = 1 + std::ranges::count(text_.substr(0, find(text)), '\n');
      EXPECT_EQ(expected.erase({line, kind}), 1) << text << " has no row of " << kind;
    }
    for (const auto& [from, to] : fix.edits) text_.replace(find(from), from.size(), to);
    const std::string output = output_;
    profile();
    EXPECT_EQ(advised_, expected);
    EXPECT_EQ(output_, output);
  }

  bool has_advice() const { return !advised_.empty(); }

 private:
  using Place = std::pair<uint64_t, std::string>;  // a line and a kind

  size_t find(const std::string& part) const {
    const size_t found = text_.find(part);
    if (found == std::string::npos) throw std::runtime_error("the source lacks " + part);
    return found;
  }

  // What makes fewer objects than there are rounds is not in the loop.
  void profile() {
    write_file("Edited.cs", text_);
    const Outcome built = run(Words{"mcs", "-debug", "Edited.cs"} + other_sources_);
    if (built.status != 0) throw std::runtime_error(built.err);
    output_ = record("out.log,quiet=on", {"Edited.exe", std::to_string(kRounds)}).out;
    advised_.clear();
    const Value report = json_report({"churn", "out.log"});
    for (const Value& row : report["rows"].list()) {
      if (row["advice"].is_null() || row["allocated_objects"].count() < kRounds) continue;
      const Value::List& frames = row["frames"].list();
      const auto frame =
          std::ranges::find_if(frames, [](const Value& one) { return !one["line"].is_null(); });
      if (frame != frames.end()) advised_.emplace((*frame)["line"].count(), row["kind"].text());
    }
  }

  std::string text_;
  Words other_sources_;
  std::string output_;
  std::set<Place> advised_;
};

TEST(ChurnAdvice, LeavesAGameLoopWithoutGarbage) {
  Program game(source_path("tests/programs/GameLoop.cs"), {});
  for (const Fix& fix : std::vector<Fix>{
           {{{"grid.Remove", "boxing"}, {"grid[u.Pos]", "boxing"}},
            {{"struct Cell {",
              "struct Cell : IEquatable<Cell> { public bool Equals(Cell o) => X == o.X && Y == o.Y;"
              " public override int GetHashCode() => X * 211 + Y;"}}},
           {{{"Log(\"", "boxing"}, {"Log(\"", "params_array"}},
            {{"Log(\"", "if (verbose) Log(\""}}},
           {{{"in u.Buffs", "enumerator"}}, {{"IList<int>", "List<int>"}}},
           {{{"in Steps", "enumerator"}},
            {{"IEnumerable<int> Steps(Unit u) { yield return u.Id;",
              "List<int> steps = new List<int>(); static List<int> Steps(Unit u) {"
              " steps.Clear(); steps.Add(u.Id); return steps;"}}},
           {{{"s +=", "string_building"}, {"s +=", "params_array"}, {"s +=", "boxing"}},
            {{"static string Hud",
              "static string[] names = Enum.GetNames(typeof(State)), numbers = new string[20];"
              " static System.Text.StringBuilder s = new System.Text.StringBuilder(999);"
              " static System.Text.StringBuilder Hud"},
             {"string s = \"\";", "s.Clear();"},
             {R"(s += "u" + units[i].Id + ":" + units[i].State + " ")",
              "s.Append('u').Append(numbers[i] ?? (numbers[i] = units[i].Id.ToString()))"
              ".Append(':').Append(names[(int)units[i].State]).Append(' ')"}}},
           {{{"Unit Target", "closure"}, {".Where", "closure"}, {".Where", "linq"}},
            {{"return units.Where(o => IsNear(o, u)).OrderBy(o => o.Hp).FirstOrDefault();",
              "Unit best = null; foreach (Unit o in units) if (IsNear(o, u) &&"
              " (best == null || o.Hp < best.Hp)) best = o; return best;"}}},
           {{{"seen.Add", "collection_growth"}},
            {{"var seen = new List<Unit>();", "seen.Clear();"},
             {"static List<Unit> Visible",
              "static List<Unit> seen = new List<Unit>(); static List<Unit> Visible"}}}}) {
    game.apply(fix);
  }
  EXPECT_FALSE(game.has_advice());

  const auto bytes_of = [](const char* frames) {
    record("out.log,quiet=on", {"Edited.exe", frames});
    return json_report({"churn", "out.log"})["allocated_bytes"].count();
  };
  EXPECT_EQ(bytes_of("200"), bytes_of("400"));
}

TEST(ChurnAdvice, WorksInsideMonoOptions) {
  Program library("/usr/lib/mono-source-libs/Options.cs",
                  {source_path("tests/programs/OptionsLoop.cs")});
  for (const Fix& fix : std::vector<Fix>{
           {{{"new StringBuilder (description", "string_building"}},
            {{"new StringBuilder (description.Length)", "kept.Clear ()"},
             {"private static string GetDescription",
              "static StringBuilder kept = new StringBuilder (99); static string GetDescription"}}},
           {{{"description.Substring (start", "string_building"}},
            {{"description.Substring (start, i - start)", "description, start, i - start"}}},
           {{{"Match match in matches", "enumerator"}},
            {{"foreach (Match match in matches) {",
              "for (int k = 0; k < matches.Count; k++) { Match match = matches [k];"}}},
           {{{"Option p in this", "enumerator"}},
            {{"foreach (Option p in this) {",
              "for (int k = 0; k < Count; k++) { Option p = this [k];"}}},
           {{{"(index + 1)", "boxing"}, {"(index + 1)", "string_building"}},
            {{"\"VALUE\" + (index + 1)", "names [index]"},
             {"static string GetArgumentName",
              R"(static string[] names = { "VALUE1", "VALUE2" }; static string GetArgumentName)"}}},
           {{{"extra.Add (", "collection_growth"}},
            {{"unprocessed = new List<string> ()", "unprocessed = new List<string> (4)"}}}}) {
    library.apply(fix);
  }
}

}  // namespace
}  // namespace heapbuddy::test
