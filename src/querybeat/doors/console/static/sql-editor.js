// Puts a CodeMirror editor in front of each <textarea data-sql>, also of those that come later.
// The textarea stays the form's field: it has the text, and sends `input`, `change` and Ctrl+Enter.
// A script that sets its value must send it an `input` event. Its focus goes on to the editor.

(() => {
  const { Compartment, Decoration, EditorState, EditorView, MatchDecorator, SQLDialect, ViewPlugin, tags } = CodeMirror;

  const KEYWORDS = `add after all alter analyze and as asc begin between by cascade case cast cluster
    column columns comment commit create cron cross current database databases default delete desc
    describe disabled distinct distribute drop else enabled end ending every except executed exists
    explain external false filter following from full function grant group grouping having if ilike
    in inner insert intersect interval into is join lateral left like limit load location matched
    materialized merge not null offset on or order outer over overwrite partition partitioned
    partitions preceding queries query rebuild recursive rename replace reset returning revoke right
    rlike rollback rollup rows scheduled schema select semi set show starting stored table tables
    tblproperties temporary then to transaction true truncate unbounded union update use using
    values view views when where window with`;
  const TYPES = `array bigint binary boolean char date decimal double float int integer map numeric
    real smallint string struct text timestamp tinyint varchar`;
  const words = { keywords: KEYWORDS.replace(/\s+/g, " "), types: TYPES.replace(/\s+/g, " ") };
  const HIVE = SQLDialect.define({ ...words, backslashEscapes: true, doubleQuotedStrings: true, identifierQuotes: "`" });
  // With dollar quotes, each $macro$ would open a string.
  const STANDARD = SQLDialect.define({ ...words, identifierQuotes: '"`' });

  const COLOURS = CodeMirror.tagHighlighter([
    { tag: [tags.keyword, tags.null, tags.bool], class: "sql-keyword" },
    { tag: tags.special(tags.string), class: "sql-name" },
    { tag: tags.string, class: "sql-string" },
    { tag: tags.comment, class: "sql-comment" },
    { tag: tags.number, class: "sql-number" },
    { tag: tags.typeName, class: "sql-type" },
  ]);

  // Macros are filled in inside strings too, so they are marked over the syntax.
  const MACRO = new MatchDecorator({ regexp: /\$[A-Za-z_]\w*\$/g, decoration: Decoration.mark({ class: "sql-macro" }) });
  const MACRO_MARKS = ViewPlugin.define(
    (view) => ({
      marks: MACRO.createDeco(view),
      update(update) {
        this.marks = MACRO.updateDeco(update, this.marks);
      },
    }),
    { decorations: (plugin) => plugin.marks },
  );

  // Left to type over coloured text, Chromium writes an inline style, which the content policy forbids.
  const TYPING_OVER = EditorView.domEventHandlers({
    beforeinput(event, view) {
      const { state } = view;
      const isTyped = event.inputType === "insertText" && event.data && event.cancelable && !view.composing;
      if (!isTyped || state.selection.main.empty || state.readOnly) return false;
      view.dispatch(state.replaceSelection(event.data), { userEvent: "input.type", scrollIntoView: true });
      return true;
    },
  });

  const editors = new Map();
  let labels = 0;

  class Editor {
    constructor(textarea) {
      this.textarea = textarea;
      this.language = new Compartment();
      this.listening = new AbortController();
      this.label = textarea.labels[0];
      this.box = document.createElement("div");
      this.box.className = "sql-editor";
      this.box.style.setProperty("--rows", textarea.rows);
      const hadFocus = document.activeElement === textarea;
      textarea.after(this.box);
      this.view = new EditorView({ parent: this.box, doc: textarea.value, extensions: this.extensions() });
      this.listen();
      textarea.classList.add("behind-editor");
      textarea.tabIndex = -1;
      textarea.setAttribute("aria-hidden", "true");
      if (hadFocus) this.takeFocus();
    }

    extensions() {
      const { textarea } = this;
      const keys = CodeMirror.defaultKeymap.filter((binding) => binding.key !== "Mod-Enter");
      return [
        this.language.of(this.dialect().language),
        CodeMirror.syntaxHighlighting(COLOURS),
        MACRO_MARKS,
        TYPING_OVER,
        // With nothing selected, Enter after a finished word is a line break and completes nothing.
        CodeMirror.autocompletion({ override: sqlCompletions(textarea, HIVE), icons: false, selectOnOpen: false }),
        CodeMirror.bracketMatching(),
        CodeMirror.highlightSpecialChars(),
        CodeMirror.history(),
        CodeMirror.keymap.of([...keys, ...CodeMirror.historyKeymap]), // Tab is left to the browser.
        CodeMirror.lineNumbers(),
        textarea.placeholder ? CodeMirror.placeholder(textarea.placeholder) : [],
        EditorState.readOnly.of(textarea.readOnly || textarea.disabled),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of(this.takeLabel()),
        EditorView.updateListener.of((update) => this.tellTextarea(update)),
      ];
    }

    dialect() {
      const chosen = this.textarea.form?.elements.dialect?.value;
      return ["duckdb", "presto"].includes(chosen) ? STANDARD : HIVE;
    }

    // The label moves over, so that one control alone goes by it.
    takeLabel() {
      const { textarea, label } = this;
      const attributes = {};
      if (label) {
        label.id ||= `sql-label-${++labels}`;
        label.removeAttribute("for");
        label.addEventListener("click", () => this.view.focus(), { signal: this.listening.signal });
        attributes["aria-labelledby"] = label.id;
      }
      const names = ["aria-label", "aria-labelledby", "aria-describedby"].filter((name) => textarea.hasAttribute(name));
      this.taken = Object.fromEntries(names.map((name) => [name, textarea.getAttribute(name)]));
      for (const name of names) textarea.removeAttribute(name);
      return { ...attributes, ...this.taken };
    }

    giveBack() {
      const { textarea, label } = this;
      if (label && textarea.id) label.htmlFor = textarea.id;
      for (const [name, value] of Object.entries(this.taken)) textarea.setAttribute(name, value);
      for (const name of ["tabindex", "aria-hidden"]) textarea.removeAttribute(name);
      textarea.classList.remove("behind-editor");
    }

    listen() {
      const { textarea, box } = this;
      const { signal } = this.listening;
      textarea.addEventListener("input", () => this.follow(), { signal });
      textarea.addEventListener("focus", () => this.takeFocus(), { signal });
      // The page hears these from the textarea, once it has the new text.
      box.addEventListener("input", (event) => event.stopPropagation());
      box.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        event.stopPropagation();
        textarea.dispatchEvent(new KeyboardEvent("keydown", event));
      });
    }

    tellTextarea({ docChanged, focusChanged, state, view }) {
      const { textarea } = this;
      const isEdited = docChanged && textarea.value !== state.doc.toString();
      if (isEdited) {
        textarea.value = state.doc.toString();
        this.hasChanged = true;
        textarea.dispatchEvent(new Event("input", { bubbles: true }));
      }
      if (focusChanged && !view.hasFocus && this.hasChanged) {
        this.hasChanged = false;
        textarea.dispatchEvent(new Event("change", { bubbles: true }));
      }
    }

    // Back, a reset and other scripts change the form behind the editor.
    follow() {
      const { view, textarea } = this;
      if (textarea.value !== view.state.doc.toString()) {
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: textarea.value } });
      }
      const { language } = this.dialect();
      if (this.language.get(view.state) !== language) view.dispatch({ effects: this.language.reconfigure(language) });
    }

    takeFocus() {
      this.follow();
      const { selectionStart: anchor, selectionEnd: head } = this.textarea;
      if (anchor !== head) this.view.dispatch({ selection: { anchor, head } });
      this.view.focus();
    }

    focusAtEnd() {
      this.view.dispatch({ selection: { anchor: this.view.state.doc.length } });
      this.view.focus();
    }

    insert(text) {
      this.view.dispatch(this.view.state.replaceSelection(text), { scrollIntoView: true });
      this.view.focus();
    }

    remove() {
      this.listening.abort();
      this.view.destroy();
      this.giveBack();
      this.box.remove();
    }
  }

  function takeOver() {
    for (const [textarea, editor] of editors) {
      if (textarea.isConnected && editor.box.isConnected && "sql" in textarea.dataset) continue;
      editor.remove();
      editors.delete(textarea);
    }
    for (const textarea of document.querySelectorAll("textarea[data-sql]")) {
      if (!editors.has(textarea)) editors.set(textarea, new Editor(textarea));
    }
  }

  function followAll() {
    for (const editor of editors.values()) editor.follow();
  }

  takeOver();
  new MutationObserver(takeOver).observe(document.body, { childList: true, subtree: true, attributeFilter: ["data-sql"] });
  document.addEventListener("change", () => queueMicrotask(followAll));
  // A browser fills the fields in after these events.
  document.addEventListener("reset", () => setTimeout(followAll));
  addEventListener("pageshow", () => setTimeout(followAll));

  window.sqlEditorOf = (textarea) => editors.get(textarea);
})();
