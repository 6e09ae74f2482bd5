"""The page says what the commands print. html_test.cpp supplies the logs."""

import re

from page import PageTest, heap_buddy, number, report

# A section's words, without those of its controls and charts.
WORDS_SCRIPT = """
const copy = document.querySelector(arguments[0]).cloneNode(true);
copy.querySelectorAll(".evidence, .pill, .table-foot, #run, .outline > details > summary")
  .forEach((one) => one.remove());
return copy.textContent;
"""


def squeezed(text: str) -> str:
    return re.sub(r"\s", "", text)


class SameAsTheTerminal(PageTest):
    def assert_shows(self, section: str, *command: str, until: str = "\nNote: ") -> None:
        printed = heap_buddy(*command).split(until)[0]
        self.assertGreater(len(printed), 50)
        self.assertIn(squeezed(re.sub(r"(?m)^  - ", "", printed)),
                      squeezed(self.browser.execute_script(WORDS_SCRIPT, f"#{section}")))

    def test_each_section_has_the_words_of_its_command(self) -> None:
        for log in ("History.killed.log", "UnansweredCalls.killed.log", "RawDescriptors.killed.log",
                    "HealthyWindow.plain.log", "suite.log"):
            with self.subTest(log):
                self.open(log)
                self.assert_shows("verdict", "leaks", log, "--limit", "20")
                self.assert_shows("memory", "memory", log)
                self.assert_shows("churn", "churn", log, "--limit", "20")
                self.assert_shows("collections", "gcstats", log, "--limit", "1",
                                  until="\nLongest pauses" if report("gcstats", log)["longest"]
                                  else "\nPauses and their phases")
                self.assertEqual(len(self.all("#tests")), log == "suite.log")
        self.assert_shows("tests", "tests", "suite.log")
        self.assertIn("ShelfTests.Stocks left 100 Byte[]", self.text("#tests h3"))

    def test_rss_is_of_the_moment_of_its_parts(self) -> None:
        self.open("suite.log")
        rss = number(self.all("#totals .figure", "title")[3])
        self.assertEqual(rss, sum(number(title) for title in
                                  self.all("#memory1-table td:nth-child(2)", "title") if title))
        moment = self.all("#totals .caption")[3]
        self.assertRegex(moment, "^at .*, when the program was done$")
        self.assertIn(f"RSS by part: {self.all('#totals .figure')[3]} {moment}\n",
                      heap_buddy("summary", "suite.log"))

    def test_a_native_leak(self) -> None:
        self.open("History.killed.log")
        self.assertIn(squeezed(self.text("#memory p")),
                      squeezed(heap_buddy("graph", "History.killed.log")))
        self.assertIn(self.all(".size-chart text")[0] + " live", self.text(".cause"))

        self.assertEqual(self.text("#flame-notes"), "")
        self.press("causes", "Find in flame graph")
        self.assertIn("sampled", self.text("#flame-notes"))
        self.assertRegex(self.text("#flame-total"), "^about .* live in the native heap")
        self.assertLessEqual({"malloc by libsqlite3.so.0", "libsqlite3.so.0!sqlite3_step"},
                             set(self.all(".box")))

    def test_a_killed_run_has_the_holders_of_its_census(self) -> None:
        self.open("UnansweredCalls.killed.log")
        first = report("retained", "UnansweredCalls.killed.log", "--by=tree")["rows"][0]
        self.assertEqual(self.text("#holders .root"), first["root"])
        self.assertEqual(number(self.all(".holder .figure[title]", "title")[0]),
                         first["retained_bytes"])
