// What the page asks of relume, and what it is told. `crates/explorer/src` has the other side.

export interface Settings {
  rawFormat: string;
  level: number;
  isRelaxed: boolean;
  dialect: string;
  entryPoint: string | null;
  /** The values of specialization constants by their ids, as they were typed. */
  constants: Record<string, string>;
}

export interface Shader {
  name: string;
  bytes: Uint8Array;
  env: string | null;
}

export interface Question {
  subject: keyof Answers;
  settings: Settings;
  shader: Shader;
}

export interface Failure {
  message: string;
  /** The line of the listing that caused it. */
  line: number | null;
}

export interface Outcome<T> {
  value?: T;
  failure?: Failure;
}

/** A line of the listing, and a line of the GLSL that it became part of. */
export interface Link {
  listing: number;
  glsl: number;
}

export interface Snapshot {
  pass: string;
  text: string;
}

export interface Code {
  format: string | null;
  /** Whether it has no magic number, so that the user has to name its format. */
  isRaw: boolean;
  listing: Outcome<string>;
  glsl: Outcome<{ text: string; links: Link[]; notices: string[] }>;
  spirv: Outcome<{ words: number[]; text: string; reflection: Reflection; reflectionText: string; notices: string[] }>;
}

export interface Answers {
  code: Code;
  passes: Outcome<Snapshot[]>;
  graphs: Outcome<{ before: string; after: string }>;
}

export type Row = Record<string, unknown>;

export interface EntryPoint {
  name: string;
  stage: string;
  workgroup_size: number[] | null;
  inputs: Row[];
  outputs: Row[];
}

export interface SpecConstant {
  name: string;
  id: number;
  type: string;
}

/** The parts of docs/reflection.md that the page shows. A library of functions has no entry point. */
export interface Reflection extends Partial<EntryPoint> {
  more_entry_points: EntryPoint[];
  bindings: Row[];
  push_constants: Row[];
  spec_constants: SpecConstant[];
  structs: { name: string; size: number; members: Row[] }[];
  features: string[];
  extensions: string[];
}

export function entryPointsOf(reflection: Reflection): EntryPoint[] {
  const first = reflection.stage === undefined ? [] : [reflection as EntryPoint];
  return [...first, ...reflection.more_entry_points];
}
