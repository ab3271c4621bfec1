// The built page in Chromium, judged by what it shows, and by what glslang and spirv-val say of what it saves.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { expect, type Locator, type Page, test } from "@playwright/test";

const CASE = "../../../tests/cases/draw-cutout";

const FORMATS = [
  { format: "Spirv", files: ["spirv/fragment.spv"], sample: "OpImageSample" },
  { format: "Dxil", files: ["dxil/fragment.dxil"], sample: "@dx.op.sample" },
  { format: "Dxbc", files: ["dxbc/fragment.dxbc"], sample: "sample r0" },
  { format: "Gcn", files: ["gcn-aco/fragment.bin", "gcn-aco/fragment.env.json"], sample: "image_sample" },
  { format: "Maxwell", files: ["maxwell/fragment.dksh", "maxwell/fragment.env.json"], sample: "TEXS" },
];

function lines(page: Page, view: string, selector = ".cm-line"): Locator {
  return page.locator(`#${view}-view ${selector}`);
}

async function open(page: Page, paths: string[], status: string): Promise<void> {
  await page.locator("#files").setInputFiles(paths);
  await expect(page.getByRole("status")).toHaveText(status);
}

async function save(page: Page, button: string): Promise<string> {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: button }).click();
  const path = test.info().outputPath((await download).suggestedFilename());
  await (await download).saveAs(path);
  return path;
}

/** Compiles a compute shader with a buffer of `words`, and gives the path of the module. */
function compute(declarations: string, body: string): string {
  const path = test.info().outputPath("shader.spv");
  const input = `#version 460\nlayout(binding = 0) buffer Words { uint words[]; };\n${declarations}\nvoid main() {${body}}`;
  execFileSync("glslang", ["-V", "--stdin", "-S", "comp", "-o", path], { input });
  return path;
}

test.beforeEach(async ({ page, baseURL }) => {
  page.on("pageerror", (error) => expect(error).toBeUndefined());
  page.on("request", (request) => expect(request.url().replace(/^blob:/, "")).toContain(baseURL));
  await page.goto("/");
});

for (const { format, files, sample } of FORMATS) {
  test(`${format} is opened, read side by side and saved`, async ({ page }) => {
    await page.setViewportSize({ width: 1360, height: 2400 });
    await open(
      page,
      files.map((file) => `${CASE}/${file}`),
      `Compiled ${format}`,
    );

    await lines(page, "listing").filter({ hasText: sample }).first().click();
    await expect(lines(page, "glsl", ".linked").filter({ hasText: "texture(" })).toHaveCount(1);
    await lines(page, "glsl").filter({ hasText: "texture(" }).click();
    await expect(lines(page, "listing", ".linked").filter({ hasText: sample })).toHaveCount(1);

    const validation = execFileSync("spirv-val", ["--target-env", "vulkan1.3", await save(page, "Save SPIR-V")]);
    expect(validation.toString()).toBe("");
    const glsl = await save(page, "Save GLSL");
    execFileSync("glslang", ["--target-env", "vulkan1.3", "-S", "frag", glsl, "-o", `${glsl}.spv`]);
    expect(readFileSync(await save(page, "Save listing"), "utf8")).toContain(sample);
    expect(JSON.parse(readFileSync(await save(page, "Save reflection"), "utf8")).stage).toBe("fragment");
  });
}

test("every example compiles", async ({ page }) => {
  const titles = await page.locator("#examples option").allTextContents();
  expect(titles.length).toBeGreaterThan(5);
  for (const label of titles.slice(1)) {
    await page.goto("/");
    await page.getByLabel("Example").selectOption({ label });
    await expect(page.getByRole("status"), label).toContainText("Compiled");
  }
});

test("the keyboard reaches every tab, in both themes", async ({ page }) => {
  await page.getByLabel("Example").selectOption({ label: "Lights, for the Switch" });
  await expect(page.getByRole("status")).toContainText("Compiled");
  await page.getByRole("textbox", { name: "Listing" }).focus();
  const markedBelow = async (): Promise<string> => {
    await page.keyboard.press("ArrowDown");
    return (await lines(page, "glsl", ".linked").allTextContents()).join();
  };
  await expect.poll(markedBelow, { intervals: [0] }).toContain("inversesqrt");
  await page.screenshot({ path: test.info().outputPath("code.png") });

  await page.getByLabel("Theme").selectOption("dark");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(22, 24, 29)");
  await page.getByRole("tab", { name: "Code" }).press("ArrowRight");
  await expect(page.getByRole("tabpanel")).toContainText("OpEntryPoint Fragment");

  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("option", { name: "0 lift" })).toBeVisible();
  await page.getByRole("listbox", { name: "Pass" }).press("ArrowDown");
  await expect(lines(page, "pass", ".cm-changedLine").first()).toBeVisible();
  await page.screenshot({ path: test.info().outputPath("passes.png") });

  await page.getByRole("tab", { name: "Passes" }).press("ArrowRight");
  for (const name of ["The graph as lifted", "The structured graph"]) {
    await expect(page.getByRole("img", { name })).not.toHaveJSProperty("naturalWidth", 0);
  }
  await page.screenshot({ path: test.info().outputPath("graphs.png") });

  await page.keyboard.press("End");
  await expect(page.getByRole("table", { name: "Bindings" })).toContainText("uniform_buffer");
  await page.screenshot({ path: test.info().outputPath("reflection.png") });
});

test("options and constants take effect at once", async ({ page }) => {
  const declarations = "layout(constant_id = 3) const uint count = 2; uint scaled() { return count * 100u; }";
  await open(page, [compute(declarations, "words[0] = scaled();")], "Compiled Spirv");
  const glsl = page.getByRole("textbox", { name: "GLSL" });
  await page.getByLabel("count (3)").fill("7");
  await expect(glsl).toContainText("words[0] = 700u;");
  await page.getByLabel("Level").selectOption("-O0");
  await expect(glsl).toContainText("scaled(");
  await page.getByLabel("Dialect").selectOption("OpenGL ES");
  await expect(glsl).toContainText("#version 320 es");
  await page.getByLabel("count (3)").fill("many");
  await expect(page.getByRole("alert")).toContainText("many");
});

test("an error names its cause and marks its line", async ({ page }) => {
  const ENDPGM = 0xbf810000;
  const RFE = 0xbe802200;
  const path = test.info().outputPath("trap.bin");
  writeFileSync(path, new Uint32Array([0x7e000280, RFE, ENDPGM]));
  await open(page, [path], "Failed");
  await expect(page.getByRole("alert")).toContainText("guest state");

  const env = test.info().outputPath("trap.env.json");
  writeFileSync(env, '\ufeff{"stage": "compute", "workgroup_size": [64, 1, 1]}\r\n');
  await page.locator("#files").setInputFiles(env);
  await expect(page.getByRole("alert")).toContainText("s_rfe_b64");
  await expect(lines(page, "listing", ".failed")).toContainText("s_rfe_b64");
  await expect(page.getByRole("button", { name: "Save GLSL" })).toBeDisabled();
  await page.screenshot({ path: test.info().outputPath("error.png") });
});

test("names from a shader stay text", async ({ page }) => {
  const markup = "<img src=x onerror=alert(1)>";
  const placeholder = "a".repeat(markup.length);
  const path = compute(`layout(constant_id = 0) const uint ${placeholder} = 1;`, `words[0] = ${placeholder};`);
  writeFileSync(path, readFileSync(path, "latin1").replaceAll(placeholder, markup), "latin1");
  await open(page, [path], "Compiled Spirv");
  await page.getByRole("tab", { name: "Reflection" }).click();
  await expect(page.getByRole("cell", { name: markup })).toBeVisible();
  await expect(page.getByLabel(markup)).toBeVisible();
  await expect(page.locator("img")).toHaveCount(0);
});

test("a shader of over 10,000 instructions can be read to its end", async ({ page }) => {
  const steps = Array.from(
    { length: 2000 },
    (_, index) => `words[${index}] = words[${index + 1}] * ${index + 2}u + x; x ^= x >> 3;`,
  );
  await open(page, [compute("", `uint x = words[0]; ${steps.join("\n")}`)], "Compiled Spirv");
  await page.getByRole("textbox", { name: "GLSL" }).press("Control+End");
  await lines(page, "glsl").filter({ hasText: "words[1999] =" }).click();
  await expect(lines(page, "listing", ".linked").first()).toBeVisible();
  expect(Number(await lines(page, "listing", ".cm-gutterElement").last().textContent())).toBeGreaterThan(10_000);
  await page.getByRole("tab", { name: "Passes" }).click();
  await page.getByRole("listbox", { name: "Pass" }).selectOption({ index: 1 });
  await expect(lines(page, "pass", ".cm-deletedChunk").first()).toBeVisible();
});
