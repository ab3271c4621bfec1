// A pane of code that can be read, searched and marked, but not edited.

import { standardKeymap } from "@codemirror/commands";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { colors } from "./languages";

export type Mark = "linked" | "failed";

const replaceMarks = StateEffect.define<DecorationSet>();

const marks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (old, change) => change.effects.find((effect) => effect.is(replaceMarks))?.value ?? old,
  provide: (field) => EditorView.decorations.from(field),
});

export class CodeView {
  private readonly view: EditorView;
  private readonly extensions: Extension;

  /** `onLine` hears of each line that the cursor moves to, by mouse or by key. */
  constructor(parent: HTMLElement, label: string, language: Extension, onLine?: (line: number) => void) {
    this.extensions = [
      language,
      colors,
      marks,
      lineNumbers(),
      highlightActiveLine(),
      keymap.of([...standardKeymap, ...searchKeymap]),
      EditorState.readOnly.of(true),
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of(({ selectionSet, state }) => {
        if (selectionSet) {
          onLine?.(state.doc.lineAt(state.selection.main.head).number);
        }
      }),
    ];
    this.view = new EditorView({ parent, extensions: this.extensions });
  }

  /** The same text keeps its scroll position, unless `more` changes how it is shown. */
  show(text: string, more?: Extension): void {
    if (more === undefined && text === this.view.state.doc.toString()) {
      this.mark([], "linked");
      return;
    }
    // The compiler counts lines by line feeds alone.
    const extensions = [this.extensions, more ?? [], EditorState.lineSeparator.of("\n")];
    this.view.setState(EditorState.create({ doc: text, extensions }));
  }

  /** Marks these lines and no others, and brings the first into view. */
  mark(lines: number[], mark: Mark): void {
    const starts = lines.map((line) => this.view.state.doc.line(line).from).sort((a, b) => a - b);
    const decoration = Decoration.line({ class: mark });
    const effects: StateEffect<unknown>[] = [
      replaceMarks.of(Decoration.set(starts.map((start) => decoration.range(start)))),
    ];
    if (starts[0] !== undefined) {
      effects.push(EditorView.scrollIntoView(starts[0], { y: "nearest", yMargin: 120 }));
    }
    this.view.dispatch({ effects });
  }
}
