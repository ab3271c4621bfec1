// The bar of options, with the entry points and specialization constants of the open shader.

import { byId, element } from "./dom";
import { type Code, entryPointsOf, type Settings, type SpecConstant } from "./protocol";

const select = (id: string): HTMLSelectElement => byId<HTMLSelectElement>(id);

function showField(id: string, isShown: boolean): void {
  select(id).parentElement?.toggleAttribute("hidden", !isShown);
}

function constantField({ name, id, type }: SpecConstant): HTMLLabelElement {
  const input = element("input");
  input.name = String(id);
  input.placeholder = type;
  input.size = 7;
  return element("label", `${name || "Constant"} (${id}) `, input);
}

export class OptionsBar {
  private readonly constants = byId("constants");
  /** A fixed constant or a chosen entry point hides the others from the reflection, so the first one counts. */
  private knowsShader = false;

  constructor(onChange: () => void) {
    byId("options").addEventListener("input", onChange);
    byId("options").addEventListener("submit", (event) => event.preventDefault());
    showField("raw-format", false);
  }

  settings(): Settings {
    const filled = [...this.constants.querySelectorAll("input")].filter((input) => input.value.trim() !== "");
    return {
      rawFormat: select("raw-format").value,
      level: Number(select("level").value),
      isRelaxed: select("floats").value === "relaxed",
      dialect: select("dialect").value,
      entryPoint: select("entry-point").value || null,
      constants: Object.fromEntries(filled.map((input) => [input.name, input.value.trim()])),
    };
  }

  forgetShader(): void {
    this.knowsShader = false;
    this.constants.replaceChildren();
    select("entry-point").replaceChildren();
    showField("entry-point", false);
  }

  /** Offers what the shader has to choose from. Tells whether that chose an entry point among several. */
  offer(code: Code): boolean {
    showField("raw-format", code.isRaw);
    const reflection = code.spirv.value?.reflection;
    if (this.knowsShader || reflection === undefined) {
      return false;
    }
    this.knowsShader = true;
    this.constants.replaceChildren(...reflection.spec_constants.map(constantField));
    const names = entryPointsOf(reflection).map(({ name }) => name);
    if (names.length < 2) {
      return false;
    }
    select("entry-point").replaceChildren(...names.map((name) => new Option(name, name)));
    showField("entry-point", true);
    return true;
  }
}
