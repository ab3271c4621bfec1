// Both ends of the conversation with a worker, in which only the newest question matters.

type Reply<Answer> = { answer: Answer } | { crash: string };

/** Makes this worker answer each message. */
export function serve<Question, Answer>(answer: (question: Question) => Promise<Answer>): void {
  self.onmessage = async (event: MessageEvent<Question>) => {
    try {
      self.postMessage({ answer: await answer(event.data) });
    } catch (error) {
      self.postMessage({ crash: String(error) });
    }
  };
}

export class Client<Question, Answer> {
  private worker: Worker | null = null;
  /** Ends the wait for the answer that is being worked on. */
  private abandon: (() => void) | null = null;

  constructor(private readonly start: () => Worker) {}

  /** Gives null if another question comes before the answer. */
  ask(question: Question): Promise<Answer | null> {
    this.cancel();
    const worker = (this.worker ??= this.start());
    return new Promise((resolve, reject) => {
      this.abandon = () => resolve(null);
      worker.onerror = () => reject(new Error("a worker of the page could not start"));
      worker.onmessage = ({ data }: MessageEvent<Reply<Answer>>) => {
        this.abandon = null;
        if ("crash" in data) {
          reject(new Error(data.crash));
        } else {
          resolve(data.answer);
        }
      };
      worker.postMessage(question);
    });
  }

  /** A busy worker reads no message, so it has to be ended. */
  cancel(): void {
    if (this.abandon !== null) {
      this.abandon();
      this.abandon = null;
      this.worker?.terminate();
      this.worker = null;
    }
  }
}
