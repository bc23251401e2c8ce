// Browsing the posts. The address holds the filters, so that Back, Reload and links all agree.

const AT_ONCE = 20;
const posts = JSON.parse(byId("data").textContent);
const [filters, list] = [byId("filters"), byId("posts")];
const defaults = { show: posts.some((post) => post.wrong) ? "wrong" : "any" };
let chosen = [];

function drawCase(post) {
  const parts = post.versions.flatMap(({ name, ...labels }) => [
    element("div", "quiet", name),
    drawPost({ text: post.text, ...labels }),
  ]);
  const figures = post.pictures.map((p) => drawPicture(p.thumbnail, p.description, p.matches));
  const body = element("div", "", ...parts, element("div", "quiet", post.name));
  return element("article", "card post", ...pictureColumn(figures), body);
}

function passes(post, { show, gold, predicted, word }) {
  const fits = ([one, other]) => (!gold || one === gold) && (!predicted || other === predicted);
  const counts = ([one, other]) => show !== "wrong" || one !== other;
  return (
    { wrong: post.wrong, changed: post.changed, any: true }[show] &&
    (!(gold || predicted) || post.cells.some((cell) => fits(cell) && counts(cell))) &&
    post.text.toLowerCase().includes(word.trim().toLowerCase())
  );
}

function showMore() {
  list.append(...chosen.slice(list.children.length, list.children.length + AT_ONCE).map(drawCase));
  byId("count").textContent = `${list.children.length} of ${chosen.length}`;
  byId("more").hidden = list.children.length === chosen.length;
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const field of filters.elements) field.value = asked.get(field.name) ?? defaults[field.name] ?? "";
  const values = Object.fromEntries([...filters.elements].map((field) => [field.name, field.value]));
  chosen = posts.filter((post) => passes(post, values));
  list.replaceChildren();
  showMore();
}

filters.addEventListener("input", (event) => {
  const address = `#${new URLSearchParams(new FormData(filters))}`;
  if (event.target.name === "word") history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  followAddress();
});
filters.addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
for (const link of document.querySelectorAll(".heat a")) {
  link.addEventListener("click", () => setTimeout(() => filters.scrollIntoView()));
}
window.addEventListener("hashchange", followAddress);
window.addEventListener("pageshow", followAddress);
filters.hidden = false;
