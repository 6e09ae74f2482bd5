"""Uses the HTML report as a reader does. html_test.cpp makes the logs, and runs each class."""

from collections import Counter
from typing import Any

from selenium.webdriver import ActionChains, Keys

from page import PageTest, heap_buddy, number, report


def bytes_by_type(rows: list[Any], key: str) -> dict[str, int]:
    sums: Counter[str] = Counter()
    for row in rows:
        sums[row["type"]] += row[key]
    return dict(+sums)


class RealRun(PageTest):
    """Twelve rounds of tests/programs/Till.cs, with a heap dump."""

    def setUp(self) -> None:
        self.open("till.log")

    def assert_flame_graph_shows(self, key: str, *moment: str) -> None:
        expected = bytes_by_type(report("types", "till.log", *moment)["rows"], key)
        self.assertEqual(self.boxes()[0], ("all", sum(expected.values())))
        shown = dict(self.boxes(".box.type"))
        self.assertIn("Receipt", shown)
        self.assertEqual(shown, {name: expected[name] for name in shown})

    def test_opens_on_the_verdict(self) -> None:
        summary = report("summary", "till.log")
        self.assertEqual(self.text("#state"), "exited normally")
        self.assertEqual(
            [number(title) for title in self.all("#totals .figure", "title")[:5]],
            [summary["allocated_bytes"], summary["peak_live_bytes"], summary["live_bytes"],
             report("memory", "till.log")["rss_bytes"], summary["gcs"]],
        )
        self.assertIn(f"Allocated Bytes: {self.text('#totals .figure')}\n", heap_buddy("till.log"))

        cause = report("leaks", "till.log")["causes"][0]
        self.assertEqual(self.text("h1"), report("leaks", "till.log")["headline"])
        self.assertIn("12,000 Receipt", self.text(".cause"))
        self.assertIn(f"Till.cs:{cause['frames'][0]['line']}", self.text(".cause"))
        self.assertIn("Till.Drawer[*]", self.text(".cause"))

    def test_flame_graph_agrees_with_the_reports(self) -> None:
        self.assertIn(("Till.Advertise ()", 12 * 100_000 * 24), self.boxes())
        self.click("#flame-invert")
        self.assert_flame_graph_shows("allocated_bytes")
        self.press("flame", "Live at peak")
        self.assert_flame_graph_shows("live_bytes", "--gc", "peak")
        self.press("flame", "Live at end")
        self.assert_flame_graph_shows("live_bytes")

    def test_flame_graph_searches_and_zooms(self) -> None:
        self.find("#flame-search").send_keys("advert")
        self.assertEqual([name for name, _ in self.boxes(".box.match")], ["Till.Advertise ()"])
        share = 100 * 12 * 100_000 * 24 / report("summary", "till.log")["allocated_bytes"]
        self.assertEqual(self.text("#flame-matches"), f"27.5 MB match ({share:.1f}%)")

        self.click(".box[aria-label^='Till.Checkout']")
        self.assertNotIn("Coupon", dict(self.boxes()))
        self.assertIn("framework", " ".join(self.all(".box", "className")))
        self.click("#flame-mine")
        self.assertNotIn("Coupon", dict(self.boxes()))
        self.assertIn("Receipt", dict(self.boxes()))
        self.assertEqual(self.all(".box.framework"), [])

    def test_timeline_zooms_and_chooses_a_snapshot(self) -> None:
        self.assertEqual(self.text("#timeline-legend .entry"), "Receipt")
        self.click("#flame-invert")
        gc = report("gcstats", "till.log", "--match", "major")["rows"][4]["gc"]
        mark = self.reach(self.find(f".snapshot[data-gc='{gc}']"))
        # Neighbours can be closer than a pixel, so the page says which one was hit.
        ActionChains(self.browser).move_to_element(mark).click().perform()
        chosen = self.find(".snapshot.chosen")
        self.assertAlmostEqual(chosen.rect["x"], self.find(f"[data-gc='{gc}']").rect["x"], delta=3)
        self.assert_flame_graph_shows("live_bytes", "--gc", chosen.get_attribute("data-gc"))

        marks = len(self.all(".snapshot"))
        chart = self.reach(self.find("#timeline-chart"))
        ActionChains(self.browser).drag_and_drop_by_offset(chart, 100, 0).perform()
        self.assertLess(len(self.all(".snapshot")), marks)
        self.press("timeline", "Reset zoom")
        self.assertEqual(len(self.all(".snapshot")), marks)

    def test_works_by_keyboard(self) -> None:
        def type_keys(*keys: str) -> str:
            ActionChains(self.browser).send_keys(*keys).perform()
            return str(self.browser.switch_to.active_element.get_attribute("aria-label"))

        def tab_to(selector: str) -> None:
            for _ in range(30):
                if self.all(f"{selector}:focus"):
                    return
                type_keys(Keys.TAB)
            self.fail(f"Tab never reaches {selector}")

        tab_to("#timeline-chart")
        type_keys(Keys.RIGHT, Keys.RIGHT, "+")
        self.assertIn("live after collection 1 ", self.text("#flame-total"))
        self.assertIn(" to ", self.text("#timeline-range"))
        tab_to("#flame-views button")
        type_keys(Keys.ENTER)
        tab_to(".box")
        self.assertIn("Till.Advertise", type_keys(Keys.DOWN, Keys.DOWN))
        self.assertIn("Till.Checkout", type_keys(Keys.RIGHT, Keys.ENTER))
        self.assertNotIn("Coupon", dict(self.boxes()))
        type_keys(Keys.ESCAPE)
        self.assertIn("Coupon", dict(self.boxes()))

    def test_tables_sort_and_filter(self) -> None:
        for section in ("types", "backtraces"):
            rows = report(section, "till.log", "--limit", "15")["rows"]
            self.assertEqual(self.column(section, 3), [row["allocated_bytes"] for row in rows])
            self.press(section, "Live objects")
            rows = report(section, "till.log", "--sort", "live-count", "--limit", "15")["rows"]
            self.assertEqual(self.column(section, 6), [row["live_objects"] for row in rows])
            self.press(section, "Live objects")
            self.assertEqual(self.column(section, 6)[0], 0)
            self.press(section, "Show more")
            self.assertGreater(len(self.column(section, 2)), 15)

        self.find("#types-filter").send_keys("coupon")
        self.assertEqual(self.column("types", 2), [1_200_000])
        self.find("#types-filter").send_keys(Keys.BACKSPACE * len("coupon"), "^receipt$")
        self.assertEqual(self.column("types", 2), [12_000])
        self.find("#backtraces-filter").send_keys("advertise")
        self.assertEqual(self.column("backtraces", 2), [1_200_000])
        self.click("#backtraces summary")
        self.wait_until(lambda: "Till.Main (string[]) Till.cs:" in self.text("#backtraces tbody"))

    def test_gc_statistics_agree_with_gcstats(self) -> None:
        statistics = report("gcstats", "till.log", "--sort", "pause")
        rows = sorted(statistics["rows"], key=lambda row: not row["own"])[:15]
        self.assertEqual(self.column("collections-table", 7), [row["freed_bytes"] for row in rows])

    def test_dominator_tree_agrees_with_retained(self) -> None:
        rows = {row["type"]: row for row in report("retained", "till.log")["rows"]}
        array_bytes = 32 + 16_384 * 8
        drawer = "System.Collections.Generic.List<Receipt>"
        self.assertEqual(self.all(".holder code")[:3], [drawer, "Receipt[]", "Receipt"])
        self.assertEqual(self.text("#holders .root"), "static Till.Drawer")
        self.assertEqual(
            [number(title) for title in self.all(".holder .figure[title]", "title")[:3]],
            [rows[drawer]["retained_bytes"], 12_000 * 1016 + array_bytes, 12_000 * 1016],
        )

    def test_timeline_stacks_holders(self) -> None:
        self.click("#timeline-holders")
        self.assertEqual(self.text("#timeline-legend .entry"), "Till.Drawer")
        self.find("#timeline-chart").send_keys(Keys.END)
        [line] = [line for line in heap_buddy("graph", "till.log", "--by", "holder").splitlines()
                  if "Till.Drawer" in line]
        self.assertIn("Till.Drawer" + line.split("  ")[-1], self.all("#tooltip .entry"))

    def test_themes_differ(self) -> None:
        before = self.find("body").value_of_css_property("background-color")
        self.click("#theme")
        self.assertNotEqual(self.find("body").value_of_css_property("background-color"), before)


class OddLogs(PageTest):
    def test_names_stay_text(self) -> None:
        markup = "</script><img src=x onerror=alert(1)><!--<script>"
        self.open("hostile.log")
        self.click("#backtraces summary")
        self.click(".cause summary")
        self.wait_until(lambda: len(self.all(".frames")) == 2)
        ActionChains(self.browser).move_to_element(self.reach(self.find(".box.type"))).perform()
        for place in ("#command", ".cause h3", ".cause .frames", "#notes", "#tooltip",
                      "#timeline-legend", "#types td", "#backtraces .frames", "#collections-table"):
            self.assertIn(markup, " ".join(self.all(place)), place)
        self.assertIn("\\u202e\ufffd", self.text("#types td"))
        self.assertEqual(self.all("img"), [])
        self.assertEqual(len(self.all("script")), 2)

    def test_says_what_is_wrong_with_the_log(self) -> None:
        self.open("hostile.log")
        self.assertEqual(self.text("#state"), "crashed or killed")
        self.assertIn("The log is incomplete", self.text("#notes"))
        self.assertIn("Figures are estimates", self.text("#notes"))
        self.assertRegex(self.text("#flame-total"), "^about ")
        self.assertIn("no heap dump", self.text("#holders"))
        self.assertIn("no heap dump", self.text("#waste"))

    def test_a_run_that_did_nothing(self) -> None:
        self.open("empty.log")
        self.assertEqual(self.text("h1"), "No verdict.")
        self.assertIn("collect-every=", self.text("#evidence"))
        self.assertEqual(self.all("#totals .figure")[:3], ["0 B", "n/a", "0 B"])
        self.click("#timeline-chart")
        self.assertEqual(self.boxes(), [("all", 0)])

    def test_a_classic_log_has_no_pauses_or_rss(self) -> None:
        self.open("classic.log")
        figures = self.all("#totals .figure")
        self.assertEqual([figures[3], figures[5]], ["n/a", "n/a"])
        self.assertEqual(self.boxes()[0][1], report("summary", "classic.log")["allocated_bytes"])
        self.click("#timeline-chart")
        self.assertNotIn("major", self.text("#flame-total") + self.text("#collections"))

    def test_100000_contexts_are_pruned_and_totals_stay_exact(self) -> None:
        page = self.open("large.log")
        self.assertLess(page.stat().st_size, 10_000_000)
        self.assertIn("of 100,001 backtraces were pruned", self.text("#flame-notes"))
        self.assertLess(len(self.all("*", "tagName")), 10_000)
        expected = bytes_by_type(report("types", "large.log")["rows"], "allocated_bytes")
        self.assertEqual(self.boxes()[1], ("App.Main ()", sum(expected.values()) - 8))
        self.assertIn("(pruned frames)", dict(self.boxes()))
        self.click("#flame-invert")
        self.assertEqual(self.boxes()[0][1], sum(expected.values()))
        shown = dict(self.boxes(".box.type"))
        self.assertEqual(shown, {name: expected[name] for name in shown})
        self.assertGreater(len(shown), 10)

        # The smallest of all by bytes allocated, but all that was live at the first collection.
        self.find("#timeline-chart").send_keys(Keys.RIGHT)
        self.assertEqual(self.boxes(), [("all", 8), ("Early", 8), ("App.Start ()", 8)])
        self.press("flame", "Live at peak")
        self.assertEqual(self.boxes()[0][1], report("summary", "large.log")["peak_live_bytes"])
