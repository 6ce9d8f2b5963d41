import { type CommandGroup, defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { providerFlag } from '../flags/shared.ts';
import { providerNamed } from '../provider.ts';

const generate = defineCommand({
  name: 'generate',
  summary: "Make a random secret in the provider's own format",
  flags: { provider: providerFlag },
  examples: ['rolchat secret generate', 'rolchat secret generate --provider telm'],

  async run(cli, options) {
    const provider = providerNamed(cli, options.provider);
    const secret = provider.secret.generate();
    const publicKey = provider.scheme.publicKeyOf?.(secret);
    if (cli.json) cli.terminal.json({ provider: provider.id, secret, publicKey });
    else cli.terminal.out.print(secret);
    if (publicKey && !cli.json)
      cli.terminal.suggest(
        'That is a key pair, to sign with. Your receiver needs its public key:',
        publicKey,
      );
    return EXIT.ok;
  },
});

export const secret: CommandGroup = {
  name: 'secret',
  summary: 'Make, show, rotate and revoke secrets',
  commands: [generate],
};
