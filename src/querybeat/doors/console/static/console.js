// Left alone, Enter on a tick box presses the form's first button, whatever that does.
// Ctrl+Enter submits only a <form data-ctrl-enter>.
document.addEventListener("keydown", (event) => {
  const field = event.target;
  if (event.key !== "Enter" || !field.matches("input, select, textarea")) return;
  const withControl = event.ctrlKey || event.metaKey;
  if (withControl || field.matches("[type=checkbox], [type=radio]")) event.preventDefault();
  if (withControl && !event.repeat && field.form?.hasAttribute("data-ctrl-enter")) field.form.requestSubmit();
});
