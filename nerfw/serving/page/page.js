const form = document.querySelector("form");
const [note, token, problem, found] = ["note", "token", "problem", "found"].map((id) =>
  document.getElementById(id),
);
let latest = 0;

async function highlighted() {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token.value.trim()}`;
  const body = JSON.stringify({ text: note.value });
  try {
    const response = await fetch("highlight", { method: "POST", headers, body });
    return response.ok ? { html: await response.text() } : await response.json();
  } catch {
    return { error: "The server did not answer. Is it still running?" };
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const number = ++latest;
  found.ariaBusy = "true";
  const { html = "", error = "" } = await highlighted();
  if (number !== latest) return; // A slow answer must not stand under a later note.
  found.innerHTML = html; // The server has escaped the note.
  found.ariaBusy = "false";
  problem.textContent = error;
});

note.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
