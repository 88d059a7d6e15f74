import { type Script, sh } from "./shell";

// A short probe has a fixed time, which `timeouts.connect` stretches. Each step starts by setting the factor.

export const setPace = (pace: number): Script => sh`pace=${pace}`;

export const paced = (seconds: number): Script => sh`$((${seconds} * \${pace:-1}))`;
