import { ordersSuite } from './orders.suite.js';
import { useExample } from './support.js';

ordersSuite(useExample());
