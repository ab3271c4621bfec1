// Highlighting, for GLSL and for everything that looks like assembly: listings, SPIR-V and the IR.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { shader } from "@codemirror/legacy-modes/mode/clike";
import { simpleMode } from "@codemirror/legacy-modes/mode/simple-mode";
import { tags } from "@lezer/highlight";

export const glsl = StreamLanguage.define(shader);

export const assembly = StreamLanguage.define(
  simpleMode({
    start: [
      { regex: /[0-9a-f]{4,6} {2}(?:[0-9a-f]{16} )?/, sol: true, token: "comment" },
      { regex: /(?:\/\/|; [A-Za-z]|; [0-9a-f]+$).*/, token: "comment" },
      { regex: /"(?:[^"\\]|\\.)*"/, token: "string" },
      { regex: /[%$@!][\w.]+|\b(?:[rvsoxtuRP]|cb|block|b|L)\d+\b/, token: "variable" },
      { regex: /-?(?:0x[0-9a-f]+|\d+(?:\.\d+)?(?:e[+-]?\d+)?)\b/, token: "number" },
      { regex: /(?:[iuf]\d+(?:x\d)?|float|half|double|bool|void|ptr)\b/, token: "type" },
      { regex: /[A-Za-z_][\w.]*/, token: "keyword" },
    ],
  }),
);

export const colors = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.keyword, color: "var(--keyword)" },
    { tag: [tags.typeName, tags.meta], color: "var(--type)" },
    { tag: [tags.number, tags.atom], color: "var(--number)" },
    { tag: [tags.string, tags.standard(tags.variableName)], color: "var(--string)" },
    { tag: tags.comment, color: "var(--faint)" },
  ]),
);
