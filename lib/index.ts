export type {
  ConfigArgs,
  LoginArgs,
  MachineArgs,
  NodeArgs,
  PreflightArgs,
  ProxyArgs,
  SshArgs,
  TimeoutArgs,
  Transform,
} from "./components/args";
export { ControlPlane, type ControlPlaneArgs } from "./components/control-plane";
export type { ClusterNode, HopConnection, NodeConnection } from "./components/node";
export { WorkerPool, type WorkerPoolArgs } from "./components/worker-pool";
export { type Code, codes } from "./diagnostics/codes";
export type { Diagnostic, Severity, Where } from "./diagnostics/diagnostic";
