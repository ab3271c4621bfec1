// Joins the parts of the page: whatever changes, the shader is compiled again and the views follow.

import { CodeView } from "./code-view";
import { Compiler } from "./compiler";
import { byId, element } from "./dom";
import { EXAMPLES, loadExample } from "./examples";
import { offerResults, openFiles } from "./files";
import { Graphs } from "./graphs";
import { assembly } from "./languages";
import { OptionsBar } from "./options";
import { Passes } from "./passes";
import type { Code, Shader } from "./protocol";
import { showReflection } from "./reflection";
import { SideBySide } from "./side-by-side";
import { Tabs } from "./tabs";

const compiler = new Compiler("code");
const options = new OptionsBar(() => attempt(compile));
const tabs = new Tabs(() => attempt(fillTab));
const sideBySide = new SideBySide();
const spirvView = new CodeView(byId("spirv-view"), "SPIR-V", assembly);
/** The tabs that cost a compilation of their own, and are filled only when they are looked at. */
const costlyTabs: Record<string, Passes | Graphs> = { passes: new Passes(), graphs: new Graphs() };
const filledTabs = new Set<string>();
let shader: Shader | null = null;

function showFailures(messages: string[]): void {
  byId("failures").replaceChildren(...[...new Set(messages)].map((message) => element("p", message)));
}

function attempt(work: () => Promise<void>): void {
  work().catch((error: unknown) => {
    showFailures([error instanceof Error ? error.message : String(error)]);
    byId("status").textContent = "Failed";
  });
}

async function open(opened: Shader): Promise<void> {
  shader = opened;
  document.body.classList.add("has-shader");
  byId("title").textContent = opened.name;
  options.forgetShader();
  await compile();
}

async function compile(): Promise<void> {
  const compiled = shader;
  if (compiled === null) {
    return;
  }
  byId("status").textContent = "Compiling…";
  filledTabs.clear();
  const code = await compiler.ask(compiled, options.settings());
  if (code === null) {
    return;
  }
  const hasChosenEntryPoint = options.offer(code);
  if (hasChosenEntryPoint) {
    return compile();
  }
  show(compiled, code);
  await fillTab();
}

function show(compiled: Shader, code: Code): void {
  sideBySide.show(code);
  spirvView.show(code.spirv.value?.text ?? "");
  showReflection(code.spirv.value?.reflection);
  offerResults(compiled, code);
  const failures = [code.listing, code.spirv, code.glsl].flatMap(({ failure }) => failure?.message ?? []);
  showFailures(failures);
  const notices = new Set([code.spirv, code.glsl].flatMap(({ value }) => value?.notices ?? []));
  byId("notices").replaceChildren(...[...notices].map((notice) => element("span", notice)));
  byId("status").textContent = failures.length > 0 ? "Failed" : `Compiled ${code.format}`;
}

async function fillTab(): Promise<void> {
  if (shader !== null && !filledTabs.has(tabs.current)) {
    filledTabs.add(tabs.current);
    await costlyTabs[tabs.current]?.show(shader, options.settings());
  }
}

function openChosen(list: FileList | null | undefined): void {
  const files = [...(list ?? [])];
  if (files.length > 0) {
    examples.value = "";
    attempt(async () => open(await openFiles(files, shader)));
  }
}

const picker = byId<HTMLInputElement>("files");
byId("open").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  openChosen(picker.files);
  // Otherwise the same file could not be opened again after it has changed.
  picker.value = "";
});

addEventListener("dragover", (event) => event.preventDefault(), { capture: true });
addEventListener(
  "drop",
  (event) => {
    event.preventDefault();
    openChosen(event.dataTransfer?.files);
  },
  { capture: true },
);

const examples = byId<HTMLSelectElement>("examples");
examples.append(...Object.entries(EXAMPLES).map(([title, path]) => new Option(title, path)));
examples.addEventListener("change", () => {
  if (examples.value !== "") {
    // The only examples without a magic number are the PS4's.
    byId<HTMLSelectElement>("raw-format").value = "gcn";
    attempt(async () => open(await loadExample(examples.value)));
  }
});

const theme = byId<HTMLSelectElement>("theme");
theme.addEventListener("change", () => {
  document.documentElement.dataset.theme = theme.value;
});
