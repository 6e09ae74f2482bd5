#include <glob.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

size_t notes_with(const std::string& text) {
  const Value::List notes = json_report({"backtraces", "out.log"})["notes"].list();
  return std::count_if(notes.begin(), notes.end(),
                       [&](const Value& note) { return contains(note.text(), text); });
}

// Cut short, and as a copy that reserved its space first leaves it.
void expect_damage_does_no_harm(const std::string& assembly, const std::string& symbols) {
  const std::string whole = read_file(symbols);
  for (const size_t kept : {size_t{40}, size_t{200}, whole.size() / 2}) {
    for (const size_t size : {kept, whole.size()}) {
      std::string damaged = whole.substr(0, kept);
      damaged.resize(size);
      write_file(symbols, damaged);
      EXPECT_CONTAINS(record("out.log", {assembly, "Leaf"}).err, "damaged or incomplete")
          << kept << " " << size;
      EXPECT_EQ(allocated("Marker"), 1000U);
      EXPECT_EQ(notes_with("no line numbers for Faults (its symbol file is damaged"), 1U);
    }
  }
}

TEST(SymbolFiles, ADamagedMdbCostsOnlyItsLines) {
  ASSERT_EQ(run({"cp", program("Faults"), program("Faults") + ".mdb", "."}).status, 0);
  record("out.log", {"Faults.exe", "Leaf"});
  EXPECT_EQ(notes_with("line numbers"), 0U);
  expect_damage_does_no_harm("Faults.exe", "Faults.exe.mdb");
}

TEST(SymbolFiles, OneThatIsMissingOrOfAnotherBuildIsNamedOnce) {
  ASSERT_EQ(run({"cp", program("Faults"), "."}).status, 0);
  record("out.log", {"Faults.exe", "Domains"});
  EXPECT_EQ(notes_with("for Faults (no .mdb or portable .pdb beside it; Mono 6.8 does not read an "
                       "embedded PDB)"),
            1U);
  write_file("Faults.exe.mdb", read_file(program("Ages") + ".mdb"));
  record("out.log", {"Faults.exe", "Leaf"});
  EXPECT_EQ(notes_with("of another build"), 1U);
  record("out.log,lines=off", {"Faults.exe", "Leaf"});
  EXPECT_EQ(notes_with("line numbers"), 0U);
}

TEST(SymbolFiles, DoNotKeepAnAssemblyThatWasOnlyInspected) {
  ASSERT_EQ(run({"cp", program("Ages"), "Plugin.dll"}).status, 0);
  ASSERT_EQ(run({"cp", program("Ages") + ".mdb", "Plugin.dll.mdb"}).status, 0);
  Child child(profiled("out.log", {program("Troubles"), "InspectsTwice"}), module_environment());
  child.await_output("Ages");
  ASSERT_EQ(run({"cp", "--remove-destination", program("Known"), "Plugin.dll"}).status, 0);
  EXPECT_EQ(child.wait().out, "Ages\nKnown\n");
}

TEST(SymbolFiles, APortablePdbGivesLinesUnlessItIsDamaged) {
  glob_t cecil{};
  ASSERT_EQ(glob("/usr/lib/mono/gac/Mono.Cecil/0.1[0-9]*/Mono.Cecil.dll", 0, nullptr, &cecil), 0);
  const Outcome compiled = run({"mcs", "-warnaserror", std::string("-r:") + cecil.gl_pathv[0],
                                "-out:add.exe", source_path("tests/tools/AddPortablePdb.cs")});
  globfree(&cecil);
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  ASSERT_EQ(run({"mono", "add.exe", program("Faults"), "Faults.exe"}).status, 0);
  record("out.log", {"Faults.exe", "Leaf"});
  const Value frame =
      row_where(json_report({"backtraces", "out.log"}), "type", "Marker")["frames"].list().at(0);
  EXPECT_EQ(frame["file"].text(), "/src/Portable.cs");
  EXPECT_EQ(frame["line"].count(), 4242U);
  EXPECT_EQ(notes_with("line numbers"), 0U);
  expect_damage_does_no_harm("Faults.exe", "Faults.pdb");
}

}  // namespace
}  // namespace heapbuddy::test
