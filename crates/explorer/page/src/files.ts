// Opening the files that a user picks or drops, and saving results.

import { byId, element } from "./dom";
import type { Code, Shader } from "./protocol";

/** A shader comes with its env file, or before it. */
export async function openFiles(files: File[], current: Shader | null): Promise<Shader> {
  const isEnv = (file: File): boolean => file.name.toLowerCase().endsWith(".json");
  const envs = files.filter(isEnv);
  const shaders = files.filter((file) => !isEnv(file));
  if (shaders.length > 1 || envs.length > 1) {
    throw new Error("open one shader at a time, with at most one env file");
  }
  const env = (await envs[0]?.text()) ?? null;
  if (shaders[0] !== undefined) {
    return { name: shaders[0].name, bytes: new Uint8Array(await shaders[0].arrayBuffer()), env };
  }
  if (current === null) {
    throw new Error("an env file needs its shader: open both together");
  }
  return { ...current, env };
}

function offer(id: string, name: string, content: BlobPart | undefined): void {
  const button = byId<HTMLButtonElement>(id);
  button.disabled = content === undefined;
  button.onclick = () => {
    const link = element("a");
    link.href = URL.createObjectURL(new Blob([content ?? ""]));
    link.download = name;
    link.click();
    URL.revokeObjectURL(link.href);
  };
}

/** Makes the buttons save what was compiled. */
export function offerResults(shader: Shader, code: Code): void {
  const stem = shader.name.replace(/\.[^.]*$/, "");
  const spirv = code.spirv.value;
  offer("save-listing", `${stem}.txt`, code.listing.value);
  offer("save-glsl", `${stem}.glsl`, code.glsl.value?.text);
  offer("save-spirv", `${stem}.relume.spv`, spirv && new Uint32Array(spirv.words));
  offer("save-reflection", `${stem}.reflection.json`, spirv?.reflectionText);
}
