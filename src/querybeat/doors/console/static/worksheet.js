// Keeps the worksheet's form in step with its cluster, and tells when a script has ended.

(() => {
  const WITHOUT_USE = /^(postgres|sqlite|oracle)/;
  const form = document.getElementById("sheet");
  const isRunning = () => form.querySelector("fieldset").disabled;

  function offerDatabase() {
    const { cluster, database } = form.elements;
    const engine = cluster.selectedOptions[0]?.dataset.engine ?? "";
    database.closest(".field").hidden = WITHOUT_USE.test(engine) && !database.value;
  }

  // A database belongs to its cluster, and a setting to its dialect too.
  form.addEventListener("change", ({ target }) => {
    if (!["cluster", "dialect"].includes(target.name)) return;
    if (target.name === "cluster") form.elements.database.value = "";
    for (const box of form.querySelectorAll('[name="setting"]')) box.checked = false;
    offerDatabase();
  });

  // Enter after a database's name must not run the script.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.name === "database") event.preventDefault();
  });

  // Ctrl+Enter would get past the disabled button.
  form.addEventListener("submit", (event) => isRunning() && event.preventDefault());

  let wasRunning = isRunning();
  new MutationObserver(() => {
    if (!wasRunning || isRunning()) return;
    wasRunning = false;
    offerDatabase();
    document.dispatchEvent(new Event("tables-changed"));
  }).observe(document.getElementById("setup"), { childList: true, subtree: true });

  // Pages turn in place, so that the editor keeps its text. A reload stays on the page.
  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    const link = detail.requestConfig.elt;
    if (link.matches(".pager a")) history.replaceState(null, "", link.href);
  });

  // Back fills the fields in after this event.
  addEventListener("pageshow", () => setTimeout(offerDatabase));
  offerDatabase();

  // Ready for the next Run, which the last one's page would otherwise cost a click.
  if (matchMedia("(pointer: fine)").matches && scrollY === 0) sqlEditorOf(form.elements.sql).focusAtEnd();
})();
