// Back and Forward show a stored page without asking the node. This runs before anything is drawn,
// and lets such a page show only while its user is still the one who is signed in.

(() => {
  const { cookie } = document.currentScript.dataset;

  function leaveUnlessTheirs() {
    if (document.cookie.split("; ").includes(cookie)) return;
    document.documentElement.hidden = true;
    document.title = "Querybeat";
    location.replace(location.pathname + location.search);
  }

  const isStored = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (isStored) leaveUnlessTheirs();

  addEventListener("pageshow", (event) => {
    if (!isStored && !event.persisted) return;
    if (event.persisted) leaveUnlessTheirs();
    document.getElementById("notices").replaceChildren(); // They were about an earlier act.
    document.dispatchEvent(new Event("querybeat:returned"));
  });
})();
