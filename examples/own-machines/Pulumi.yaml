name: own-machines
description: A k3s cluster on machines that you can reach with ssh
runtime: nodejs
main: index.ts
