// Reads the page's data and fills in each section.

/** @param {PageData} page */
function showReport(page) {
  const { timeline, backtraces } = page;
  const sites = backtraces && new Sites(backtraces);
  const flameGraph = sites && new FlameGraph(sites, page.native && new Sites(page.native));
  showVerdict(page, flameGraph && ((cause) => flameGraph.find(cause)));
  if (timeline && sites && flameGraph) {
    showSection("timeline", timeline);
    new Timeline(timeline, sites.data.snapshots, flameGraph);
    flameGraph.keepView();
    showBacktraces(sites);
  }
  if (page.types && backtraces) showTypes(page.types, backtraces);
  if (page.collections) showCollections(page.collections);
  showHolders(page.holders);
  for (const id of /** @type {const} */ (["memory", "churn", "tests", "waste"])) {
    if (page[id]) showSection(id, page[id]);
  }
  for (const link of document.querySelectorAll("a")) {
    const id = link.dataset.section ?? "";
    if (id === "flame" ? flameGraph : id in page) continue;
    link.remove();
    byId(id).remove();
  }
}

offerThemes();
showReport(JSON.parse(byId("report-data").textContent ?? ""));
// Tables can be measured once they are in the page, and must be before it is scrolled.
for (const table of document.querySelectorAll(".table")) table.dispatchEvent(new Event("fit"));
address.follow();
