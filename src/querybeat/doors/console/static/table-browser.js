// The worksheet's tree of databases, tables and columns. Each list is fetched when it is opened,
// and a click on a name writes it into the editor.

(() => {
  const MOST_SHOWN = 500;
  const form = document.getElementById("sheet");
  const panel = document.getElementById("tables");
  const filter = panel.querySelector("input");
  const names = () => new SqlNames(form.elements.sql);

  // By path. The tab remembers them from one Run's page to the next.
  const OPENED = "querybeat-opened-tables";
  const opened = new Set(JSON.parse(sessionStorage.getItem(OPENED) ?? "[]"));
  const keyOf = (path) => JSON.stringify([form.elements.cluster.value, ...path.map(({ name }) => name)]);
  let current; // The database in which a bare name is looked for.

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const remark = (text) => element("li", { className: "remark" }, text);

  function write(path) {
    const [database, table] = path;
    const isQualified = path.length === 2 && database.name !== current;
    sqlEditorOf(form.elements.sql).insert(isQualified ? `${database.written}.${table.written}` : path.at(-1).written);
  }

  function opener(item, path) {
    const button = element("button", { type: "button", className: "plain opener", ariaLabel: `Open ${path.at(-1).name}` });
    const show = (isOpen) => {
      button.ariaExpanded = isOpen;
      item.querySelector("ul")?.remove();
      if (isOpen) fill(item.appendChild(element("ul", { className: "names" })), path);
    };
    button.addEventListener("click", () => {
      const isOpen = button.ariaExpanded !== "true";
      isOpen ? opened.add(keyOf(path)) : opened.delete(keyOf(path));
      sessionStorage.setItem(OPENED, JSON.stringify([...opened]));
      show(isOpen);
    });
    show(opened.has(keyOf(path)) || (path.length === 1 && path[0].name === current));
    return button;
  }

  function entry(path) {
    const { name, detail } = path.at(-1);
    const item = element("li");
    const line = item.appendChild(element("div", { className: "line" }));
    if (path.length < 3) line.append(opener(item, path));
    line.append(element("button", { type: "button", className: "plain", onclick: () => write(path) }, name));
    if (path.length === 3 || detail === "view") line.append(element("small", {}, detail));
    return item;
  }

  // The filter is for tables, of which there may be thousands.
  async function fill(list, path) {
    const turn = (list.turn = Symbol());
    if (!list.firstChild) list.append(remark("Loading…"));
    const { found, error } = await names().list(...path.map(({ name }) => name));
    if (list.turn !== turn) return;
    const wanted = path.length === 1 ? filter.value.trim().toLowerCase() : "";
    const matching = found.filter(({ name }) => name.toLowerCase().includes(wanted));
    list.replaceChildren(...matching.slice(0, MOST_SHOWN).map((each) => entry([...path, each])));
    if (matching.length > MOST_SHOWN) list.append(remark(`And ${matching.length - MOST_SHOWN} more.`));
    if (!matching.length) list.append(remark(error ?? (found.length ? "None matches." : "None that you may see.")));
  }

  let shownFor;

  async function showAll() {
    const root = panel.querySelector("ul");
    const place = (shownFor = names());
    root.replaceChildren(remark("Loading…"));
    const [databases, inUse] = [await place.databases(), await place.database()];
    if (shownFor !== place) return;
    current = inUse;
    form.elements.database.placeholder = databases.find((each) => each.is_default)?.name ?? "";
    document.getElementById("databases").replaceChildren(...databases.map(({ name }) => new Option(name)));
    fill(root, []);
  }

  // Back may fill the fields in after the first look.
  function followForm() {
    if (JSON.stringify(names()) !== JSON.stringify(shownFor)) showAll();
  }

  form.addEventListener("change", followForm);
  addEventListener("pageshow", () => setTimeout(followForm));
  document.addEventListener("tables-changed", showAll);
  filter.addEventListener("input", () => fill(panel.querySelector("ul"), []));
  panel.querySelector("header button").addEventListener("click", () => document.dispatchEvent(new Event("tables-changed")));
  panel.hidden = false;
  showAll();
})();
