/** Sends the progress of one attempt. One call is on its way at a time, and the next has the latest value. */
export class Progress {
  private bytes: Buffer | undefined;
  private last: Promise<void> = Promise.resolve();
  private isQueued = false;

  constructor(private readonly store: (bytes: Buffer | undefined) => Promise<void> | undefined) {}

  report(bytes: Buffer | undefined): Promise<void> {
    this.bytes = bytes;
    return this.send();
  }

  /** Resolves once the store has the latest value, or has failed to take it. */
  send(): Promise<void> {
    if (this.isQueued) return this.last;
    this.isQueued = true;
    return (this.last = this.last.then(() => {
      this.isQueued = false;
      return this.store(this.bytes)?.catch(() => {});
    }));
  }
}
