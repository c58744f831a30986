// How a process is described.

/** @param {{python_version: string, python_flavor: string}} process */
export function pythonName({ python_version, python_flavor }) {
  return `${python_version} ${python_flavor}`.trim();
}

/** The command with its program's folder left out, which says the least. @param {string[]} command */
export function shortCommand([program = "", ...rest]) {
  return [program.includes(" ") ? program : program.slice(program.lastIndexOf("/") + 1), ...rest].join(" ");
}
