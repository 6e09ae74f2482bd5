// Reads the page's data and fills in each section.

/** @param {PageData} page */
function showReport(page) {
  const { summary, types, timeline } = page;
  const sites = new Sites(page.sites);
  const flameGraph = new FlameGraph(sites, page.end_moment, summary.peak_at_end);
  if (page.native_sites) flameGraph.addNativeViews(new Sites(page.native_sites));
  showVerdict(page, (cause) => flameGraph.find(cause));
  showMemory(page.memory_parts);
  const chart = new Timeline(timeline, sites.data.snapshots, (one) => flameGraph.showSnapshot(one));
  const address = new Address();
  chart.keepIn(address);
  flameGraph.keepIn(address);
  showTypes(types.rows, address);
  showBacktraces(sites, address);
  showCollections(page.collections, address);
  showHolders(page.holders, address);
  showWaste(page.waste, page.holders, address);

  const meanings = `${types.heading} Age is in collections survived.`;
  byId("timeline-omissions").textContent = timeline.omissions.join(" ");
  byId("types-caption").textContent = [meanings, ...types.omissions].join(" ");
  byId("backtraces-caption").textContent = [meanings, ...sites.data.omissions].join(" ");
  byId("colophon").textContent =
    `From ${summary.file}, a ${summary.format}. k, M and G are powers of 1024.`;
  address.follow();
}

/** @param {DumpPageData} page */
function showDumpReport(page) {
  for (const link of document.querySelectorAll("a")) {
    const section = link.dataset.section ?? "";
    if (["verdict", "holders", "waste"].includes(section)) continue;
    link.remove();
    byId(section).remove();
  }
  showDumpVerdict(page);
  const address = new Address();
  showHolders({ ...page.holders, notes: [] }, address);
  showWaste(page.waste, page.holders, address);
  byId("colophon").textContent = `From ${page.leaks.file}. k, M and G are powers of 1024.`;
  address.follow();
}

offerThemes();
/** @type {PageData | DumpPageData} */
const pageData = JSON.parse(byId("report-data").textContent ?? "");
if ("process" in pageData) showDumpReport(pageData);
else showReport(pageData);
