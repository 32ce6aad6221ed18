// Keeps the count of a backfill's form in step with its fields. Comfort only: the node refuses to
// queue anything but what the button named.

{
  const form = document.getElementById("planner");
  const fields = document.getElementById("asked");
  const status = document.getElementById("counting");

  function markAsStale(words) {
    document.getElementById("plan").setAttribute("aria-busy", "true");
    status.textContent = words;
  }

  function query() {
    const names = new Set([...fields.querySelectorAll("[name]")].map((field) => field.name));
    return new URLSearchParams([...new FormData(form)].filter(([name]) => names.has(name)));
  }

  fields.addEventListener("input", () => {
    htmx.trigger(fields, "htmx:abort");
    markAsStale("Counting…");
  });

  fields.addEventListener("htmx:afterRequest", (event) => {
    if (!event.detail.successful) return;
    status.textContent = "";
    history.replaceState(null, "", `?${query()}`);
  });

  for (const failure of ["htmx:sendError", "htmx:responseError"]) {
    fields.addEventListener(failure, () => markAsStale("It could not be counted. Trying again…"));
  }

  // Back restores the fields as they were left, beside a count that may be older.
  addEventListener("pageshow", (event) => {
    const [arrival] = performance.getEntriesByType("navigation");
    if (!event.persisted && arrival.type === "navigate") return;
    markAsStale("Counting…");
    setTimeout(() => htmx.trigger(fields, "recount"));
  });
}
