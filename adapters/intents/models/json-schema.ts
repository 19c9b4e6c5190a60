import { messageOf } from "../../../proto/errors.js";
import type { Fields } from "../capabilities/capability.js";
import { invalid } from "../failure.js";

/** Compiles a caller's JSON Schema into a function that gives the first thing wrong with a value. */
export async function schemaChecker(schema: Fields): Promise<(value: unknown) => string | undefined> {
  if (schema.type !== "object" || schema.$async)
    throw invalid('the schema of an answer needs "type": "object". Wrap any other value in one.');
  const isOlder = /draft-0\d/.test(`${schema.$schema}`);
  const Ajv = isOlder ? (await import("ajv")).Ajv : (await import("ajv/dist/2020.js")).Ajv2020;
  try {
    const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, meta: false });
    const fits = ajv.compile(schema);
    return (value) => (fits(value) ? undefined : ajv.errorsText(fits.errors, { dataVar: "answer" }));
  } catch (error) {
    throw invalid(`the schema of the answer is not valid (${messageOf(error)}). Correct it.`);
  }
}
