// What a snippet in the docs may use without declaring it. A snippet's own declarations hide these.
declare const pulumi: typeof import("@pulumi/pulumi");
declare const command: typeof import("@pulumi/command");
declare const hcloud: typeof import("@pulumi/hcloud");
declare const kubernetes: typeof import("@pulumi/kubernetes");
declare const ControlPlane: typeof import("pulumi-kubewright").ControlPlane;
declare const WorkerPool: typeof import("pulumi-kubewright").WorkerPool;

declare const config: import("@pulumi/pulumi").Config;
declare const cloud: import("pulumi-kubewright/hetzner").HetznerCloud;
declare const controlPlane: import("pulumi-kubewright").ControlPlane;
declare const workers: import("pulumi-kubewright").WorkerPool;
declare const machines: import("pulumi-kubewright").MachineArgs[];

declare const accessKey: string, secretKey: string, password: string, text: string;
declare const caCert: string, rootPem: string, intermediatePem: string, intermediateKey: string;
