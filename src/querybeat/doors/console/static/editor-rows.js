// The editor's lists of rows, and putting the whole form back as it was after Back or Forward.
// A browser would restore only some of it, and none of the rows that were added.

(() => {
  const form = document.getElementById("editor");
  const GUARD = ["csrf", "once", "pressed", "pressed_on"];
  const KEEP_AFTER_MS = 400; // Browsers limit how often the history may be written.

  const rowsOf = (list) => [...list.querySelectorAll(".row")];
  const fields = () => [...form.querySelectorAll("input, select, textarea")].filter((field) => field.name && !GUARD.includes(field.name));
  const announce = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

  // Never one that was used before, since an answer about that row may be on its way.
  let nextKey = 0;
  function newRowName(list) {
    for (const row of rowsOf(list)) nextKey = Math.max(nextKey, Number(row.id.split("-").pop()) + 1);
    return `${list.id}-${nextKey++}`;
  }

  function addRow(list, name) {
    const template = list.querySelector("template");
    const row = template.content.firstElementChild.cloneNode(true);
    for (const element of [row, ...row.querySelectorAll("*")]) {
      for (const attribute of ["id", "name", "for", "aria-describedby"]) {
        const value = element.getAttribute(attribute);
        if (value) element.setAttribute(attribute, value.replaceAll(`${list.id}-KEY`, name));
      }
    }
    template.before(row);
    return row;
  }

  function fill(field, text) {
    if (field.type === "checkbox") field.checked = Boolean(text);
    else if (field.type === "select-one" && ![...field.options].some((option) => option.value === text)) field.add(new Option(text, text, true, true));
    else field.value = text;
    announce(field);
  }

  form.addEventListener("click", ({ target, detail: clicks }) => {
    if (clicks > 1) return; // The second click would land on the row that has moved up.
    const list = target.closest(".rows");
    if ("adds" in target.dataset) {
      addRow(list, newRowName(list)).querySelector("input, select").focus();
    } else if ("removes" in target.dataset) {
      newRowName(list);
      target.closest(".row").remove();
      list.querySelector("[data-adds]").focus();
      announce(list);
    } else if (target.dataset.fills) {
      swapWithOther(target);
    }
  });

  // After a conflict. The text that gives way takes the other's place, so neither is lost.
  function swapWithOther(button) {
    const field = form.querySelector(`[name="${button.dataset.fills}"]`);
    const isTickBox = field.type === "checkbox";
    const before = isTickBox ? (field.checked ? "on" : "") : field.value;
    fill(field, button.dataset.text);
    button.dataset.text = before;
    button.textContent = "Swap back";
    button.parentElement.querySelector("span").textContent = "In place of:";
    button.parentElement.querySelector("pre").textContent = isTickBox ? (before ? "ticked" : "not ticked") : before || "(empty)";
  }

  function keep() {
    const texts = fields().map((field) => [field.name, field.type === "checkbox" && !field.checked ? "" : field.value]);
    const rows = [...form.querySelectorAll(".rows")].map((list) => [list.id, rowsOf(list).map((row) => row.id)]);
    const open = [...form.querySelectorAll("details")].map((section) => section.open);
    // The form's own address, which opens with a GET even if this page is the answer to a POST.
    history.replaceState({ editor: { user: form.dataset.user, texts, rows, open } }, "", form.getAttribute("action"));
  }

  function restore({ texts, rows, open }) {
    for (const [id, names] of rows) {
      const list = document.getElementById(id);
      if (!list?.querySelector("template")) continue;
      for (const row of rowsOf(list)) row.remove();
      for (const name of names) addRow(list, name);
    }
    const kept = new Map(texts);
    for (const field of fields()) if (kept.has(field.name)) fill(field, kept.get(field.name));
    form.querySelectorAll("details").forEach((section, place) => (section.open ||= open[place]));
  }

  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(keep, KEEP_AFTER_MS);
  });
  for (const [target, leaving] of [[form, "submit"], [window, "beforeunload"]]) {
    target.addEventListener(leaving, () => {
      clearTimeout(timer);
      keep();
    });
  }

  const hasReturned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const kept = history.state?.editor;
  const isTheirs = kept?.user === form.dataset.user; // Another user may have signed in since.
  addEventListener("pageshow", ({ persisted }) => hasReturned && isTheirs && !persisted && restore(kept));
})();
