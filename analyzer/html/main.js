// Reads the page's data and fills in each section.

import { showBacktraces, showTypes } from "./allocations.js";
import { showCollections } from "./collections.js";
import { byId } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { showHolders } from "./holders.js";
import { Sites } from "./sites.js";
import { offerThemes } from "./theme.js";
import { Timeline } from "./timeline.js";
import { showVerdict } from "./verdict.js";

/** @param {Overview} overview */
function showReport(overview) {
  const { summary, types, timeline } = overview;
  const sites = new Sites(overview.sites);
  const flameGraph = new FlameGraph(sites, overview.end_moment, summary.peak_at_end);
  showVerdict(overview, (suspect) => flameGraph.findLive(suspect.type, suspect.gc));
  new Timeline(timeline, sites.data.snapshots, (snapshot) => flameGraph.showSnapshot(snapshot));
  showTypes(types.rows);
  showBacktraces(sites);
  showCollections(overview.collections);
  showHolders(overview.holders);

  const meanings = `${types.heading} Age is in collections survived.`;
  byId("timeline-omissions").textContent = timeline.omissions.join(" ");
  byId("types-caption").textContent = [meanings, ...types.omissions].join(" ");
  byId("backtraces-caption").textContent = [meanings, ...sites.data.omissions].join(" ");
  byId("colophon").textContent =
    `From ${summary.file}, a ${summary.format}. k, M and G are powers of 1024.`;
}

offerThemes();
showReport(JSON.parse(byId("report-data").textContent ?? ""));
