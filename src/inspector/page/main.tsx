import { render } from 'preact';
import { App } from './app.tsx';

// A new run's link differs only in its fragment, which alone loads nothing.
addEventListener('hashchange', () => location.reload());
render(<App />, document.body);
