// The other distribution's recordings, in a file of their own so that they get a lane of their own.
process.env.KUBEWRIGHT_DISTRIBUTION = "rke2";
await import("./released.test.mjs");
