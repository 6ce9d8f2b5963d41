import { type JsonNode, parseJsonTree, writeJsonTree } from '../../core/json-tree.ts';
import { appendQuery, type Header, type WireRequest } from '../../core/request.ts';
import type { Provider } from '../../providers/provider.ts';
import type { OutgoingEvent } from '../../send/outgoing.ts';
import { editDigest, flipBit, signatureOf, withSignature } from '../../send/signature-text.ts';
import { type Case, mustIf, when } from '../case.ts';
import { ACCEPTED, type CaseText, expecting, observe } from '../expectations.ts';
import { firstSample, type Probe } from '../probe.ts';

const RAW_BODY = 'Verify the raw bytes of the body. Parsing it and writing it again changes them.';
const WHOLE_BODY = 'Collect all chunks as bytes, and decode only the whole body, as UTF-8.';
const POLISH = 'Zażółć gęślą jaźń 👍🏽';

function rewritten(probe: Probe, write: (root: JsonNode) => string): WireRequest {
  const event = probe.event();
  const root = parseJsonTree(event.body.toString());
  return probe.sign({ ...event, body: root ? Buffer.from(write(root)) : event.body });
}

function reversed(node: JsonNode): JsonNode {
  if (node.kind === 'array') return { ...node, items: node.items.map(reversed) };
  return node.kind === 'object' ? { ...node, members: node.members.toReversed() } : node;
}

function withValue(text: Omit<CaseText, 'fix'> & { fix?: string }, source: string): Case {
  return expecting(ACCEPTED, { fix: RAW_BODY, ...text }, (probe) => probe.sign(probe.eventWith(source)));
}

function sizeCases(provider: Provider): Case[] {
  const sized = (id: string, words: string, bytes: number): Case => {
    const level = mustIf(provider.guarantees.bodySize);
    const fix = "Raise the framework's body limit to at least 1 MB; Express allows 100 KB by default.";
    return expecting(ACCEPTED, { id, level, rule: `A body of ${words} is accepted`, fix }, (probe) =>
      probe.sign(probe.eventWith(`"${'x'.repeat(bytes - probe.eventWith('""').body.length)}"`)),
    );
  };
  return [sized('valid/150-kb', '150 KB', 150_000), sized('valid/1-mb', 'just under 1 MB', 999_000)];
}

/** For a signature over the bytes of the JSON, which a password is not. */
function rawBodyCases(): Case[] {
  return [
    expecting(
      ACCEPTED,
      { id: 'valid/odd-spacing', rule: 'Any spacing in the JSON is accepted', fix: RAW_BODY },
      (probe) =>
        rewritten(probe, (root) => writeJsonTree(root, { colon: ' :  ', comma: ' ,\r', indent: '\t ' })),
    ),
    expecting(
      ACCEPTED,
      {
        id: 'valid/outer-space',
        rule: 'White space around the JSON is accepted',
        fix: 'Do not trim the body before verifying it.',
      },
      (probe) => rewritten(probe, (root) => ` ${writeJsonTree(root)}\n`),
    ),
    expecting(
      ACCEPTED,
      { id: 'valid/key-order', rule: 'Any order of keys is accepted', fix: RAW_BODY },
      (probe) => {
        const event = probe.eventWith('{"z":1,"2":1,"a":1,"1":1}');
        return probe.sign({
          ...event,
          body: Buffer.from(writeJsonTree(reversed(parseJsonTree(event.body.toString()) as JsonNode))),
        });
      },
    ),
    withValue(
      { id: 'valid/numbers', rule: '1.0, 1E2 and big integers are accepted' },
      '[1.0,1.50,1E2,9007199254740993]',
    ),
    withValue(
      { id: 'valid/escapes', rule: 'Escapes in strings are accepted' },
      String.raw`"\u017c \/ / \u003c < & + %20 \n \"\\ \ud83d\udc4d"`,
    ),
    withValue(
      {
        id: 'valid/non-ascii',
        rule: 'Polish letters and emoji are accepted',
        fix: `${RAW_BODY} The body is UTF-8.`,
      },
      `"${POLISH}"`,
    ),
    {
      id: 'valid/split-character',
      level: 'must',
      rule: 'A character split across chunks is accepted',
      expected: ACCEPTED.words,
      fix: WHOLE_BODY,
      async run(probe) {
        const request = probe.sign(probe.eventWith(`"${POLISH}"`));
        const cut = request.body.indexOf('👍') + 2;
        const length: Header = ['Content-Length', String(request.body.length)];
        const chunks = [request.body.subarray(0, cut), request.body.subarray(cut)];
        return observe(
          await probe.send({ ...request, headers: [...request.headers, length] }, chunks),
          ACCEPTED,
        );
      },
    },
  ];
}

const formCases: Case[] = [
  withValue(
    {
      id: 'valid/non-ascii',
      rule: 'Polish letters and emoji are accepted',
      fix: 'Decode the fields as UTF-8.',
    },
    encodeURIComponent(POLISH),
  ),
  withValue(
    {
      id: 'valid/escapes',
      rule: 'Spaces and escapes in fields are accepted',
      fix: 'Verify the decoded values, without trimming them.',
    },
    '+a%20b%2B%26%3D%0A+',
  ),
  withValue(
    {
      id: 'valid/empty-field',
      rule: 'An empty field is accepted',
      fix: 'Keep fields with empty values: their names are signed.',
    },
    '',
  ),
  expecting(
    ACCEPTED,
    {
      id: 'valid/query',
      rule: 'A URL with a query is accepted',
      fix: 'Verify the whole URL, with its query.',
    },
    (probe) => probe.sign(probe.event(), { url: appendQuery(probe.target.url, 'probe=1') }),
  ),
];

function ofUnknownType(probe: Probe): OutgoingEvent {
  const event = probe.event();
  const type = 'probe.unknown_type';
  return {
    ...event,
    type,
    body: Buffer.from(event.body.toString().replaceAll(`"${event.type}"`, `"${type}"`)),
  };
}

export function validCases(provider: Provider): Case[] {
  const { isForm } = firstSample(provider);
  const { signatureList, bodyOnlyHeader, statuses } = provider.guarantees;
  return [
    ...(isForm
      ? formCases
      : [...when(!provider.scheme.leavesBodyOut, ...rawBodyCases()), ...sizeCases(provider)]),
    // Standard Webhooks' names are in lower case in every request.
    ...when(
      /[A-Z]/.test(provider.scheme.signatureHeaders[0]),
      expecting(
        ACCEPTED,
        {
          id: 'valid/lower-case-headers',
          rule: 'Lower-case header names are accepted',
          fix: 'Look headers up without regard to case; HTTP/2 and proxies change it.',
        },
        (probe) => {
          const request = probe.sign();
          return {
            ...request,
            headers: request.headers.map(([name, value]): Header => [name.toLowerCase(), value]),
          };
        },
      ),
    ),
    ...when(
      !isForm,
      expecting(
        ACCEPTED,
        {
          id: 'valid/unknown-type',
          level: mustIf(statuses),
          rule: 'An unknown event type is acknowledged',
          fix: 'Answer 2xx and ignore it; otherwise it is retried or dead-lettered.',
        },
        (probe) => probe.sign(ofUnknownType(probe)),
      ),
    ),
    ...when(
      signatureList,
      expecting(
        ACCEPTED,
        {
          id: 'valid/several-signatures',
          rule: 'One right signature among several is enough',
          fix: 'Try every signature in the header; during a rotation there are two.',
        },
        (probe) => {
          const request = probe.sign();
          const { before } = signatureOf(provider, request);
          const prefix = before.slice(before.lastIndexOf(signatureList ?? '') + 1);
          return editDigest(provider, request, (digest) =>
            [flipBit(digest, 'first'), digest, flipBit(digest, 'last')].join(signatureList + prefix),
          );
        },
      ),
    ),
    ...when(
      bodyOnlyHeader,
      expecting(
        ACCEPTED,
        {
          id: 'valid/bare-digest',
          level: 'should',
          rule: 'A signature without "sha256=" is accepted',
          fix: 'Whether this header has the prefix is not published, so take both.',
        },
        (probe) => {
          const request = probe.sign();
          return withSignature(provider, request, signatureOf(provider, request).digest);
        },
      ),
    ),
    {
      id: 'valid/previous-secret',
      level: 'must',
      rule: 'The previous secret works during a rotation',
      expected: ACCEPTED.words,
      fix: 'Try each of your secrets, and accept if any matches.',
      async run(probe) {
        const secret = probe.target.previousSecret;
        if (!secret) return { holds: undefined, actual: 'no previous secret was given' };
        return observe(await probe.send(probe.sign(probe.event(), { secret })), ACCEPTED);
      },
    },
  ];
}
