// Fetches a tree's branches when they are opened.

async function fetchItems(url) {
  const response = await fetch(url).catch(() => null);
  const holder = document.createElement("template");
  holder.innerHTML = response?.ok
    ? await response.text()
    : '<li class="leaf bad">This branch did not load. Reload the page and try again.</li>';
  return holder.content;
}

document.addEventListener("toggle", async ({ target }) => {
  const url = target.dataset.branch;
  if (!url || !target.open) return;
  delete target.dataset.branch;
  const list = target.querySelector("ul");
  list.ariaBusy = "true";
  list.replaceChildren(await fetchItems(url));
  list.ariaBusy = "false";
}, true);

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.more || target.disabled) return;
  target.disabled = true;
  const items = await fetchItems(target.dataset.more);
  const first = items.querySelector("summary, a");
  target.closest("li").replaceWith(items);
  first?.focus();
});

for (const current of document.querySelectorAll(".tree [aria-current]")) {
  const tree = current.closest(".tree");
  tree.scrollTop = current.offsetTop - tree.clientHeight / 2;
}
