// Starts the page's islands. Leptos's own loader is an inline script, which the content security policy forbids.

/** @type {Promise<Record<string, (island: Element) => void>> | undefined} */
let loading;

async function load() {
  const app = await import(new URL("islands.js", import.meta.url).href);
  await app.default({ module_or_path: new URL("islands.wasm", import.meta.url) });
  app.hydrate();
  return app;
}

/** @param {Iterable<Element>} islands */
export async function startIslands(islands) {
  for (const island of islands) {
    loading ??= load();
    const app = await loading;

    // A filter may have replaced it during the load.
    if (island.isConnected) {
      app[island.getAttribute("data-component") ?? ""](island);
    }
    document.documentElement.dataset.islands = "true";
  }
}

await startIslands(document.querySelectorAll("leptos-island"));
document.documentElement.dataset.hydrated = "true";
