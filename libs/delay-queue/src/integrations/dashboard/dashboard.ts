import type { OnModuleInit } from '@nestjs/common';
import { DelayQueueError } from '../../index.js';
import { perform } from './actions/actions.js';
import { ASSETS } from './assets/assets.js';
import { confirmationPage } from './pages/confirmation.js';
import { groupPage } from './pages/group.js';
import { renderPage } from './pages/layout.js';
import { messagePage } from './pages/message.js';
import { overviewPage } from './pages/overview.js';
import { actionFailedPage, problemPage, READ_ONLY_PAGE } from './pages/problems.js';
import { searchPage } from './pages/search.js';
import { topicPage } from './pages/topic.js';
import { Survey } from './reading/survey.js';
import type { Page, Visit } from './reading/visit.js';
import type { Address } from './shared/address.js';

export interface Answer {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: string;
}

/** A page that is not refreshed asks for this, to learn of an outage. */
async function pingPage({ admin }: Visit): Promise<Page> {
  await admin.topics();
  return { title: 'Redis answers', body: null };
}

/** The first of these fields that an address has decides its page. */
const PAGES = {
  ping: pingPage,
  action: confirmationPage,
  q: searchPage,
  id: messagePage,
  group: groupPage,
  topic: topicPage,
};

/** Turns an address into an answer. It knows the queue only by its public services. */
export class Dashboard implements OnModuleInit {
  private readonly survey = new Survey();
  private services!: Pick<Visit, 'admin' | 'queue'>;

  constructor(
    private readonly readOnly: boolean,
    private readonly findServices: () => Dashboard['services'],
  ) {}

  onModuleInit(): void {
    this.services = this.findServices();
  }

  async show(address: Address, zone: string): Promise<Answer> {
    const asset = ASSETS.get(address.asset);
    if (asset) return asset;
    const visit = this.visitOf(address, zone);
    if (this.readOnly && address.action !== undefined) return answerWith(READ_ONLY_PAGE, visit);
    const [, pageOf = overviewPage] = Object.entries(PAGES).find(([key]) => key in address) ?? [];
    return answerWith(await pageOf(visit).catch((error) => problemPage(ours(error))), visit);
  }

  /** It redirects, so that reloading the result does not act again. */
  async act(address: Address, zone: string): Promise<Answer> {
    const visit = this.visitOf(address, zone);
    if (this.readOnly) return answerWith(READ_ONLY_PAGE, visit);
    try {
      return { status: 303, headers: { Location: await perform(visit) }, body: '' };
    } catch (error) {
      return answerWith(actionFailedPage(ours(error), visit), visit);
    }
  }

  private visitOf(address: Address, zone: string): Visit {
    return { ...this.services, survey: this.survey, readOnly: this.readOnly, address, zone };
  }
}

/** Anything else is a fault here, which Nest logs. */
function ours(error: unknown): DelayQueueError {
  if (error instanceof DelayQueueError) return error;
  throw error;
}

function answerWith(page: Page, visit: Visit): Answer {
  return { status: page.status ?? 200, body: renderPage(page, visit) };
}
