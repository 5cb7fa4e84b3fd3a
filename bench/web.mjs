// Prints the milliseconds of each run of a model: node web.mjs URL_OF_TWITE_MJS MODEL SECONDS
const [url, path, seconds] = process.argv.slice(2);
const model = await (await import(url)).load(path);
const inputs = model.inputs.map(({ type, shape }) => {
  const Elements = globalThis[`${type[0].toUpperCase()}${type.slice(1)}Array`];
  return new Elements(shape.reduce((a, b) => a * b, 1)).fill(1);
});

function times() {
  const marks = [performance.now()];
  while (marks.at(-1) - marks[0] < 1000 * seconds) {
    model.run(...inputs);
    marks.push(performance.now());
  }
  return marks.slice(1).map((mark, i) => mark - marks[i]);
}

times(); // Meanwhile the optimising compiler takes over.
console.log(times().join("\n"));
