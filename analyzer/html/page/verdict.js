// The top of the page: the verdict, how the run ended, and its totals.

/** @param {Overview} overview */
function showOverview({ command, source, facts, state, tiles }) {
  const brief = command.replace(/ --profile=heap-buddy\S*/, "");
  document.title = `${brief} – heap-buddy`;
  byId("command").textContent = brief;
  byId("command").title = command;
  byId("state").hidden = state === null;
  byId("state").textContent = state?.text ?? "";
  if (state) byId("state").classList.add(state.tone);
  byId("run").textContent = facts.join(" · ");
  for (const { title, exact, figure, detail } of tiles) {
    const value = element("dd", "figure", figure);
    value.title = formatCount(exact);
    const parts = [element("dt", "", title), value, element("dd", "caption", detail)];
    byId("totals").append(element("div", "card", ...parts));
  }
  byId("colophon").textContent = `From ${source}. k, M and G are powers of 1024.`;
}

/**
 * @param {PageData} page
 * @param {((cause: Cause) => void) | undefined} onFind
 */
function showVerdict({ overview, verdict }, onFind) {
  showOverview(overview);
  const [first, ...blocks] = verdict.blocks;
  byId("headline").textContent = verdict.headline;
  byId("evidence").textContent = first.paragraphs.join(" ").slice(verdict.headline.length);
  byId("causes").classList.add(verdict.is_leak ? "bad" : "warning");
  byId("causes").append(
    ...outlineElements("cause", blocks, ({ cause }, card) => {
      if (cause) adornCause(card, cause, onFind);
    }),
  );
  byId("notes").append(...noteElements(verdict.notes));
}
