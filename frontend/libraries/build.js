// Bundles each file in `entries` into the folder that the argument names, with the typeface and the licences.
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { buildSync } from "esbuild";

const TYPEFACE = "node_modules/@fontsource-variable/inter";
const TYPEFACE_SUBSETS = ["latin", "latin-ext"];

/**
 * @param {string} folder
 * @returns {string[]} The folders of the packages that went into the bundles.
 */
function bundle(folder) {
  const { metafile } = buildSync({
    entryPoints: readdirSync("entries").map((name) => join("entries", name)),
    outdir: folder,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    legalComments: "none",
    metafile: true,
  });

  const packageOf = (/** @type {string} */ file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [];
  return [...new Set(Object.keys(metafile.inputs).flatMap(packageOf))];
}

/** @param {string} folder */
function copyTypeface(folder) {
  for (const subset of TYPEFACE_SUBSETS) {
    copyFileSync(`${TYPEFACE}/files/inter-${subset}-wght-normal.woff2`, join(folder, `inter-${subset}.woff2`));
  }
}

/** @param {string} packageFolder */
function licenceOf(packageFolder) {
  const { name, version } = JSON.parse(readFileSync(join(packageFolder, "package.json"), "utf8"));
  const file = readdirSync(packageFolder).find((fileName) => /^licen[cs]e/i.test(fileName));
  if (!file) {
    throw new Error(`${name} has no licence file`);
  }

  return `== ${name} ${version} ==\n\n${readFileSync(join(packageFolder, file), "utf8")}`;
}

const folder = process.argv[2];
const packages = [...bundle(folder), TYPEFACE].sort();

copyTypeface(folder);
writeFileSync(join(folder, "licences.txt"), packages.map(licenceOf).join("\n\n"));
