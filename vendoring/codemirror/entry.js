// The parts of CodeMirror that static/sql-editor.js and static/sql-completion.js use.

import { StyleModule } from "style-mod";

export { autocompletion, ifNotIn } from "@codemirror/autocomplete";
export { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
export { keywordCompletionSource, SQLDialect } from "@codemirror/lang-sql";
export { bracketMatching, syntaxHighlighting, syntaxTree } from "@codemirror/language";
export { Compartment, EditorState } from "@codemirror/state";
export { Decoration, EditorView, MatchDecorator, ViewPlugin } from "@codemirror/view";
export { highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";
export { tagHighlighter, tags } from "@lezer/highlight";

// CodeMirror would add a <style> element, which the content policy blocks. It allows this sheet.
const sheet = new CSSStyleSheet();
document.adoptedStyleSheets.push(sheet);
StyleModule.mount = (_root, modules) => {
  sheet.replaceSync([modules].flat().map((each) => each.getRules()).join("\n"));
};
