"""The page as a place to work: its address, search, timeline, holders, waste and narrow layout."""

import re

from selenium.webdriver import ActionChains, Keys

from page import PageTest, heap_buddy, shared_browser

# What a reader sees of the view: the controls, and the content that they govern.
VIEW_SCRIPT = """
const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
return [
  all("input", (one) => (one.type === "checkbox" ? one.checked : one.value)),
  all("#flame [aria-pressed=true], [aria-sort], .status, #timeline-range, #types td",
      (one) => one.textContent),
  all(".holder", (one) => one.checkVisibility() && one.textContent).filter(Boolean),
  all(".box", (one) => [one.ariaLabel, one.className, one.ariaSelected]),
  all(".snapshot.chosen", (one) => one.dataset.gc),
  all("details[open] > summary, #timeline-legend, #memory td", (one) => one.textContent),
  all("#theme", (one) => one.ariaPressed),
];
"""

# The cells of tables that are hidden, or reach beyond their section.
LOST_CELLS_SCRIPT = """
return [...document.querySelectorAll("th, td")].filter((cell) => {
  const {width, right} = cell.getBoundingClientRect();
  return width === 0 || right > cell.closest("section").getBoundingClientRect().right;
}).map((cell) => cell.textContent);
"""


class Addresses(PageTest):
    def view(self) -> object:
        self.settle()
        return self.browser.execute_script(VIEW_SCRIPT)

    def test_back_forward_reload_and_links_restore_each_step(self) -> None:
        self.open("till.log")
        views = [self.view()]
        for step in (
            lambda: self.press("flame", "Live at end"),
            lambda: self.click("#flame-mine"),
            lambda: self.click(".box[aria-label^='Till.Checkout']"),
            lambda: self.find(".box[tabindex='0']").send_keys(Keys.DOWN),
            lambda: self.find("#flame-search").send_keys("receipt & co"),
            lambda: self.find("#timeline-chart").send_keys(Keys.RIGHT, Keys.RIGHT, "+"),
            lambda: self.press("types", "Live objects"),
            lambda: self.find("#types-filter").send_keys("string"),
            lambda: self.click("#theme"),
            lambda: self.click(".cause summary"),
            lambda: self.press("memory", "Growth"),
            lambda: self.press("collections", "Median"),
            lambda: self.click("#backtraces summary"),
            lambda: self.click("#timeline-holders"),
            lambda: self.click("#holders summary"),
        ):
            step()
            self.assertNotEqual(self.view(), views[-1])
            views.append(self.view())
        self.wait_until(lambda: "_holder0" in self.browser.current_url)
        link = self.browser.current_url

        self.browser.refresh()
        self.assertEqual(self.view(), views[-1])
        for earlier in reversed(views[:-1]):
            self.browser.back()
            self.assertEqual(self.view(), earlier)
        self.browser.forward()
        self.assertEqual(self.view(), views[1])
        self.browser.get("about:blank")
        self.browser.get(link)
        self.assertEqual(self.view(), views[-1])
        self.assertTrue(self.is_in_sight("#holders summary"))

    def test_the_place_is_kept_and_marked_in_the_menu(self) -> None:
        def place() -> tuple[object, list[str]]:
            self.settle()
            return self.browser.execute_script("return scrollY"), self.all("[aria-current=true]")

        self.open("till.log")
        self.browser.execute_script("document.querySelector('#types tbody').scrollIntoView()")
        self.wait_until(lambda: "#types?at=" in self.browser.current_url)
        there, link = place(), self.browser.current_url
        self.assertEqual(there[1], ["Types"])
        self.browser.refresh()
        self.assertEqual(place(), there)
        self.find("nav [data-section=waste]").click()
        self.assertEqual(place()[1], ["Waste"])
        self.browser.back()
        self.assertEqual(place(), there)
        self.browser.get("about:blank")
        self.browser.get(link)
        self.assertEqual(place(), there)

    def test_more_rows_and_sorting_keep_open_rows_and_the_focus(self) -> None:
        self.open("till.log")
        self.click("#backtraces summary")
        opened = self.all("#backtraces [open]")
        self.press("backtraces", "Show more")
        self.assertEqual(self.all("#backtraces [open]"), opened)
        self.assertTrue(self.is_in_sight("#backtraces tr:nth-child(16):focus"))
        self.press("backtraces", "Objects")
        self.assertEqual(self.all("#backtraces [open]"), opened)
        self.assertEqual(self.all(":focus"), ["Objects"])

    def test_navigation_keeps_the_view(self) -> None:
        self.open("till.log", "#flame?view=live-at-end")
        self.assertTrue(self.is_in_sight("#flame-title"))
        self.click("nav [data-section=backtraces]")
        self.assertTrue(self.browser.current_url.endswith("#backtraces?view=live-at-end"))
        self.assertTrue(self.is_in_sight("#backtraces-title"))
        self.browser.back()
        self.wait_until(lambda: self.is_in_sight("#flame-title"))

    def test_a_mangled_address_shows_the_usual_view(self) -> None:
        self.open("till.log")
        usual = self.view()
        self.open("till.log", "#%?view=x&zoom=9e9.x&box=-&ms=1-x&gc=-1&types-sort=x&types-rows=-1"
                  "&at=x&theme=x&open=_x&flame-top=x")
        self.assertEqual(self.view(), usual)


class Findings(PageTest):
    """Depot.cs, built as the assembly Microsoft.Depot."""

    def test_waste_agrees_with_the_command_and_has_no_values(self) -> None:
        page = self.open("depot.log")
        titles = re.findall(r"(?m)^\d.*", heap_buddy("waste", "depot.log"))
        self.assertEqual(self.all("#waste h3")[:8], titles)
        for words in ("copies of equal strings", "Depot.Labels", "Depot.cs:26"):
            self.assertIn(words, self.text("#waste .finding"))
        self.assertIn("swordfish", heap_buddy("waste", "depot.log"))
        self.assertNotIn("swordfish", page.read_text())

    def test_holders_name_the_largest_and_the_sharing_roots(self) -> None:
        self.open("depot.log")
        shelves = [row for row in self.all(".holder > .name") if re.match(r"\S*Shelf(#|l)", row)]
        self.assertEqual(len(shelves), 2)
        self.assertRegex(shelves[1], r"largest #\d+, 48.9 kB")
        self.assertIn("2,000,000", heap_buddy("inspect", "depot.log", shelves[0].split("#")[1]))
        [shared] = [root for root in self.all("#holders .root") if "Inbound" in root]
        self.assertRegex(shared, r"^shared by static \S*Depot.\w+ and static \S*Depot.\w+$")
        self.assertIn("Outbound", shared)

    def test_search_finds_what_the_page_shows(self) -> None:
        self.open("depot.log")
        for text, found in (
            (" depot.stock  ", "Acme.Storage.Depot.Stock (int)"),
            ("Depot.Stock (int)", "Acme.Storage.Depot.Stock (int)"),
            ("new Crate", "new Acme.Storage.Crate ()"),
            ("Depot.cs:26", "Acme.Storage.Depot.Label ()"),
        ):
            self.retype("#flame-search", text)
            self.assertEqual([name for name, _ in self.boxes(".box.match")], [found], text)
        self.retype("#types-filter", "List<Shelf> ")
        self.assertEqual(self.column("types", 2), [1])
        self.retype("#backtraces-filter", "depot.cs")
        self.assertIn(20_000, self.column("backtraces", 2))

    def test_names_are_shortened_by_their_parts(self) -> None:
        self.open("depot.log")
        self.assertIn("Bestellung[]", self.all(".box.type"))
        self.assertIn("Repo.Load<T>", self.all(".box.own"))
        self.retype("#types-filter", "größe")
        self.assertEqual(self.all("#types .namespace"), ["Café.", "Größe."])

    def test_a_copied_row_or_line_finds_its_row(self) -> None:
        self.open("depot.log")
        for section in ("types", "backtraces"):
            for row in self.all(f"#{section} tbody tr", "innerText")[:4]:
                for copied in (row, *(line for line in row.split("\t")[0].splitlines() if line)):
                    self.paste(f"#{section}-filter", copied)
                    self.assertIn(row, self.all(f"#{section} tbody tr", "innerText"), copied)
        self.paste("#backtraces-filter", "Acme.Storage.Depot.Stock (int)  Depot.cs:21")
        self.assertIn(20, self.column("backtraces", 2))
        self.assertNotIn(20_000, self.column("backtraces", 2))

    def test_search_leads_to_a_box_too_narrow_to_draw(self) -> None:
        self.open("depot.log")
        self.retype("#flame-search", "^Shelf$")
        self.assertEqual(self.all(".box.match"), [])
        self.assertEqual(self.all(".box.leads"), ["all", "Depot.Main", "Depot.Stock"])
        self.find("#flame-search").send_keys(Keys.ENTER)
        self.assertEqual(self.boxes(".box.match[aria-selected]"), [("Acme.Storage.Shelf", 20 * 24)])
        self.assertTrue(self.is_in_sight(".box.match"))

    def test_another_view_keeps_the_zoom(self) -> None:
        self.open("depot.log")
        self.click(".box[aria-label^='Acme.Storage.Depot.Label']")
        self.press("flame", "Live at peak")
        self.assertEqual(self.all(".box.outer"), ["Depot.Main", "all"])
        self.assertEqual(self.all(".box[aria-selected]"), ["Depot.Label"])

    def test_my_code_is_mine_whatever_its_name(self) -> None:
        self.open("depot.log", "#flame?mine=1")
        self.assertIn("Acme.Storage.Depot.Label ()", dict(self.boxes(".box.own")))
        self.assertEqual(self.all(".box.framework"), [])
        self.open("depot.log", "#flame?mine=1", "--mine=mscorlib")
        self.assertNotIn("Acme.Storage.Depot.Label ()", dict(self.boxes()))

    def test_find_zooms_to_the_backtrace_and_reset_undoes_it(self) -> None:
        self.open("till.log", "#verdict?invert=1&search=coupon")
        self.press("causes", "Find in flame graph")
        self.assertEqual(set(dict(self.boxes(".box.outer"))), {"all", "Till.Main (string[])"})
        self.assertEqual(self.boxes("[aria-selected]"), [("Receipt", 12_000 * 1016)])
        self.assertTrue(self.is_in_sight("[aria-selected]"))
        self.press("flame", "Reset zoom")
        self.assertEqual(self.boxes(".box.outer"), [])


class Timeline(PageTest):
    """marked.log: a collection a second for 150 s, two marks, and a long pause that was forced."""

    def setUp(self) -> None:
        self.open("marked.log")

    def test_hover_snaps_and_keys_reach_every_point(self) -> None:
        chart = self.reach(self.find("#timeline-chart"))
        ActionChains(self.browser).move_to_element_with_offset(chart, 0, -190).perform()
        self.assertRegex(self.text("#tooltip"), r"After collection [67]\d ")
        self.assertEqual(self.find(".dot").get_attribute("r"), "4")
        chart.send_keys(Keys.HOME)
        for gc in range(1, 5):
            chart.send_keys(Keys.RIGHT)
            self.assertIn(f"After collection {gc} ", self.text("#tooltip"))
        chart.send_keys(Keys.END)
        self.assertIn("since the mark <b>logout</b>", self.text("#tooltip"))
        self.assertIn("forced by the profiler", self.all("#timeline-point")[0])

    def point_at(self, share: float, top: int) -> ActionChains:
        """At that share of the time shown, and that far down the chart."""
        chart = self.reach(self.find("#timeline-chart"))
        width, height = chart.rect["width"], chart.rect["height"]
        left = 62 + share * (width - 62 - 12)
        return ActionChains(self.browser).move_to_element_with_offset(
            chart, int(left - width / 2), int(top - height / 2))

    def test_the_whole_of_a_bar_describes_its_collection(self) -> None:
        self.open("pauses.log", "#timeline?ms=1000-2000")
        for top in (100, 385):
            self.point_at(0.85, top).perform()
            self.assertRegex(self.text("#tooltip"), r"(?s)^After collection 0 .*900 ms$")

    def test_a_click_stays_in_the_zoom_and_shows_its_result(self) -> None:
        self.open("pauses.log", "#timeline?ms=1950-2950")
        shown = self.text("#timeline-range")
        self.point_at(0.99, 100).click().perform()
        self.assertIn("after collection 1 ", self.text("#flame-total"))
        self.assertEqual(self.text("#timeline-range"), shown)
        self.assertTrue(self.is_in_sight("#flame-total") and self.is_in_sight(".box"))

        self.open("pauses.log", "#timeline?ms=2100-2900")
        self.point_at(0.5, 100).click().perform()
        self.assertIn("no snapshot", self.text("#timeline-range"))
        self.assertIn("allocated in all", self.text("#flame-total"))

    def test_the_pause_at_shutdown_is_not_the_longest(self) -> None:
        self.open("pauses.log")
        self.assertEqual(self.all("#collections-table td:nth-child(5)"),
                         ["900 ms", "1.00 ms", "2.00 s"])

    def test_marks_are_drawn_as_text(self) -> None:
        self.assertEqual(self.all("#timeline-chart .mark"), ["login", "<b>logout</b>"])

    def test_axes_are_round(self) -> None:
        self.assertLessEqual({"1 MB", "15 s", "1 min 30 s"}, set(self.all(".axes text")))
        for _ in range(12):
            for label in self.all("#timeline .axes text"):
                self.assertNotRegex(label, r"\d{4} |\.\d+ (min|h)|^0\.\d+ s")
            self.find("#timeline-chart").send_keys("+")

    def test_a_forced_pause_is_marked_and_never_the_longest(self) -> None:
        self.assertEqual(self.all("#collections-table td:nth-child(5)")[0], "1.00 ms")
        self.assertEqual(self.all("#collections tr")[2], "all150150 ms" + "1.00 ms" * 4)
        self.assertIn("1 ms", self.all(".axes text"))
        self.assertTrue(self.find("path.series-aside").get_attribute("d"))
        self.press("collections", "GC")
        self.assertIn("exit (forced)", self.text("#collections-table tbody tr"))


class Widths(PageTest):
    def test_nothing_is_lost_or_squeezed(self) -> None:
        self.addCleanup(shared_browser().set_size, *self.WINDOW)
        for width in (400, 800, 1300):
            shared_browser().set_size(width, 900)
            self.open("till.log")
            self.assertEqual(self.all("html", "scrollWidth"), self.all("html", "clientWidth"))
            self.assertGreater(self.find(".cause dd").rect["width"], width / 2)
            self.assertLess(self.find(".cause").rect["height"], 700)
            self.assertEqual(self.browser.execute_script(LOST_CELLS_SCRIPT), [])
            for section in ("waste", "flame"):
                self.assertTrue(self.is_in_sight(f"nav [data-section={section}]"))
                self.click(f"nav [data-section={section}]")
                self.assertTrue(self.is_in_sight(f"#{section}-title"))
            self.press("causes", "Find in flame graph")
            self.assertTrue(self.is_in_sight("[aria-selected]"))
