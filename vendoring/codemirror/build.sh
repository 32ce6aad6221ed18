#!/bin/sh
# Rebuilds the console's copy of CodeMirror, and its licences, from the versions in package.json.
# It needs Node.js and npm. Only an upgrade of CodeMirror or a change to entry.js calls for it.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
static=$here/../../src/querybeat/doors/console/static
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$here/package.json" "$here/entry.js" "$work"
cd "$work"
npm install --ignore-scripts --no-audit --no-fund
npx esbuild entry.js --bundle --minify --global-name=CodeMirror --outfile="$static/codemirror.min.js"

for package in $(node -p 'Object.keys(require("./package.json").dependencies).join(" ")'); do
    printf '== %s ==\n\n' "$package"
    cat "node_modules/$package/LICENSE"
    echo
done > "$static/codemirror.LICENSE"
