// Light or dark: as the system is, until the reader chooses.

function offerThemes() {
  const toggle = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    toggle.setAttribute("aria-pressed", String(isDark));
  };
  apply(system.matches);
  system.addEventListener("change", () => apply(system.matches));
  toggle.addEventListener("click", () => apply(toggle.getAttribute("aria-pressed") !== "true"));
}
