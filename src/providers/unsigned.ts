import { textAt } from '../core/json.ts';
import { defineProvider } from './define.ts';

/** `--provider none`: for a sender that signs nothing, or whose scheme is not known yet. */
export const unsigned = defineProvider({
  id: 'none',
  name: 'unsigned',
  isUnsigned: true,
  scheme: {
    signatureHeaders: ['Signature'],
    sign: (request) => request,
    match: () => ({ problem: 'nothing is signed' }),
  },
  recognises: () => false,
  methods: ['POST', 'GET', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'],
  eventType: (_request, json) => textAt(json, ['type']),
});
