import { expect, test } from 'vitest';
import { tableLines } from '../../src/cli/render/table.ts';
import { Channel } from '../../src/cli/render/terminal.ts';

const table = (columns, id) =>
  tableLines(
    new Channel({ isTTY: true, columns }, false),
    [
      [id, 'short'],
      ['b', 'a reason that is far too long for the room that is left'],
    ],
    ['Id', 'Reason'],
  );

test('the last column wraps in place while it has room', () => {
  expect(table(40, 'a')).toEqual([
    'Id  Reason',
    'a   short',
    'b   a reason that is far too long for',
    '    the room that is left',
  ]);
});

test('with no room, it moves under every row, and loses its heading', () => {
  const id = 'a'.repeat(45);
  expect(table(60, id)).toEqual([
    'Id',
    id,
    '    short',
    'b',
    '    a reason that is far too long for the room that is left',
  ]);
});

test('a table with more rows than a call takes arguments is printed whole', () => {
  let text = '';
  const out = new Channel(
    {
      write: (piece) => {
        text += piece;
      },
    },
    false,
  );
  out.printAll(
    tableLines(
      out,
      Array.from({ length: 140_000 }, (_, row) => [String(row), 'x']),
    ),
  );
  expect(text.split('\n').length).toBe(140_001);
  expect(text.endsWith('139999  x\n')).toBe(true);
});
