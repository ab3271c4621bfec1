// Shaders to try, from the project's own cases.

import type { Shader } from "./protocol";

const FILES = import.meta.glob<string>(
  [
    "../../../../tests/cases/draw-light-loop/{spirv,dxil,gcn-aco,maxwell}/fragment.*",
    "../../../../tests/cases/draw-cutout/dxbc/fragment.dxbc",
    "../../../../tests/cases/prefix-scan/{gcn-aco,maxwell}/compute.*",
  ],
  { query: "?url", import: "default", eager: true },
);

export const EXAMPLES: Record<string, string> = {
  "Lights, as SPIR-V": "draw-light-loop/spirv/fragment.spv",
  "Lights, as DXIL": "draw-light-loop/dxil/fragment.dxil",
  "Leaves, as DXBC": "draw-cutout/dxbc/fragment.dxbc",
  "Lights, for the PS4": "draw-light-loop/gcn-aco/fragment.bin",
  "Lights, for the Switch": "draw-light-loop/maxwell/fragment.dksh",
  "Prefix sums, for the PS4": "prefix-scan/gcn-aco/compute.bin",
  "Prefix sums, for the Switch": "prefix-scan/maxwell/compute.dksh",
};

async function download(path: string): Promise<Response | undefined> {
  const url = FILES[`../../../../tests/cases/${path}`];
  return url === undefined ? undefined : fetch(url);
}

export async function loadExample(path: string): Promise<Shader> {
  const code = await download(path);
  if (!code?.ok) {
    throw new Error(`the example ${path} could not be loaded`);
  }
  const env = await download(path.replace(/\.\w+$/, ".env.json"));
  return {
    name: path.replace(/\/.*\//, "."),
    bytes: new Uint8Array(await code.arrayBuffer()),
    env: (await env?.text()) ?? null,
  };
}
