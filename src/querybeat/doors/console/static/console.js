// Comforts only: every page but the load chart and the live preview works without this.

function showEndOfLog() {
  const log = document.getElementById("log");
  if (log) log.scrollTop = log.scrollHeight;
}

// A refresh would take away a selection, the keyboard's place, or the part of a log being read.
function isInUse(region) {
  const selection = getSelection();
  const log = region.querySelector("#log");
  const readsBack = log && log.scrollHeight - log.scrollTop - log.clientHeight > 40;
  const selects = !selection.isCollapsed && region.contains(selection.anchorNode);
  return readsBack || selects || region.querySelector(":focus-visible");
}

document.addEventListener("htmx:beforeRequest", (event) => {
  const region = event.detail.elt;
  if ("live" in region.dataset && (document.hidden || isInUse(region))) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", (event) => {
  const wasReplaced = event.detail.xhr.status === 0 && !("live" in event.detail.elt.dataset);
  if (!wasReplaced) document.getElementById("stale").hidden = Boolean(event.detail.successful);
});

document.addEventListener("htmx:afterSwap", showEndOfLog);
showEndOfLog();

document.addEventListener("change", (event) => {
  const { form, checked, dataset } = event.target;
  if (!dataset.ticks) return;
  for (const box of form.querySelectorAll(`[name="${dataset.ticks}"]`)) box.checked = checked;
});

document.addEventListener("keydown", (event) => {
  const isSend = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (isSend && event.target.matches("textarea")) event.target.form.requestSubmit();
});
