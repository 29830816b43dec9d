// Completes sbatch's options, their values, and modules, from what the server knows of the system.

import { acceptCompletion, autocompletion, keymap } from "./codemirror.js";

/**
 * @typedef {{label: string, detail: string}} Word
 * @typedef {object} SbatchOption
 * @property {string} name
 * @property {string | null} short
 * @property {boolean} needs_value
 * @property {string} detail
 * @property {boolean} is_common
 * @property {Word[]} values
 * @typedef {{options: SbatchOption[], modules: Word[]}} Completions
 */

/** How long an answer is used. It says how many GPUs are free. */
const KEEP_MS = 60_000;

/** Each is matched against a line up to the cursor. Its group `typed` is what a completion replaces. */
const AT_OPTION = /^#SBATCH\s(?:[^#]*\s)?(?<typed>-[\w-]*|)$/;
const AT_VALUE = /^#SBATCH\s(?:[^#]*\s)?(?:--(?<name>[\w-]+)[= ]|-(?<short>\w) )(?:[^\s,]*,)*(?<typed>[^\s,-][^\s,]*|)$/;
const AT_MODULE = /^(?:[^#]*[\s;&|(])?(?:module (?:load|add)|ml) (?:[^#;&|]* )?(?<typed>[^\s#;&|]*)$/;

/** No directive is longer, and the patterns above are slow on a line of data. */
const MAX_LINE_LENGTH = 500;

/** @param {SbatchOption} option */
function optionEntry({ name, short, needs_value, detail, is_common }) {
  return {
    label: `--${name}`,
    apply: needs_value ? `--${name}=` : `--${name}`,
    detail: [short && `-${short}`, detail].filter(Boolean).join(" · "),
    boost: is_common ? 50 : 0,
  };
}

/**
 * What may stand at the end of a line.
 * @param {string} line
 * @param {Completions} completions
 */
function entriesAfter(line, { options, modules }) {
  const value = line.match(AT_VALUE)?.groups;
  const option = value && options.find(({ name, short }) => name === value.name || short === value.short);
  if (value && option && (option.needs_value || line.includes(`--${option.name}=`))) {
    return { typed: value.typed, entries: option.values };
  }

  const typedOption = line.match(AT_OPTION)?.groups?.typed;
  if (typedOption !== undefined) {
    // After a first option, a space is more often the start of a comment than of a second.
    const isWanted = typedOption !== "" || line.trim() === "#SBATCH";
    return { typed: typedOption, entries: isWanted ? options.map(optionEntry) : [] };
  }

  const typedModule = line.match(AT_MODULE)?.groups?.typed;
  return { typed: typedModule ?? "", entries: typedModule === undefined ? [] : modules };
}

/**
 * Resolves to nothing if the portal does not answer. The script can be typed all the same.
 * @param {string | undefined} system
 * @returns {Promise<Completions | undefined>}
 */
async function fetchCompletions(system) {
  try {
    const query = new URLSearchParams(system ? { system } : {});
    const response = await fetch(`/live/completions?${query}`, { redirect: "manual" });
    return response.ok ? await response.json() : undefined;
  } catch {
    return undefined;
  }
}

/** @param {HTMLFormElement | null} form It may name the system that the script is for. */
export function scriptCompletion(form) {
  const field = form?.elements.namedItem("system");
  const system = field instanceof HTMLInputElement ? field.value : form?.dataset.system;

  /** @type {ReturnType<typeof fetchCompletions>} */
  let answer = Promise.resolve(undefined);
  let askedAt = -Infinity;

  function currentCompletions() {
    if (Date.now() - askedAt > KEEP_MS) {
      askedAt = Date.now();
      answer = fetchCompletions(system);
    }
    return answer;
  }

  const completion = autocompletion({
    icons: false,
    activateOnCompletion: ({ apply }) => String(apply).endsWith("="),
    override: [
      async ({ state, pos }) => {
        const line = state.sliceDoc(state.doc.lineAt(pos).from, pos);
        const isWorthAsking = line.length < MAX_LINE_LENGTH && (line.startsWith("#SBATCH") || AT_MODULE.test(line));
        const completions = isWorthAsking && (await currentCompletions());
        if (!completions) return null;

        // Once a word is whole, Enter must start a new line.
        const { typed, entries } = entriesAfter(line, completions);
        if (entries.some((entry) => ("apply" in entry ? entry.apply : entry.label) === typed)) return null;

        return { from: pos - typed.length, options: entries };
      },
    ],
  });

  // Tab takes a completion only while the list is open.
  return [completion, keymap.of([{ key: "Tab", run: acceptCompletion }])];
}
