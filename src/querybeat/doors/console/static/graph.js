// Helps to find one's way in a large pipeline.

(() => {
  document.querySelector(".box[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

  // The arrows of the box under the pointer, or with the focus, stand out.
  function trace(box) {
    for (const arrow of document.querySelectorAll(".traced")) arrow.classList.remove("traced");
    if (!box) return;
    for (const arrow of document.querySelectorAll(`[data-ends~="${box.id}"]`)) arrow.classList.add("traced");
  }

  for (const arrival of ["pointerover", "focusin"]) {
    document.addEventListener(arrival, ({ target }) => trace(target.closest("a.box")));
  }
  document.addEventListener("htmx:afterSwap", () => trace(document.querySelector("a.box:is(:hover, :focus-visible)")));
})();
