// The reflection as tables.

import { byId, element } from "./dom";
import { entryPointsOf, type Reflection } from "./protocol";

const VARYING_COLUMNS = ["name", "type", "location", "component", "built_in", "guest"];
const BINDING_COLUMNS = ["name", "set", "binding", "kind", "count", "access", "image", "guest"];
const MEMBER_COLUMNS = ["name", "type", "offset", "size", "array", "matrix_stride"];

function spaced(key: string): string {
  return key.replaceAll("_", " ");
}

/** Nested values become one line, without the keys that are absent or false. */
function describe(value: unknown): string {
  if (Array.isArray(value)) {
    return value.map(describe).join(", ");
  }
  if (typeof value !== "object") {
    return String(value ?? "");
  }
  const entries = Object.entries(value ?? {}).filter(([, inner]) => inner !== null && inner !== false);
  return entries
    .map(([key, inner]) => (inner === true ? spaced(key) : `${spaced(key)}: ${describe(inner)}`))
    .join(", ");
}

/** A table without rows is left out, and so is a column without values. */
function table(title: string, columns: string[], rows: object[]): HTMLElement[] {
  const cell = (row: object, column: string): string => describe(Reflect.get(row, column));
  const filled = columns.filter((column) => rows.some((row) => cell(row, column) !== ""));
  if (filled.length === 0) {
    return [];
  }
  const head = element("tr", ...filled.map((column) => element("th", spaced(column))));
  const body = rows.map((row) => element("tr", ...filled.map((column) => element("td", cell(row, column)))));
  return [element("table", element("caption", title), element("thead", head), element("tbody", ...body))];
}

function tablesOf(reflection: Reflection): HTMLElement[] {
  const entryPoints = entryPointsOf(reflection);
  const needs = [...reflection.features, ...reflection.extensions].map((name) => ({ name }));
  return [
    ...table("Entry points", ["name", "stage", "workgroup_size"], entryPoints),
    ...entryPoints.flatMap(({ name, inputs, outputs }) => [
      ...table(`Inputs of ${name}`, VARYING_COLUMNS, inputs),
      ...table(`Outputs of ${name}`, VARYING_COLUMNS, outputs),
    ]),
    ...table("Bindings", BINDING_COLUMNS, reflection.bindings),
    ...table("Push constants", Object.keys(reflection.push_constants[0] ?? {}), reflection.push_constants),
    ...table("Specialization constants", ["name", "id", "type", "default_bits"], reflection.spec_constants),
    ...reflection.structs.flatMap(({ name, size, members }) =>
      table(`Struct ${name}, ${size} bytes`, MEMBER_COLUMNS, members),
    ),
    ...table("Features and extensions that it needs", ["name"], needs),
  ];
}

export function showReflection(reflection: Reflection | undefined): void {
  byId("reflection").replaceChildren(...(reflection === undefined ? [] : tablesOf(reflection)));
}
