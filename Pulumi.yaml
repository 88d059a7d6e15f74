name: kubewright
description: Runs examples/own-machines from stack config
runtime: nodejs
main: examples/own-machines/index.ts
