// What the SQL editor completes: keywords, macros, and the names of databases, tables and columns.
// Macros are the built-in ones, and those that the form's `#macros` declares.
// Names are those of the form's `cluster` and `database`. `data-sql="source"` names another field
// for the cluster, which counts while it is filled in.

(() => {
  const FRESH_MS = 60_000;
  const NAME = '(?:\\w+|`[^`\\n]+`|"[^"\\n]+")';
  const BEING_TYPED = new RegExp(`(?:${NAME}\\.)*\\w*$`);
  const SOURCE = new RegExp(
    `(?:\\b(?:from|join|into|update|table)\\s+(?!table\\b)|,\\s*)(${NAME}(?:\\.${NAME})*)(?=(?:\\s+(?:as\\s+)?(\\w+))?)`,
    "gi",
  );

  const asked = new Map();
  const lastAsked = new Map();
  document.addEventListener("tables-changed", () => asked.clear());

  async function answerOf(address) {
    try {
      const reply = await fetch(address, { redirect: "error" });
      const body = await reply.json();
      return reply.ok ? { found: body } : { found: [], error: body.error };
    } catch {
      return { found: [], error: "The node does not answer, or your sign-in has ended." };
    }
  }

  // With nothing to go by, such as while the cluster sleeps, only keywords are completed.
  // A cluster is asked one thing at a time, since each takes one of the user's live statements.
  function fetchList(address, cluster) {
    if (!(asked.get(address)?.until > Date.now())) {
      const answer = Promise.resolve(lastAsked.get(cluster)).then(() => answerOf(address));
      lastAsked.set(cluster, answer);
      asked.set(address, { answer, until: Date.now() + FRESH_MS });
    }
    return asked.get(address).answer;
  }

  function partsOf(path) {
    return (path.match(new RegExp(NAME, "g")) ?? []).map((part) => part.replace(/^[`"]|[`"]$/g, ""));
  }

  const same = (one, other) => one?.toLowerCase() === other?.toLowerCase();

  class Names {
    constructor(textarea) {
      const field = (name) => textarea.form?.elements[name]?.value;
      const otherCluster = field(textarea.dataset.sql);
      this.place = { cluster: otherCluster || field("cluster") || "", dialect: field("dialect") || "hive" };
      this.chosenDatabase = otherCluster ? "" : field("database")?.trim();
      if (this.chosenDatabase?.includes(".")) this.place.within = this.chosenDatabase;
    }

    list(database, table) {
      const query = Object.entries({ ...this.place, database, table }).filter(([, value]) => value);
      return fetchList(`/worksheet/names?${new URLSearchParams(query)}`, this.place.cluster);
    }

    async databases() {
      return (await this.list()).found;
    }

    // Only what the cluster has listed is asked about, so a half-typed name costs it nothing.
    async database(name = this.chosenDatabase?.split(".").at(-1)) {
      const all = await this.databases();
      return all.find((each) => (name ? same(each.name, name) : each.is_default))?.name;
    }

    async tables(databaseName) {
      const database = await this.database(databaseName);
      return database ? (await this.list(database)).found : [];
    }

    async columns(path) {
      const [tableName, databaseName] = path.toReversed();
      const table = (await this.tables(databaseName)).find((each) => same(each.name, tableName));
      if (!table) return [];
      return (await this.list(await this.database(databaseName), table.name)).found;
    }
  }

  // What may be the tables of the statement around the cursor, each with its alias.
  function sourcesAt({ state, pos }) {
    const statement = CodeMirror.syntaxTree(state).topNode.childBefore(pos);
    const text = statement ? state.sliceDoc(statement.from, Math.max(statement.to, pos)) : "";
    return [...text.matchAll(SOURCE)].map(([, path, alias]) => ({ path: partsOf(path), alias }));
  }

  async function candidates(names, qualifiers, sources) {
    if (qualifiers.length === 0) {
      const columns = await Promise.all(sources.map(({ path }) => names.columns(path)));
      return [...columns, await names.tables(), await names.databases()].flat();
    }
    if (qualifiers.length > 1) return names.columns(qualifiers);
    const [name] = qualifiers;
    const source = sources.findLast(({ path, alias }) => same(alias, name) || (path.length > 1 && same(path.at(-1), name)));
    return [await names.columns(source?.path ?? qualifiers), await names.tables(name)].flat();
  }

  const completeNames = (textarea) =>
    CodeMirror.ifNotIn(["String", "LineComment", "BlockComment", "Number"], async (context) => {
      const typed = context.matchBefore(BEING_TYPED)?.text ?? "";
      if (!typed && !context.explicit) return null;
      const [word] = typed.match(/\w*$/);
      const qualifiers = partsOf(typed.slice(0, typed.length - word.length));
      const found = await candidates(new Names(textarea), qualifiers, sourcesAt(context));
      const options = found.map(({ name, written, detail }) => ({ label: name, apply: written, detail, boost: 1 }));
      return { from: context.pos - word.length, options, validFor: /^\w*$/ };
    });

  // The sign that closes a macro opens none.
  function macroAt(context) {
    const typed = context.matchBefore(/\$\w*/);
    const before = context.matchBefore(/[\w$]*/)?.text.replace(/\$\w+\$/g, "");
    return typed && before.includes("$") ? typed : null;
  }

  const completeMacros = (textarea) => async (context) => {
    const typed = macroAt(context);
    if (!typed) return null;
    const own = [...(textarea.form?.querySelectorAll('#macros [name$="-name"]') ?? [])].map((field) => field.value.trim());
    const names = new Set([...own, ...(await fetchList("/worksheet/macros")).found].filter(Boolean));
    const isClosed = context.state.sliceDoc(context.pos, context.pos + 1) === "$";
    const options = [...names].map((name) => ({ label: `$${name}$`, apply: `$${name}${isClosed ? "" : "$"}` }));
    return { from: typed.from, options, validFor: /^\$\w*$/ };
  };

  window.SqlNames = Names;
  window.sqlCompletions = (textarea, dialect) => {
    const outsideMacros = (source) => (context) => (macroAt(context) ? null : source(context));
    const words = [CodeMirror.keywordCompletionSource(dialect, true), completeNames(textarea)];
    return [completeMacros(textarea), ...words.map(outsideMacros)];
  };
})();
