// The languages that the editor colours. The colours themselves are in editor.css.

import {
  GFM,
  HighlightStyle,
  Language,
  StreamLanguage,
  defineLanguageFacet,
  json,
  markdownParser,
  parseCode,
  python,
  shell,
  syntaxHighlighting,
  tags,
  toml,
  yaml,
} from "./codemirror.js";

/** The endings of files' names, which also name the language of a block in Markdown. */
const ENDINGS = {
  shell: ["sh", "bash", "zsh", "ksh", "sbatch", "slurm", "job", "pbs", "bashrc", "bash_profile", "profile", "zshrc"],
  python: ["py"],
  markdown: ["md"],
  yaml: ["yml"],
  toml: [],
  json: ["ipynb"],
};

/** The parts of a directive. Each is tried in turn. */
const DIRECTIVE_TOKENS = Object.entries({
  comment: /^#.*/,
  operator: /^=/,
  attribute: /^--?[A-Za-z][\w-]*/,
  string: /^("[^"]*"|'[^']*'|\S)+/,
});

/**
 * A shell script, whose `#SBATCH` lines are more than comments.
 * @type {typeof shell}
 */
const batchScript = {
  ...shell,
  token(stream, state) {
    if (!/^#SBATCH(\s|$)/.test(stream.string)) {
      return stream.match(/^(module|ml|srun|mpirun|mpiexec)(?=\s)/) ? "builtin" : shell.token(stream, state);
    }
    if (stream.sol() && stream.match("#SBATCH")) return "keyword";
    if (stream.eatSpace()) return null;

    return DIRECTIVE_TOKENS.find(([, pattern]) => stream.match(pattern))?.[0] ?? null;
  },
};

/** @type {Map<string, Language>} */
const LANGUAGES = new Map(
  Object.entries({ shell: batchScript, python, yaml, toml, json }).map(([name, mode]) => [name, StreamLanguage.define(mode)]),
);

const codeInMarkdown = parseCode({ codeParser: (info) => LANGUAGES.get(languageNamed(info))?.parser ?? null });
LANGUAGES.set("markdown", new Language(defineLanguageFacet(), markdownParser.configure([GFM, codeInMarkdown])));

const CLASSES = HighlightStyle.define([
  { tag: [tags.comment, tags.meta, tags.quote, tags.contentSeparator], class: "quiet" },
  { tag: [tags.keyword, tags.processingInstruction], class: "keyword" },
  { tag: [tags.string, tags.url], class: "string" },
  { tag: [tags.number, tags.atom, tags.bool, tags.null, tags.attributeName, tags.monospace], class: "constant" },
  { tag: [tags.standard(tags.variableName), tags.link, tags.labelName], class: "name" },
  { tag: [tags.definition(tags.variableName), tags.propertyName], class: "variable" },
  { tag: tags.heading, class: "constant strong" },
  { tag: tags.strong, class: "strong" },
  { tag: tags.emphasis, class: "emphasis" },
]);

/** @param {string} word A language's name, or one of its endings. */
function languageNamed(word) {
  const entry = Object.entries(ENDINGS).find(([name, endings]) => [name, ...endings].includes(word.toLowerCase()));
  return entry?.[0] ?? "";
}

/**
 * Goes by the name's ending, and else by the `#!` line. It is empty for plain text.
 * @param {string} name
 * @param {string} text
 */
export function languageOfFile(name, text) {
  const ending = name.match(/\.(\w+)$/)?.[1];
  const interpreter = text.match(/^#!.*\b(python|(ba|z|k)?sh)[\d.]*\b/)?.[1];

  return languageNamed(ending ?? "") || languageNamed(interpreter ?? "");
}

/** @param {string} name */
export function colours(name) {
  return [LANGUAGES.get(name) ?? [], syntaxHighlighting(CLASSES)];
}
