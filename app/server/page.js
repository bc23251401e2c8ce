// The form. It has only the fields that the model takes.

const EXAMPLE = { text: "Marie Curie left Warsaw to study at the Sorbonne.", names: "Marie Curie\nSorbonne" };
let running = new AbortController();
let json = "";

// An answer belongs to one input, so any change takes it away, and stops one that is under way.
function clearAnswer() {
  running.abort();
  byId("result").hidden = byId("busy").hidden = true;
  byId("problem").textContent = byId("copied").textContent = "";
}

function takePictures(files) {
  if (!files.length || !byId("picture")) return;
  byId("picture").files = files;
  clearAnswer();
}

function spanOf(name, text) {
  const index = text.indexOf(name);
  if (index < 0) throw new Error(`${name} is not in the post.`);
  const start = Array.from(text.slice(0, index)).length;
  return { start, end: start + Array.from(name).length };
}

function question() {
  // A form sends line breaks as CR LF, and offsets must count what the server gets.
  const text = byId("text").value.replaceAll("\n", "\r\n");
  const body = new FormData();
  body.set("text", text);
  body.set("previews", true);
  for (const file of byId("picture")?.files ?? []) body.append("image", file);
  if (byId("caption")?.value) body.set("caption", byId("caption").value);
  if (byId("names")) {
    const names = byId("names").value.split("\n").map((name) => name.trim()).filter(Boolean);
    body.set("entities", JSON.stringify(names.map((name) => spanOf(name, text))));
  }
  return body;
}

async function ask(body, signal) {
  const response = await fetch("extract", { method: "POST", body, signal }).catch(() => {
    throw new Error("The server did not answer. Check that `sidelight serve` still runs, and that the pictures are still there.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Error(answer?.detail ?? `The server failed, with status ${response.status}. Its log may say why.`);
}

function showAnswer({ previews = [], ...post }) {
  const drawn = drawPost(post);
  if (!post.entities.length) drawn.append(element("p", "quiet", "No entities found."));
  else if (byId("names") && !post.relations.length) drawn.append(element("p", "quiet", "No relations found."));
  if (post.image_text) {
    const inPicture = drawPost({ text: post.image_text, entities: post.image_entities, relations: [] });
    drawn.append(element("div", "quiet", "In the picture"), inPicture);
  }
  const figures = post.descriptions.map((description, index) => drawPicture(previews[index], description));
  byId("answer").replaceChildren(drawn, ...pictureColumn(figures));
  json = JSON.stringify(post, null, 1);
  byId("result").hidden = false;
  byId("result").scrollIntoView({ block: "nearest" });
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  clearAnswer();
  const { signal } = (running = new AbortController());
  byId("busy").hidden = false;
  try {
    const answer = await ask(question(), signal);
    if (!signal.aborted) showAnswer(answer);
  } catch (error) {
    if (signal.aborted) return;
    byId("problem").textContent = error.message;
    byId("problem").scrollIntoView({ block: "nearest" });
  }
  if (!signal.aborted) byId("busy").hidden = true;
});
byId("form").addEventListener("input", clearAnswer);
byId("remove")?.addEventListener("click", () => {
  byId("picture").value = "";
  clearAnswer();
});
byId("example").addEventListener("click", () => {
  byId("form").reset();
  for (const [id, value] of Object.entries(EXAMPLE)) if (byId(id)) byId(id).value = value;
  byId("form").requestSubmit();
});

document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (event.dataTransfer.files.length) event.preventDefault();
  takePictures(event.dataTransfer.files);
});
document.addEventListener("paste", (event) => {
  takePictures(event.clipboardData.files);
  // In a field, the browser pastes the text itself.
  const text = event.clipboardData.getData("text/plain");
  if (!text || event.target.matches?.("textarea, input[type=text]")) return;
  byId("text").setRangeText(text);
  clearAnswer();
});

byId("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(json);
    byId("copied").textContent = "Copied.";
  } catch {
    byId("copied").textContent = "The browser does not allow copying here. Download it instead.";
  }
});
byId("download").addEventListener("click", () => {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  link.download = "post.json";
  link.click();
  URL.revokeObjectURL(link.href);
});
