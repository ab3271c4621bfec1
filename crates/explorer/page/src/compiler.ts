// The page's side of the compiler. Each subject has a worker, so that a slow one does not hold up the others.

import type { Answers, Question, Settings, Shader } from "./protocol";
import { Client } from "./workers";

export class Compiler<Subject extends keyof Answers> {
  private readonly client = new Client<Question, Answers[Subject]>(
    () => new Worker(new URL("./compile.worker.ts", import.meta.url), { type: "module" }),
  );

  constructor(private readonly subject: Subject) {}

  /** Gives null if a newer question has taken its place. */
  ask(shader: Shader, settings: Settings): Promise<Answers[Subject] | null> {
    return this.client.ask({ subject: this.subject, shader, settings });
  }
}
