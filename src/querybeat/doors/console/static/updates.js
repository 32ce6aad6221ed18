// Watches all that htmx fetches: says when updates have stopped, tries again, and says when they are back.
// A page shows a refusal itself by swapping it in, or by setting `isError` to false in htmx:beforeSwap.

(() => {
  const RETRY_MS = 3000;
  const POLL_TIMEOUT_MS = 15000;
  const PREVIEW_TIMEOUT_MS = 60000; // It may have to wait for a cluster.
  const BACK_SHOWS_MS = 4000;

  const stale = document.getElementById("stale");
  const fresh = document.getElementById("fresh");
  const failing = new Map(); // Each element whose last request failed, with the timer of its retry.
  const polled = new WeakSet();
  let isPressing = false;

  const isAct = (request) => request.verb !== "get" && ["click", "submit"].includes(request.triggeringEvent?.type);
  const isPoll = (element) => /\bevery\b/.test(element.getAttribute("hx-trigger") ?? "");
  const refresh = (element, verb, path) => htmx.ajax(verb, path, { source: element }).catch(() => {});

  // Another tab may have signed in as someone else, whose data and forms do not belong on this page.
  function isAnotherUsers() {
    const cookie = document.querySelector("script[data-cookie]")?.dataset.cookie;
    return Boolean(cookie) && !document.cookie.split("; ").includes(cookie);
  }

  function reasonOf(xhr) {
    if (xhr.status === 401) return "Your sign-in has ended.";
    if (xhr.status === 200) return "Another user has signed in. Load the page again.";
    const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
    return page.getElementById("problem")?.textContent ?? "The node does not answer.";
  }

  // An act is never sent again but by the user.
  function retryLater(element, request) {
    function retry() {
      if (!element.isConnected) recover(element);
      else if (isAct(request)) retryLater(element, request);
      else refresh(element, request.verb, request.path);
    }
    clearTimeout(failing.get(element));
    failing.set(element, setTimeout(retry, RETRY_MS));
  }

  function fail(element, request, xhr) {
    retryLater(element, request);
    const what = isAct(request) ? "That may not have been done." : "This page has stopped updating.";
    const words = `${what} ${reasonOf(xhr)}`;
    if (stale.firstChild.textContent !== words) stale.firstChild.textContent = words;
    stale.querySelector("a").hidden = xhr.status !== 401;
    stale.hidden = false;
    fresh.hidden = true;
  }

  function recover(element) {
    clearTimeout(failing.get(element));
    if (!failing.delete(element) || failing.size) return;
    stale.hidden = true;
    fresh.hidden = false;
    setTimeout(() => (fresh.hidden = true), BACK_SHOWS_MS);
  }

  function refreshAll() {
    for (const region of document.querySelectorAll("[data-live]")) refresh(region, "get", region.getAttribute("hx-get"));
  }

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (!isAct(detail)) detail.timeout ||= isPoll(detail.elt) ? POLL_TIMEOUT_MS : PREVIEW_TIMEOUT_MS;
  });

  document.addEventListener("htmx:beforeRequest", (event) => {
    const { elt } = event.detail;
    // An update took the attributes away, as when a run has ended, but htmx keeps its timer.
    const hasEnded = polled.has(elt) && !elt.hasAttribute("hx-get");
    if (hasEnded || (isPoll(elt) && document.hidden && !failing.has(elt))) event.preventDefault();
  });

  document.addEventListener("htmx:beforeSend", ({ detail }) => {
    const { elt, xhr, requestConfig } = detail;
    if (isPoll(elt)) polled.add(elt);
    xhr.addEventListener("load", () => (detail.failed ? fail(elt, requestConfig, xhr) : recover(elt)));
    for (const mishap of ["error", "timeout"]) xhr.addEventListener(mishap, () => fail(elt, requestConfig, xhr));
    xhr.addEventListener("abort", () => failing.has(elt) && retryLater(elt, requestConfig));
  });

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (isAnotherUsers()) Object.assign(detail, { shouldSwap: false, isError: true });
    // Between press and release nothing may move, or the click would miss. The next poll makes up for it.
    if (isPressing && isPoll(detail.requestConfig.elt)) detail.shouldSwap = false;
  });
  addEventListener("pointerdown", (event) => (isPressing = event.button === 0), true);
  for (const release of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
    addEventListener(release, () => setTimeout(() => (isPressing = false)));
  }

  document.addEventListener("querybeat:returned", refreshAll);
  document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
})();
