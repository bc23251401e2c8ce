// Draws a post. Users' text only ever goes into text nodes.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const hues = new Map();

function mark(text, label, note) {
  if (!hues.has(label)) hues.set(label, (hues.size * 137.5 + 205) % 360);
  const node = element("mark", "", text, ...(note ? [element("small", "", note)] : []));
  node.style.setProperty("--hue", hues.get(label));
  return node;
}

function withScore(item) {
  return [item.label, item.score?.toFixed(2)].filter(Boolean).join(" ");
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
    const marked = mark(slice(entity.start, entity.end), entity.label, withScore(entity));
    text.append(slice(done, entity.start), marked);
    done = entity.end;
  }
  text.append(slice(done));
  const end = (index) => {
    const entity = post.entities[index];
    return mark(slice(entity.start, entity.end), entity.label);
  };
  const arrows = post.relations
    .filter((relation) => relation.label !== "None")
    .map((relation) => {
      const arrow = element("span", "arrow", withScore(relation));
      return element("div", "relation", end(relation.head), arrow, end(relation.tail));
    });
  return element("div", "", text, ...arrows);
}

function overlay(className, edges, label) {
  const [left, top, right, bottom] = edges.map((edge) => 100 * edge);
  const node = element("div", className, element("span", "", label));
  node.title = label;
  node.style.cssText = `left:${left}%;top:${top}%;width:${right - left}%;height:${bottom - top}%`;
  return node;
}

// `matches` are DEHA's: a word, the level that it chose, and where in the picture.
function drawPicture(source, description, matches = []) {
  const figure = element("figure");
  if (source) {
    const picture = element("img");
    picture.src = source;
    picture.alt = description?.caption || "The post's picture";
    const boxes = (description?.boxes ?? []).map((box) => overlay("box", box.edges, withScore(box)));
    boxes.reverse(); // The surest box goes on top.
    const marks = matches.map((match, index) => overlay("match", match.edges, `${index + 1}`));
    figure.append(element("div", "frame", picture, ...boxes, ...marks));
  }
  const lines = [
    description?.caption,
    description?.text && `Text: ${description.text}`,
    ...(description?.boxes ?? [])
      .filter((box) => box.caption && box.caption !== box.label)
      .map((box) => `${box.label}: ${box.caption}`),
    ...matches.map((match, index) => `${index + 1}. ${match.word} → ${match.level}`),
  ].filter(Boolean);
  figure.append(element("figcaption", "", ...lines.map((line) => element("div", "", line))));
  return figure;
}

function pictureColumn(figures) {
  return figures.length ? [element("div", "pictures", ...figures)] : [];
}
