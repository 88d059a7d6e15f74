name: platform
description: A team's own component, which builds every cluster to the team's standards
runtime: nodejs
main: index.ts
