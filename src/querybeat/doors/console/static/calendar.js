// Picks a range of the calendar's cells, and lists its slots beneath. Without this, a cell is a
// link to the same list.

{
  const panel = document.getElementById("picked");
  const cells = () => [...document.querySelectorAll(".calendar a")];
  const cellOf = (event) => event.target.closest?.(".calendar a");

  // Cells are known by id, which outlasts a refresh. An open range takes the next pick as its end.
  let range = history.state?.range ?? null; // { anchor, end, isOpen }
  let cursor = range?.end;
  let pressed = null; // Where a mouse went down.
  let loading = null;

  function pickedCells() {
    if (!range) return [];
    const [first, last] = [range.anchor, range.end].sort();
    return cells().filter((cell) => first <= cell.id && cell.id <= last);
  }

  function paint() {
    const all = cells();
    const picked = new Set(pickedCells());
    const tabStop = document.getElementById(cursor) ?? all.findLast((cell) => cell.dataset.state) ?? all[0];
    for (const cell of all) {
      cell.tabIndex = cell === tabStop ? 0 : -1;
      cell.setAttribute("role", "button");
      cell.setAttribute("aria-pressed", picked.has(cell));
    }
  }

  function say(words) {
    panel.replaceChildren(Object.assign(document.createElement("p"), { className: "card quiet", textContent: words }));
  }

  async function list() {
    loading?.abort();
    const picked = pickedCells();
    if (!picked.length) return panel.replaceChildren();
    const address = new URL(picked[0].href);
    address.searchParams.set("to", picked.at(-1).dataset.to);
    // The old list goes at once, or its button would backfill a range that is no longer picked.
    say(`${picked[0].dataset.from} up to ${picked.at(-1).dataset.to}: reading its slots…`);
    const { signal } = (loading = new AbortController());
    try {
      const reply = await fetch(address, { signal, headers: { "HX-Request": "true" } });
      const card = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("stretch");
      if (card) panel.replaceChildren(card);
      else say("Its slots could not be read. Load the page again.");
    } catch {
      if (!signal.aborted) say("The node does not answer. Pick the range again.");
    }
  }

  function settle(picked) {
    range = picked;
    history.replaceState({ range }, "");
    paint();
    list();
  }

  function pick(cell, extend) {
    cursor = cell.id;
    if (range && (range.isOpen || extend)) settle({ anchor: range.anchor, end: cell.id, isOpen: false });
    else settle({ anchor: cell.id, end: cell.id, isOpen: true });
  }

  document.addEventListener("click", (event) => {
    const cell = cellOf(event);
    if (!cell || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.detail < 2 || cell.id !== range?.end) pick(cell, event.shiftKey);
  });

  // A finger that drags scrolls, so touch picks by two taps.
  document.addEventListener("pointerdown", (event) => {
    const cell = cellOf(event);
    pressed = cell && event.pointerType === "mouse" && event.button === 0 ? { id: cell.id, hasMoved: false } : null;
  });

  document.addEventListener("pointerover", (event) => {
    const cell = cellOf(event);
    if (!pressed || !cell || (cell.id === pressed.id && !pressed.hasMoved)) return;
    pressed.hasMoved = true;
    range = { anchor: pressed.id, end: cell.id, isOpen: false };
    paint();
  });

  document.addEventListener("pointerup", () => {
    if (pressed?.hasMoved) settle(range);
    pressed = null;
  });

  function neighbour(cell, key) {
    const all = cells();
    const along = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (along) return all[all.indexOf(cell) + along];
    const column = cell.parentElement.cellIndex;
    const inColumn = all.filter((other) => other.parentElement.cellIndex === column);
    return inColumn[inColumn.indexOf(cell) + (key === "ArrowUp" ? -1 : 1)];
  }

  document.addEventListener("keydown", (event) => {
    const cell = cellOf(event);
    if (event.key === "Escape" && range) return settle(null);
    if (!cell || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " " || event.key === "Enter") {
      event.preventDefault();
      pick(cell, event.shiftKey);
    } else if (event.key.startsWith("Arrow")) {
      event.preventDefault();
      const next = neighbour(cell, event.key) ?? cell;
      const anchor = range?.end === cell.id ? range.anchor : cell.id;
      cursor = next.id;
      if (event.shiftKey) settle({ anchor, end: next.id, isOpen: false });
      else paint();
      next.focus();
    }
  });

  document.addEventListener("htmx:afterSwap", paint);
  paint();
  list();
}
