// Draws a post. Users' text only ever goes into text nodes.

const MOST_RELATIONS = 200;
const BOX_HUES = [30, 200, 330, 130, 270, 55, 0, 170];

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// From its name alone, so that a label has one colour on every page and visit.
function hueOf(label) {
  const hash = Array.from(label ?? "").reduce((sum, c) => (31 * sum + c.codePointAt(0)) % 99991, 0);
  return (hash * 109) % 360;
}

function mark(text, label, note) {
  const node = element("mark", "", text, ...(note ? [element("small", "", note)] : []));
  node.style.setProperty("--hue", hueOf(label));
  return node;
}

// In the report, `outcome` is right, wrong or missed.
function noteOf(item) {
  const sign = { right: "✓", wrong: "✗", missed: "✗ missed" }[item.outcome];
  return [item.label, item.score?.toFixed(2), sign].filter(Boolean).join(" ");
}

function withOutcome(node, item) {
  if (item.outcome) node.classList.add(item.outcome);
  return node;
}

function drawPost(post) {
  // Offsets count code points, and a JavaScript string counts UTF-16 units.
  const characters = Array.from(post.text);
  const slice = (start, end) => characters.slice(start, end).join("");
  const text = element("p", "text");
  text.dir = "auto";
  let done = 0;
  for (const entity of [...post.entities].sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (entity.start < done) continue;
    const marked = mark(slice(entity.start, entity.end), entity.label, noteOf(entity));
    text.append(slice(done, entity.start), withOutcome(marked, entity));
    done = entity.end;
  }
  text.append(slice(done));
  const names = post.entities.map((entity) => [slice(entity.start, entity.end), entity.label]);
  return element("div", "", text, ...drawRelations(post.relations, names));
}

// Relations that read the same share a row, which has the highest of their scores.
function drawRelations(relations, names) {
  const groups = Map.groupBy(
    relations.filter((relation) => relation.label !== "None"),
    (r) => JSON.stringify([names[r.head], r.label, names[r.tail], r.outcome]),
  );
  const rows = [...groups.values()].slice(0, MOST_RELATIONS).map((group) => {
    const best = group.reduce((one, other) => (other.score > one.score ? other : one));
    const arrow = withOutcome(element("span", "arrow", noteOf(best)), best);
    const times = group.length > 1 ? [element("span", "quiet", `× ${group.length}`)] : [];
    return element("div", "relation", mark(...names[best.head]), arrow, mark(...names[best.tail]), ...times);
  });
  const more = groups.size - rows.length;
  return more ? [...rows, element("p", "quiet", `And ${more} more relations.`)] : rows;
}

// Boxes often share a corner, so their labels stand in a legend. Pointing at one picks its box out.
function drawBox({ kind, edges, label, score = 1 }, index) {
  const [left, top, right, bottom] = edges.map((edge) => 100 * edge);
  const [box, swatch] = [element("div", kind), element("i", `swatch ${kind}-swatch`)];
  box.style.cssText = `left:${left}%;top:${top}%;width:${right - left}%;height:${bottom - top}%`;
  for (const node of [box, swatch]) {
    node.style.setProperty("--hue", BOX_HUES[index % BOX_HUES.length]);
    node.style.setProperty("--score", score);
  }
  const line = element("div", "", swatch, label);
  line.addEventListener("pointerenter", () => box.classList.add("picked"));
  line.addEventListener("pointerleave", () => box.classList.remove("picked"));
  return { box, line };
}

// `matches` are DEHA's: a word, the level that it chose, and where in the picture.
function drawPicture(source, description, matches = []) {
  const drawn = [
    ...(description?.boxes ?? []).map((box) => {
      const caption = box.caption && box.caption !== box.label ? `: ${box.caption}` : "";
      return { ...box, kind: "box", label: noteOf(box) + caption };
    }),
    ...matches.map(({ edges, word, level }) => ({ kind: "match", edges, label: `${word} → ${level}` })),
  ].map(drawBox);
  const figure = element("figure");
  if (source) {
    const picture = element("img");
    picture.src = source;
    picture.alt = description?.caption || "The post's picture";
    figure.append(element("div", "frame", picture, ...drawn.map(({ box }) => box).reverse()));
  }
  const texts = [description?.caption, description?.text && `Text: ${description.text}`];
  const lines = texts.filter(Boolean).map((text) => element("div", "", text));
  figure.append(element("figcaption", "", ...lines, ...drawn.map(({ line }) => line)));
  return figure;
}

function pictureColumn(figures) {
  return figures.length ? [element("div", "pictures", ...figures)] : [];
}
