experiments:
  - techniques-bundle
  - techniques-parts
  - techniques-wind

defaults:
  seeds: 10
