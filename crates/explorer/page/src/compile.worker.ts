// Runs relume, away from the thread that draws the page.

import moduleUrl from "../generated/relume.wasm?url";
import { serve } from "./workers";
import type { Question } from "./protocol";

interface Exports {
  memory: WebAssembly.Memory;
  resize_buffer(size: number): number;
  answer(requestSize: number): number;
}

const compiled = WebAssembly.compileStreaming(fetch(moduleUrl));

serve(async ({ subject, settings, shader }: Question): Promise<unknown> => {
  // A fresh instance gives back the memory of the last shader, and is sound after a trap.
  const instance = await WebAssembly.instantiate(await compiled);
  const relume = instance.exports as unknown as Exports;
  const buffer = (size: number): Uint8Array => {
    // This may grow the memory, which detaches any earlier view of it.
    const start = relume.resize_buffer(size) >>> 0;
    return new Uint8Array(relume.memory.buffer, start, size);
  };

  const request = new TextEncoder().encode(JSON.stringify({ subject, env: shader.env, ...settings }));
  const input = buffer(request.length + shader.bytes.length);
  input.set(request);
  input.set(shader.bytes, request.length);
  const answer = buffer(relume.answer(request.length));
  return JSON.parse(new TextDecoder().decode(answer));
});
