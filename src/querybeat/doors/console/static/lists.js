// Ticks are kept by schedule, in this entry of the tab's history. So neither Back nor a refresh
// of the list can hand one to another row.

(() => {
  const boxes = () => [...document.querySelectorAll('#ticked [name="id"]')];

  // A schedule that has left the page loses its tick.
  function remember() {
    const ticked = boxes().filter((box) => box.checked).map((box) => box.value);
    history.replaceState({ ...history.state, ticked }, "");
    const all = document.getElementById("tick-all");
    if (!all) return;
    all.checked = ticked.length === boxes().length;
    all.indeterminate = ticked.length > 0 && !all.checked;
    document.getElementById("tick-count").textContent = ticked.length ? `${ticked.length} ticked` : "";
  }

  function restore() {
    const ticked = history.state?.ticked ?? [];
    for (const box of boxes()) box.checked = ticked.includes(box.value);
    remember();
  }

  document.getElementById("ticked")?.addEventListener("change", ({ target }) => {
    if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
    remember();
  });

  // On a slow network, some may have been ticked before this script came.
  if (boxes().some((box) => box.checked)) remember();
  else restore();
  document.addEventListener("htmx:afterSwap", restore);

  // A page that the browser kept whole would show the filter that was typed to leave it.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) document.querySelector(".filters").reset();
  });
})();
