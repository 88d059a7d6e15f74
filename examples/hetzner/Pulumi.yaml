name: hetzner
description: A k3s cluster on Hetzner Cloud
runtime: nodejs
main: index.ts
