// The editor's errors, and when its SQL is checked.

(() => {
  const form = document.getElementById("editor");
  const CHECK_AFTER_MS = 900; // A cluster is asked only once the typing has stopped.

  const sqlCheck = () => document.querySelector("[data-check]").dataset;
  const marked = () => [...form.querySelectorAll(".error")].filter((error) => error.textContent);
  const controlOf = (error) => error.parentElement.querySelector("[name]:not([type=hidden])");
  let timer;

  function check() {
    clearTimeout(timer);
    Object.assign(sqlCheck(), { check: "due", work: "" }); // Also if typing cuts this request short.
    htmx.trigger("#checker", "check");
  }

  function checkIfDue() {
    clearTimeout(timer);
    if (sqlCheck().check === "due") timer = setTimeout(check, CHECK_AFTER_MS);
  }

  function goTo(error) {
    const section = error.closest("details");
    if (section) section.open = true;
    const target = error.parentElement === form ? error : (controlOf(error) ?? error);
    if (target === error) error.tabIndex = -1;
    target.focus();
    error.scrollIntoView({ block: "nearest" });
  }

  function linkTo(error) {
    const label = error.closest(".field")?.querySelector("label") ?? error.closest("fieldset")?.querySelector("legend");
    const link = Object.assign(document.createElement("a"), { href: `#${error.id}` });
    link.textContent = (label ? `${label.textContent}: ` : "") + error.textContent.split("\n")[0];
    link.addEventListener("click", (event) => {
      event.preventDefault();
      goTo(error);
    });
    const item = document.createElement("li");
    item.append(link);
    return item;
  }

  function listErrors() {
    document.getElementById("errors").replaceChildren(...marked().map(linkTo));
    for (const error of form.querySelectorAll(".field > .error")) {
      controlOf(error).setAttribute("aria-invalid", Boolean(error.textContent));
    }
  }

  form.addEventListener("input", () => clearTimeout(timer));
  form.addEventListener("htmx:configRequest", ({ detail }) => (detail.parameters.checked = sqlCheck().work));
  document.getElementById("preview").addEventListener("htmx:afterSwap", () => {
    listErrors();
    checkIfDue();
  });
  document.addEventListener("click", ({ target }) => "checks" in target.dataset && check());

  // Only its button saves. Enter in a field, and Ctrl+Enter anywhere, check.
  form.addEventListener("keydown", (event) => {
    const withControl = event.ctrlKey || event.metaKey;
    if (event.key !== "Enter" || !(withControl || event.target.matches("input, select"))) return;
    event.preventDefault();
    check();
  });

  document.addEventListener("DOMContentLoaded", () => {
    listErrors();
    checkIfDue();
    const refusal = document.getElementById("refusal");
    const [first] = marked();
    if (refusal?.matches(".refusal") && first) goTo(first);
    else refusal?.focus();
  });
})();
