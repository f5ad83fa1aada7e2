const PAGE = 20;

const section = document.querySelector(".errors");
const control = (name) => section.querySelector(`[name=${name}]`);
const errors = [...section.querySelectorAll("article")].map((element) => ({
  element,
  types: element.dataset.type.split(" "),
  text: [...element.querySelectorAll("q, cite")].map((part) => part.textContent).join("\n").toLowerCase(),
}));
let first = 0;
let shown = [];

const show = (from) => {
  const [type, cause, text] = ["type", "cause", "text"].map((name) => control(name).value.toLowerCase());
  const matching = errors.filter(
    (error) =>
      (!type || error.types.includes(type)) &&
      (!cause || error.element.dataset.cause === cause) &&
      error.text.includes(text.trim()),
  );
  for (const error of shown) error.element.hidden = true;
  first = from;
  shown = matching.slice(first, first + PAGE);
  for (const error of shown) error.element.hidden = false;
  control("previous").disabled = first === 0;
  control("next").disabled = first + PAGE >= matching.length;
  section.querySelector("output").value = matching.length
    ? `${first + 1}–${first + shown.length} of ${matching.length.toLocaleString("en")}`
    : "No errors";
  if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
};

section.addEventListener("input", () => show(0));
control("previous").addEventListener("click", () => show(first - PAGE));
control("next").addEventListener("click", () => show(first + PAGE));
show(0);
