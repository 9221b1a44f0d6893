// Sends the files that are dropped or chosen, and opens their run.
import { callApi } from "./forms.js";

const form = document.getElementById("upload");

async function* filesIn(entry) {
  if (entry.isFile) {
    yield [entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))];
    return;
  }
  const reader = entry.createReader();
  // A folder is listed in batches, and an empty one ends it.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of batch) yield* filesIn(inner);
  }
}

async function dropped(transfer) {
  // The browser empties the list once the event is over.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const pairs = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  for (const [entry, file] of pairs) {
    if (entry?.isDirectory) for await (const each of filesIn(entry)) files.push(each);
    else files.push([file.name, file]);
  }
  return files;
}

function query() {
  const fields = new URLSearchParams();
  for (const [name, text] of new FormData(form)) {
    for (const line of text.split("\n")) if (line.trim()) fields.append(name, line.trim());
  }
  return fields;
}

async function send(gathering) {
  if (form.ariaBusy === "true") return;
  const status = form.querySelector("[role=status]");
  const problem = form.querySelector("[role=alert]");
  const link = problem.querySelector("a");
  problem.hidden = true;
  form.ariaBusy = "true";
  try {
    const files = (await gathering).sort(([one], [other]) => (one < other ? -1 : 1));
    if (!files.length) throw new Error("There were no files in that. Drop files or a folder.");
    status.textContent = `Sending and reading ${files.length === 1 ? files[0][0] : `${files.length} files`}…`;
    const body = new FormData();
    for (const [name, file] of files) body.append("file", file, name);
    const { run } = await callApi(`${form.dataset.url}?${query()}`, { method: "POST", body });
    location.assign(`${form.dataset.runs}/${run.key}`);
  } catch (error) {
    problem.querySelector("span").textContent = error.message;
    link.hidden = !error.answer?.run;
    if (error.answer?.run) link.href = `${form.dataset.runs}/${error.answer.run.key}`;
    problem.hidden = false;
  } finally {
    status.textContent = "";
    form.ariaBusy = "false";
  }
}

if (form) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    if (target.type !== "file" || !target.files.length) return;
    send([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
    target.value = "";
  });
  // The whole page takes a drop: one that missed would make the browser open the file instead.
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    form.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => form.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    form.classList.remove("dragging");
    send(dropped(event.dataTransfer));
  });
}
