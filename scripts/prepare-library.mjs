// npm runs this twice to install from a git URL, and again to pack. One build serves them all.
import { buildLibrary } from './support/setup.mjs';

buildLibrary();
