// Starts the page's islands. Leptos's own loader is an inline script, which the content security policy forbids.

const islands = document.querySelectorAll("leptos-island");

if (islands.length > 0) {
  const app = await import(new URL("islands.js", import.meta.url).href);
  await app.default({ module_or_path: new URL("islands.wasm", import.meta.url) });
  app.hydrate();

  for (const island of islands) {
    const component = island.getAttribute("data-component") ?? "";
    app[component](island);
  }
  document.documentElement.dataset.islands = "true";
}

document.documentElement.dataset.hydrated = "true";
