// The catalog: what a spec may contain. The build exports it as JSON Schema, and
// the gateway validates against that, so the two cannot disagree.
import { builtInValidationFunctions } from "@json-render/core";
import { shadcnComponentDefinitions as shadcn } from "@json-render/shadcn/catalog";
import * as z from "zod";

const path = z.string().meta({ format: "state-path" });
const writtenPath = z.string().meta({ format: "written-path" });
const condition = z.unknown().meta({ format: "condition" });
const record = z.record(z.string(), z.unknown());
const rows = z.array(record);

const format = z.enum(["text", "number", "compact", "percent", "currency", "duration", "date", "badge"]);
export type Format = z.infer<typeof format>;

const formatting = { format: format.nullable(), currency: z.string().nullable() };
const plot = { title: z.string().nullable(), data: rows, x: z.string(), ...formatting };
const named = z.union([z.string(), z.object({ key: z.string(), label: z.string() })]);
const series = z.object({ ...plot, y: z.union([z.string(), z.array(named)]), stacked: z.boolean().nullable() });
const seriesHelp = "x names each row's label; y its number, or several for several series.";

const check = z.object({ type: z.enum(Object.keys(builtInValidationFunctions)), message: z.string(), args: record.optional() });
const checked = { checks: z.array(check).nullable() };
const inputType = z.enum(["text", "email", "password", "number", "date"]);
const option = z.union([z.string(), z.object({ label: z.string(), value: z.string() })]);
const maybe = z.number().nullable();

export const components = {
  ...shadcn,
  Input: { ...shadcn.Input, props: shadcn.Input.props.extend({ ...checked, type: inputType.nullable() }) },
  Textarea: { ...shadcn.Textarea, props: shadcn.Textarea.props.extend(checked) },
  Select: { ...shadcn.Select, props: shadcn.Select.props.extend({ ...checked, options: z.array(option) }) },
  Checkbox: { ...shadcn.Checkbox, props: shadcn.Checkbox.props.extend(checked) },
  Radio: { ...shadcn.Radio, props: shadcn.Radio.props.extend(checked) },
  Switch: { ...shadcn.Switch, props: shadcn.Switch.props.extend(checked) },
  Dialog: { ...shadcn.Dialog, props: shadcn.Dialog.props.extend({ openPath: writtenPath }) },
  Drawer: { ...shadcn.Drawer, props: shadcn.Drawer.props.extend({ openPath: writtenPath }) },
  Image: { ...shadcn.Image, description: "A data: image. Any other src shows as a link, since a widget has no network." },
  Table: {
    props: shadcn.Table.props.extend({ rows: z.array(z.array(z.unknown())) }),
    description: "A small fixed table: each row is a list of cells. Prefer DataTable.",
  },
  DataTable: {
    props: z.object({
      title: z.string().nullable(),
      rows,
      columns: z
        .array(z.union([z.string(), z.object({ key: z.string(), label: z.string().nullable(), ...formatting })]))
        .nullable(),
      pageSize: z.number().nullable(),
      selected: record.nullable(),
    }),
    events: ["select"],
    description:
      "A table of objects that sorts, filters and pages. Columns default to the rows' keys; a.b is a nested key. " +
      "Bind selected to make the first column choose a row.",
  },
  Kpi: {
    props: z.object({
      label: z.string(),
      value: z.union([z.string(), z.number()]),
      ...formatting,
      change: z.number().nullable(),
      lowerIsBetter: z.boolean().nullable(),
      caption: z.string().nullable(),
    }),
    description: "One figure. change, and a value in the percent format, are fractions: 0.12 is 12%. A duration is in seconds.",
  },
  BarChart: { props: series, description: `Horizontal bars. ${seriesHelp}` },
  ColumnChart: { props: series, description: "Vertical bars. Props as in BarChart." },
  LineChart: { props: series.omit({ stacked: true }), description: "Lines. Props as in BarChart." },
  AreaChart: { props: series, description: "Filled lines. Props as in BarChart." },
  PieChart: { props: z.object({ ...plot, y: z.string() }), description: "Shares of a whole. Props as in BarChart." },
  ProcessMap: {
    props: z.object({
      title: z.string().nullable(),
      activities: z.array(z.object({ name: z.string(), count: z.number(), starts: maybe, ends: maybe, duration: maybe })),
      sequences: z.array(z.object({ from: z.string(), to: z.string(), count: z.number(), wait: maybe })),
    }),
    description: "Activities, and which follows which. starts and ends count cases; times are in seconds.",
  },
  Value: {
    props: z.object({ value: z.unknown() }),
    description: "Any JSON: a list as a table, an object as labelled fields.",
  },
};

export type Name = keyof typeof components;
export type Props<N extends Name> = z.infer<(typeof components)[N]["props"]>;

export const actions = {
  runAction: {
    params: z.object({
      app_name: z.string(),
      context: record,
      response_projection: z.string().nullable(),
      resultPath: writtenPath.nullable(),
      validate: z.boolean().nullable(),
    }),
    description:
      "Calls run_action as the user. response_content goes to resultPath. With validate, the inputs' checks must pass first.",
  },
  openPage: {
    params: z.object({ page: z.string().nullable(), arguments: record.nullable() }),
    description: "Only on an app's own page: shows another, or this one with new arguments.",
  },
  setState: { params: z.object({ statePath: writtenPath, value: z.unknown() }), description: "Sets a value." },
  pushState: {
    params: z.object({ statePath: writtenPath, value: z.unknown(), clearStatePath: writtenPath.nullable() }),
    description: "Appends to a list.",
  },
  removeState: { params: z.object({ statePath: path, index: z.number() }), description: "Removes an item from a list." },
  validateForm: {
    params: z.object({ statePath: writtenPath }),
    description: "Runs the inputs' checks, and sets {valid, errors}.",
  },
};

export type Params<A extends keyof typeof actions> = z.infer<(typeof actions)[A]["params"]>;

const outcome = z.object({ set: record.nullable(), action: z.string().nullable(), params: record.nullable() });

/** What an event runs. */
export const binding = z.object({
  action: z.string(),
  params: record.nullable(),
  confirm: z
    .object({
      title: z.string(),
      message: z.string(),
      confirmLabel: z.string().nullable(),
      cancelLabel: z.string().nullable(),
      variant: z.enum(["default", "danger"]).nullable(),
    })
    .nullable(),
  onSuccess: outcome.nullable(),
  onError: outcome.nullable(),
  preventDefault: z.boolean().nullable(),
});

export const element = z.object({
  type: z.string(),
  props: record.nullable(),
  children: z.array(z.string()).nullable(),
  visible: condition.nullable(),
  repeat: z.object({ statePath: z.union([path, z.object({ $item: z.string() })]), key: z.string().nullable() }).nullable(),
  on: record.nullable(),
  watch: record.nullable(),
});

export const spec = z.object({ title: z.string().nullable(), root: z.string(), elements: record, state: record.nullable() });
