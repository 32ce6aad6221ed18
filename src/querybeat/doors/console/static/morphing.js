// hx-swap="morph" and "morphInside" update an element in place. What the user has selected,
// focused, scrolled, opened, ticked or typed there stays. Give rows and fields stable ids.

(() => {
  // The node does not know of these, so its silence about them changes nothing.
  function isUsersOwn(attribute, element) {
    if (attribute === "open") return element.matches("details, dialog");
    if (attribute === "aria-busy") return element.matches("button");
    if (attribute === "checked" || attribute === "selected") return !isForSomethingElse.has(element);
    if (attribute !== "value") return false;
    return element.matches('textarea, [name="once"], input:not([type=hidden], [type=checkbox], [type=radio])');
  }

  // A box without an id may be reused for another row, and must not carry its tick there.
  let isForSomethingElse = new Set();

  function noteReuse(old, next) {
    const differs = (attribute) => old.getAttribute(attribute) !== next.getAttribute(attribute);
    if (old.matches("input, option") && (differs("name") || differs("value"))) isForSomethingElse.add(old);
  }

  // Setting a text would drop the selection in it. A log grows at its end, and loses its start.
  function changeAroundSelection(node, text) {
    const selection = getSelection();
    if (node.data === text || selection.isCollapsed || !selection.containsNode(node, true)) return;
    const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
    const start = startContainer === node ? startOffset : 0;
    const end = endContainer === node ? endOffset : node.length;
    const selected = node.data.slice(start, end);
    let place = text.lastIndexOf(selected, start);
    if (place < 0) place = text.indexOf(selected);
    if (place < 0 || !selected) return;
    node.replaceData(end, node.length, text.slice(place + selected.length));
    node.insertData(0, text.slice(0, place));
    node.deleteData(place, start);
    // Text that is put in at the very start of a selection joins it.
    if (startContainer === node && start === 0) selection.getRangeAt(0).setStart(node, place);
  }

  function purposeOf(element) {
    if (element.matches("a")) return element.getAttribute("href");
    return element.matches("button") && element.form ? `${element.form.getAttribute("action")} ${element.value}` : null;
  }

  // Enter must never press the Rerun that has taken the place of a focused Cancel.
  function refocus(focused, purpose, region) {
    if (!purpose || (document.activeElement === focused && purposeOf(focused) === purpose)) return;
    focused.blur();
    const same = [...region.querySelectorAll("a, button")].find((each) => purposeOf(each) === purpose);
    same?.focus({ preventScroll: true });
  }

  function isFollowed(log) {
    const selection = getSelection();
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    return isAtEnd && (selection.isCollapsed || !selection.containsNode(log, true));
  }

  function showEndOfLog() {
    const log = document.getElementById("log");
    if (log) log.scrollTop = log.scrollHeight;
  }

  function morph(target, fragment, morphStyle) {
    const log = document.getElementById("log");
    const followsLog = !log || isFollowed(log);
    const focused = document.activeElement;
    const purpose = target.contains(focused) && purposeOf(focused);
    isForSomethingElse = new Set();
    Idiomorph.morph(target, [...fragment.childNodes], {
      morphStyle,
      callbacks: {
        beforeAttributeUpdated: (attribute, element) => !isUsersOwn(attribute, element),
        beforeNodeMorphed(old, next) {
          if (old instanceof Text) changeAroundSelection(old, next.data);
          if (old instanceof Element) noteReuse(old, next);
        },
      },
    });
    refocus(focused, purpose, target);
    if (followsLog) showEndOfLog();
    htmx.process(target);
    return [];
  }

  htmx.defineExtension("morph", {
    isInlineSwap: (style) => style === "morph",
    handleSwap(style, target, fragment) {
      if (style === "morph") return morph(target, fragment, "outerHTML");
      if (style === "morphInside") return morph(target, fragment, "innerHTML");
      return false;
    },
  });

  showEndOfLog();
})();
