// Ranks PAGES for the query in the address. Sphinx's own search has no excerpts for local files.
(() => {
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const spaced = (text) => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  const phrase = spaced(query);
  const words = phrase.split(" ").filter(Boolean);
  const count = (text, word) => text.split(` ${word}`).length - 1;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // A page's own name comes first, then a word of its title, then how much it has to say.
  function score(page) {
    const names = page.names.map(spaced);
    const title = spaced(page.title);
    const text = [title, ...names, ...page.paragraphs.map(spaced)].join("");
    if (!words.length || !words.every((word) => count(text, word))) return 0;
    if (names.includes(phrase)) return 10000;
    const rarest = Math.min(...words.map((word) => count(text, word)));
    return 1000 * title.includes(phrase) + 10 * count(text, phrase.trim()) + rarest;
  }

  function excerpt(page) {
    const prose = page.paragraphs.filter((text) => text.length > 40);
    const held = (text) => words.filter((word) => count(spaced(text), word)).length;
    const best = prose.reduce((a, b) => (held(b) > held(a) ? b : a), prose[0] ?? "");
    const start = Math.max(0, best.lastIndexOf(" ", best.toLowerCase().indexOf(words[0]) - 100));
    const end = best.indexOf(" ", start + 260);
    return (start ? "…" : "") + (end < 0 ? best.slice(start) : `${best.slice(start, end)} …`);
  }

  const found = PAGES.map((page) => [score(page), page]).filter(([points]) => points);
  for (const [, page] of found.sort((a, b) => b[0] - a[0])) {
    const item = make("li");
    item.append(make("a", { href: page.url, textContent: page.title }), make("p", { textContent: excerpt(page) }));
    document.getElementById("results").append(item);
  }
  document.getElementById("found").textContent = words.length
    ? `${found.length || "No"} page${found.length === 1 ? "" : "s"} for “${query}”.`
    : "Type in the search box.";
  document.querySelector("input[name=q]").value = query;
})();
