import fc from 'fast-check';

fc.configureGlobal({ seed: 20240420, numRuns: 200 });
