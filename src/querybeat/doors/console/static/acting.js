// The browser's half of acting once (see once.py), and buttons that show that they are busy.

(() => {
  const busy = new Map(); // Each form that is on its way, with its button.

  const isPost = (form) => form?.getAttribute("method")?.toLowerCase() === "post";
  const keyOf = (form) => form?.querySelector('[name="once"]');

  function renewKeys(root) {
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (const field of root.querySelectorAll('[name="once"]:not([data-fixed])')) field.value = key;
  }

  function begin(form, button) {
    end(form);
    busy.set(form, button);
    button?.setAttribute("aria-busy", "true");
  }

  function end(form) {
    busy.get(form)?.removeAttribute("aria-busy");
    busy.delete(form);
  }

  function endAll() {
    for (const form of busy.keys()) end(form);
  }

  const buttonOf = (form, event) => event.submitter ?? form.querySelector("button:not([type=button])");

  function labelOf(field) {
    // The SQL editor takes the label away from its textarea.
    const label = field.labels[0] ?? field.closest(".field")?.querySelector("label");
    const words = field.getAttribute("aria-label")?.replace(/^Tick /, "") ?? label?.textContent.trim() ?? field.name;
    const list = field.closest("fieldset")?.querySelector(":scope > legend");
    return list ? `${list.textContent.trim()}: ${words}` : words;
  }

  // Tick boxes can share a name, so they go by their value too.
  function labelsOf(form) {
    const labels = new URLSearchParams();
    for (const field of form.elements) {
      if (!field.name || !field.value || !field.matches("input:not([type=hidden]), select, textarea")) continue;
      if (field.type !== "checkbox") labels.set(field.name, labelOf(field));
      else if (field.checked) labels.set(`${field.name}=${field.value}`, labelOf(field));
    }
    return labels.toString();
  }

  // What to remind the user of, should the form be kept until they have signed in again. See kept.py.
  function describe(form, button) {
    const words = {
      pressed: button?.textContent.trim() ?? "",
      pressed_on: document.title.replace(/ · Querybeat$/, ""),
      pressed_with: labelsOf(form),
    };
    for (const [name, value] of Object.entries(words)) {
      const field = form.querySelector(`[name="${name}"]`) ?? form.appendChild(document.createElement("input"));
      Object.assign(field, { type: "hidden", name, value });
    }
  }

  // A page that is shown again, as after Back, is there to be used again.
  addEventListener("pageshow", () => {
    renewKeys(document);
    endAll();
  });

  // The second click may land on the next page, where Resume has taken the place of Pause.
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (event.detail > 1 && button?.type === "submit" && isPost(button.form)) event.preventDefault();
  });

  // On the window, so that it comes after any script that takes the submit over.
  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !isPost(form)) return;
    const button = buttonOf(form, event);
    if (busy.has(form) && busy.get(form) === button) return event.preventDefault();
    if (keyOf(form) && !form.matches(".kept")) describe(form, button);
    begin(form, button);
  });

  // The user stopped the loading, or wants to send something else.
  window.navigation?.addEventListener("navigateerror", endAll);
  document.addEventListener("keydown", (event) => event.key === "Escape" && endAll());
  document.addEventListener("input", (event) => end(event.target.form));

  // Through htmx, what a click or a submit posts is an act. What typing posts is a preview.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    const key = keyOf(detail.elt.closest("form"));
    const isPressed = ["click", "submit"].includes(detail.triggeringEvent?.type);
    if (key && isPressed && detail.verb === "post") detail.headers["Idempotency-Key"] = key.value;
  });

  document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
    if (!requestConfig.headers["Idempotency-Key"]) return;
    const form = elt.closest("form");
    begin(form, elt === form ? buttonOf(form, requestConfig.triggeringEvent) : elt);
    xhr.addEventListener("loadend", () => {
      end(form);
      const isAnswered = xhr.status > 0 && xhr.status < 500 && xhr.status !== 401;
      if (isAnswered) renewKeys(form);
    });
  });
})();
