declare module '*.sh?raw' {
  const text: string;
  export default text;
}

declare module '*.zsh?raw' {
  const text: string;
  export default text;
}

declare module '*.css?raw' {
  const text: string;
  export default text;
}

declare module '*.py?raw' {
  const text: string;
  export default text;
}

/** The package's version, filled in by the bundler. */
declare const STUDYQ_VERSION: string;
