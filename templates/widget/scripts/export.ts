// Prints the catalog as JSON. A nullable field becomes an optional one.
import * as z from "zod";
import { actions, binding, components, element, spec } from "../src/catalog";

type Schema = z.core.JSONSchema.JSONSchema;

const isNull = (schema: Schema) => schema.type === "null";
const choices = (schema: Schema): Schema[] =>
  Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : (schema.anyOf ?? [schema]);

function simplify(schema: Schema): Schema {
  const [only, ...others] = choices(schema).filter((choice) => !isNull(choice));
  if (only === undefined) return {};
  if (others.length > 0) return { anyOf: [only, ...others].map(simplify) };
  if (only !== schema) return simplify(only);
  const { type, format, items } = schema;
  const fields = Object.entries((schema.properties ?? {}) as Record<string, Schema>);
  return {
    type,
    format,
    enum: schema.enum,
    items: items && simplify(items as Schema),
    ...(fields.length > 0 && {
      properties: Object.fromEntries(fields.map(([name, field]) => [name, simplify(field)])),
      required: fields
        .filter(([name, field]) => schema.required?.includes(name) && !choices(field).some(isNull))
        .map(([name]) => name),
    }),
  };
}

const exported = (type: z.ZodType) => simplify(z.toJSONSchema(type));

const catalog = {
  spec: exported(spec),
  element: exported(element),
  binding: exported(binding),
  components: Object.fromEntries(
    Object.entries(components).map(([name, c]) => [
      name,
      { description: c.description, children: "slots" in c, events: "events" in c ? c.events : [], props: exported(c.props) },
    ]),
  ),
  actions: Object.fromEntries(
    Object.entries(actions).map(([name, a]) => [name, { description: a.description, props: exported(a.params) }]),
  ),
};

process.stdout.write(`${JSON.stringify(catalog, null, 1)}\n`);
