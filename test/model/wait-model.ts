/** Which processes wait for the ids of a `QueueModel`, and what they must be told. */
export class WaitModel {
  /** `{ by, id, mark, ending }` for each that is yet to be compared. */
  news = [];
  /** By id, then by process. */
  #marks = new Map();

  constructor(topic) {
    this.topic = topic;
  }

  /** `last` is the id's entry in the history, which the caller may not be given. */
  look(by, id, mark) {
    const { history, keepsHistory } = this.topic.tracking;
    const [isLive, last] = [!!this.topic.live(id), history.get(id)];
    const isWaiting = isLive && mark !== undefined;
    const marks = this.#marks.get(id) ?? new Map();
    this.#marks.set(id, marks);
    if (isWaiting) marks.set(by, mark);
    else marks.delete(by);
    return {
      keepsHistory,
      isLive,
      last,
      ending: isWaiting || last?.isBeforeGap ? undefined : last,
    };
  }

  /** Call it when an id may have been left with nothing to run. */
  tell(id) {
    if (this.topic.live(id)) return;
    const { history, keepsHistory } = this.topic.tracking;
    const ending = keepsHistory ? history.get(id) : undefined;
    for (const [by, mark] of this.#marks.get(id) ?? []) this.news.push({ by, id, mark, ending });
    this.#marks.delete(id);
  }
}
