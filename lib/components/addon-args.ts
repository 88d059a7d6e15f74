import type { Input } from "@pulumi/pulumi";

/** Objects, a chart, or both. What is taken out of an add-on is deleted, and so is all of one that is removed. */
export interface AddonArgs {
  /**
   * Kubernetes objects.
   * @default none
   */
  objects?: Input<Input<object>[]>;
  /**
   * YAML or JSON text with any number of objects, such as Rancher's import manifest.
   * @default none
   */
  yaml?: Input<string>;
  /**
   * A folder on this computer. Its .yaml, .yml and .json files are read, and those of its subfolders.
   * @default none
   */
  folder?: Input<string>;
  /**
   * A Helm chart, which the distribution's Helm controller installs under the add-on's name.
   * @default none
   */
  chart?: Input<ChartArgs>;
  /**
   * The names of add-ons that go first, such as one whose chart has the CRDs for this one. It is not an Output.
   * @default none
   */
  after?: string[];
}

/** A Helm chart. */
export interface ChartArgs {
  /** The chart's name in `repo`, an `oci://` reference, or the https URL of its archive. */
  name: Input<string>;
  /**
   * The Helm repository's URL.
   * @default none, which is right for a reference or a URL
   */
  repo?: Input<string>;
  /**
   * The chart's version.
   * @default the newest, each time the chart's job runs
   */
  version?: Input<string>;
  /**
   * Where the release goes. It is created if need be.
   * @default "default"
   */
  namespace?: Input<string>;
  /**
   * As an object, or as YAML text.
   * @default the chart's own
   */
  values?: Input<Record<string, unknown> | string>;
  /**
   * For the repository. It goes with `password`.
   * @default no login
   */
  username?: Input<string>;
  /**
   * For the repository. It goes with `username`.
   * @default no login
   */
  password?: Input<string>;
  /**
   * The CA of the repository's certificate, as PEM.
   * @default the system's CAs
   */
  caCert?: Input<string>;
  /**
   * Installs on a server's own network before any node is Ready, as a CNI or a cloud controller needs.
   * @default false
   */
  bootstrap?: Input<boolean>;
  /**
   * Waits for Helm, for at most `timeouts.ready`, and fails with its log.
   * @default true
   */
  wait?: Input<boolean>;
}
