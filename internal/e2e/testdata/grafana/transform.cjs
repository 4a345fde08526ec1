// transform.cjs FILE reads {transformations, result}, where result is the vector of an
// instant query, and prints the table that Grafana would show, header first.
const { JSDOM } = require("jsdom");

// The library expects a browser.
const { window } = new JSDOM("", { url: "http://localhost/" });
Object.assign(globalThis, { window, document: window.document });
globalThis.navigator ??= window.navigator;

const data = require("@grafana/data");

// Grafana registers the transformers at start-up.
data.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(data.standardTransformers))].map((t) => ({ id: t.id, name: t.name, transformation: t })),
);

const { transformations, result } = JSON.parse(require("node:fs").readFileSync(process.argv[2], "utf8"));

// The frame that the Prometheus data source makes for the table format.
const labels = [...new Set(result.flatMap((sample) => Object.keys(sample.metric)))].sort();
const frame = data.toDataFrame({
  refId: "A",
  fields: [
    { name: "Time", type: "time", values: result.map((sample) => sample.value[0] * 1000) },
    ...labels.map((name) => ({ name, type: "string", values: result.map((sample) => sample.metric[name] ?? "") })),
    { name: "Value", type: "number", values: result.map((sample) => Number(sample.value[1])) },
  ],
});

data.transformDataFrame(transformations, [frame]).subscribe(([table]) => {
  const header = table.fields.map((field) => data.getFieldDisplayName(field, table));
  const rows = table.fields[0].values.map((_, row) => table.fields.map((field) => field.values[row] ?? "?"));
  console.log([header, ...rows].map((row) => row.join(" ")).join("\n"));
  window.close();
});
