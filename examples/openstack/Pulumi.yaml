name: openstack
description: An RKE2 cluster on OpenStack, with private masters and workers behind an edge pool
runtime: nodejs
main: index.ts
