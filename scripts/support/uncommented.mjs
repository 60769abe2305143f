// API Extractor's own rule passes over constructors and the fields of a type alias.
import { createRequire } from 'node:module';
import { relative } from 'node:path';
import { ROOT } from './commands.mjs';

// The program is API Extractor's, so its nodes must be read with the same compiler.
const ts = createRequire(import.meta.resolve('@microsoft/api-extractor'))('typescript');

/** A field such as `at?: undefined` only rules a name out. */
const isRuledOut = ({ type, questionToken }) =>
  questionToken && ['undefined', 'never'].includes(type?.getText());

const isPrivate = (node) => ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private;
const isMember = (node) => ts.isClassElement(node) || ts.isTypeElement(node);
const hasComment = (node) => ts.getJSDocCommentsAndTags(node).some((doc) => doc.comment);

/** An object type that is written inside a member or a function is left to that one's comment. */
function membersOf(node) {
  if (isMember(node)) return isPrivate(node) || isRuledOut(node) ? [] : [node];
  const members = [];
  if (!ts.isFunctionLike(node))
    node.forEachChild((child) => void members.push(...membersOf(child)));
  return members;
}

/** Lists the exports, the types that they use, and the members of both, that have no doc comment. */
export function uncommentedNames(program, entryFiles) {
  const checker = program.getTypeChecker();
  const declarations = new Set();

  function add(symbol) {
    const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const node of target.declarations ?? []) {
      const isOurs = relative(ROOT, node.getSourceFile().fileName).startsWith('dist');
      const isTopLevel = ts.isSourceFile(node.parent) || ts.isVariableDeclaration(node);
      if (isOurs && isTopLevel) declarations.add(node);
    }
  }

  function addNamesIn(node) {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    if (symbol) add(symbol);
    node.forEachChild(addNamesIn);
  }

  for (const file of entryFiles) {
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .forEach(add);
  }
  // This also visits the declarations that it adds.
  declarations.forEach(addNamesIn);

  return [...declarations].flatMap((owner) => [
    ...(hasComment(owner) ? [] : [owner.name.text]),
    ...membersOf(owner)
      .filter((member) => !hasComment(member))
      .map((member) => `${owner.name.text}.${member.name?.getText() ?? 'constructor'}`),
  ]);
}
