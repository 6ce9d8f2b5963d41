import { type Answer, succeeded } from '../../core/answer.ts';
import { newId } from '../../core/ids.ts';
import { parseJson } from '../../core/json.ts';
import { appendQuery } from '../../core/request.ts';
import type { Provider } from '../../providers/provider.ts';
import { type Case, type Observation, when } from '../case.ts';
import { ACCEPTED, describe, observe, REFUSED } from '../expectations.ts';
import type { Probe } from '../probe.ts';

function echoed(answer: Answer, challenge: string): Observation {
  const holds = succeeded(answer) && 'body' in answer && answer.body.includes(challenge);
  return { holds, actual: `${describe(answer)} ${holds ? 'with' : 'without'} the challenge` };
}

export function handshakeCases(provider: Provider): Case[] {
  const { query, sample, signed } = provider.handshake ?? {};
  const echo = {
    id: 'handshake/challenge',
    rule: 'The set-up challenge is echoed',
    expected: '2xx with the challenge',
    fix: 'Answer 200 with the challenge as plain text.',
  };

  async function subscribe(
    probe: Probe,
    suffix: string,
    judge: (answer: Answer, challenge: string) => Observation,
  ): Promise<Observation> {
    const { url, verifyToken } = probe.target;
    if (verifyToken === undefined) return { holds: undefined, actual: 'no --verify-token was given' };
    const challenge = newId('challenge');
    const request = {
      method: 'GET',
      url: appendQuery(url, query?.(verifyToken + suffix, challenge) ?? ''),
      headers: [],
      body: Buffer.alloc(0),
    };
    return judge(await probe.send(request), challenge);
  }

  return [
    ...when<Case>(
      query,
      { ...echo, level: 'must', run: (probe) => subscribe(probe, '', echoed) },
      {
        id: 'handshake/wrong-token',
        level: 'must',
        rule: 'A wrong verify token is refused',
        expected: REFUSED.words,
        fix: 'Answer 403 unless hub.verify_token is yours.',
        run: (probe) => subscribe(probe, 'x', (answer) => observe(answer, REFUSED)),
      },
    ),
    // Only advice: an app that takes no events is never challenged.
    ...when<Case>(sample, {
      ...echo,
      fix: `Answer as "rolchat provider show ${provider.id}" describes.`,
      level: 'should',
      async run(probe) {
        const request = probe.sign(probe.event(sample));
        const proof = signed?.(parseJson(request.body), request, probe.target.secret)?.proof;
        const answer = await probe.send(request);
        return proof === undefined ? observe(answer, ACCEPTED) : echoed(answer, proof);
      },
    }),
  ];
}
