// Light or dark: as the system is, until the reader chooses.

function offerThemes() {
  const toggle = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = "";
  /** @param {string} theme */
  const choose = (theme) => {
    chosen = theme === "dark" || theme === "light" ? theme : "";
    const isDark = chosen ? chosen === "dark" : system.matches;
    document.documentElement.classList.toggle("dark", isDark);
    toggle.setAttribute("aria-pressed", String(isDark));
  };
  choose("");
  system.addEventListener("change", () => choose(chosen));
  toggle.addEventListener("click", () =>
    choose(toggle.getAttribute("aria-pressed") === "true" ? "light" : "dark"),
  );
  address.keep("theme", () => chosen, choose);
}
