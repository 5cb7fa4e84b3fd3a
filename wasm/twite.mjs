// twite for browsers and Node. It expects twite.wasm beside itself.

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

// These follow twite.h.
const ERROR_SIZE = 4096;
const MESSAGE_OFFSET = 4;
const MAX_RANK = 8;
const BORROW = 1;

// These are WASI's numbers.
const BAD_DESCRIPTOR = 8;
const NOT_SUPPORTED = 52;

async function bytesOf(source) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(source)) {
    return (await import("node:fs/promises")).readFile(source);
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`${source}: ${response.status} ${response.statusText}`);
  return new Uint8Array(await response.arrayBuffer());
}

// The engine gets a clock, an empty environment and no files.
async function instantiate(module) {
  const view = () => new DataView(instance.exports.memory.buffer);
  const system = {
    clock_time_get(clock, precision, result) {
      view().setBigUint64(result >>> 0, BigInt(Math.round(performance.now() * 1e6)), true);
      return 0;
    },
    environ_sizes_get(count, size) {
      view().setUint32(count >>> 0, 0, true);
      view().setUint32(size >>> 0, 0, true);
      return 0;
    },
    fd_prestat_get: () => BAD_DESCRIPTOR,
  };
  for (const { name } of WebAssembly.Module.imports(module)) system[name] ??= () => NOT_SUPPORTED;
  const instance = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: system });
  instance.exports._initialize();
  return instance.exports;
}

// Each model has an instance of its own, so the garbage collector frees all of its memory.
class Model {
  #engine;
  #error;
  #shape;
  #runner;

  constructor(engine, bytes) {
    this.#engine = engine;
    this.#error = this.#allocate(ERROR_SIZE);
    this.#shape = this.#allocate(4 * MAX_RANK);
    const copy = this.#allocate(bytes.length);
    this.#view(Uint8Array, copy, bytes.length).set(bytes);
    const model = engine.twite_model_from_memory(copy, bytes.length, BORROW, this.#error);
    const network = model && engine.twite_network_create(model, 0, this.#error);
    this.#runner = network && engine.twite_runner_create(network, 0, this.#error);
    if (!this.#runner) this.#fail();
  }

  /** For each input, its `name`, `type`, `shape`, `scale` and `zeroPoint`. */
  get inputs() {
    return this.#ports("twite_runner_input").map((tensor) => this.#describe(tensor));
  }

  /**
   * Takes a typed array for each input, or `{data, shape}` to resize it. Returns the outputs,
   * described as the inputs are, each with a copy of its `data`.
   */
  run(...values) {
    const inputs = this.#ports("twite_runner_input");
    if (values.length !== inputs.length) {
      throw new TypeError(`the model takes ${inputs.length} inputs, but got ${values.length}`);
    }
    inputs.forEach((tensor, i) => this.#feed(tensor, values[i]));
    if (this.#engine.twite_runner_run(this.#runner, this.#error)) this.#fail();
    return this.#ports("twite_runner_output").map((tensor) => ({
      ...this.#describe(tensor),
      data: this.#elements(tensor, "twite_tensor_data").slice(),
    }));
  }

  /** Restores the state that carries over between runs, such as an LSTM's. */
  reset() {
    this.#engine.twite_runner_reset(this.#runner);
  }

  #feed(tensor, value) {
    const { data = value, shape } = value;
    if (shape) {
      if (shape.length > MAX_RANK || !shape.every((extent) => extent === (extent | 0))) {
        throw new TypeError(`[${shape}] is not a shape of up to ${MAX_RANK} whole numbers`);
      }
      this.#view(Int32Array, this.#shape, shape.length).set(shape);
      const { twite_runner_resize: resize } = this.#engine;
      if (resize(this.#runner, tensor, shape.length, this.#shape, this.#error)) this.#fail();
    }
    const target = this.#elements(tensor, "twite_tensor_mutable_data");
    const kind = target[Symbol.toStringTag];
    const given = data[Symbol.toStringTag]?.replace("Clamped", "");
    if (given !== kind || data.length !== target.length) {
      const { name, shape: wanted } = this.#describe(tensor);
      throw new TypeError(
        `input '${name}' takes a ${kind} of ${target.length} values, for shape [${wanted}], ` +
          `but got a ${data.constructor.name} of ${data.length}`,
      );
    }
    target.set(data);
  }

  #ports(getter) {
    const tensors = [];
    for (let tensor; (tensor = this.#engine[getter](this.#runner, tensors.length)); ) {
      tensors.push(tensor);
    }
    return tensors;
  }

  #describe(tensor) {
    const engine = this.#engine;
    const rank = engine.twite_tensor_rank(tensor);
    const quantization = engine.twite_tensor_quantization(tensor);
    const [count, , scales, zeroPoints] = this.#view(Int32Array, quantization, 4);
    return {
      name: this.#text(engine.twite_tensor_name(tensor)),
      type: this.#text(engine.twite_type_name(engine.twite_tensor_type(tensor))),
      shape: [...this.#view(Int32Array, engine.twite_tensor_shape(tensor), rank)],
      scale: count === 1 ? this.#view(Float32Array, scales, 1)[0] : undefined,
      zeroPoint: count === 1 ? this.#view(Int32Array, zeroPoints, 1)[0] : undefined,
    };
  }

  #elements(tensor, getter) {
    const { name, type } = this.#describe(tensor);
    const Elements = ARRAYS[type];
    if (!Elements) throw new TypeError(`tensor '${name}' is ${type}, which no typed array holds`);
    const address = this.#engine[getter](tensor, this.#error) || this.#fail();
    const bytes = this.#engine.twite_tensor_bytes(tensor) >>> 0;
    return this.#view(Elements, address, bytes / Elements.BYTES_PER_ELEMENT);
  }

  // A view lasts only until the heap next grows.
  #view(Elements, address, length) {
    return new Elements(this.#engine.memory.buffer, address >>> 0, length);
  }

  #text(address) {
    const bytes = this.#view(Uint8Array, address);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  #allocate(size) {
    const address = this.#engine.malloc(size);
    if (!address) throw new RangeError("out of memory");
    return address;
  }

  #fail() {
    throw new Error(this.#text(this.#error + MESSAGE_OFFSET));
  }
}

let compiled;

/** Loads a model from its bytes, from a URL or, in Node, from a path. */
export async function load(source) {
  const engine = new URL("twite.wasm", import.meta.url);
  const [module, bytes] = await Promise.all([
    compiled ?? bytesOf(engine).then(WebAssembly.compile),
    bytesOf(source),
  ]);
  compiled = module;
  return new Model(await instantiate(module), bytes);
}
