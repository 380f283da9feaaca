# Each of these is an experiment file beside this one, and a market below.
experiments:
  - trading-parts
  - trading-random-walk
  - trading-longer-walks
  - trading-walk-forward

# docs/studies/trading.md lists the keys. A market is prepared in data/trading/NAME.
markets:
  trading-parts:
    instruments:
      volume: {simulate: {plant: volume, edge: 0.5, days: 1750, seed: 11}}
      regimes: {simulate: {plant: regimes, edge: 0.3, days: 1750, seed: 12}}
      exits: {simulate: {plant: exits, edge: 0.3, days: 1750, seed: 13}}
      streaks: {simulate: {plant: streaks, edge: 1, days: 1750, seed: 14}}
    rule: null
    periods: {validation: 200, test: 750, purge: 10, folds: 1}
    costs: {commission: 0.5, slippage: 2}
    regime: {}
    sizing: {}
    portfolio: true
    tried: {}

  trading-random-walk:
    instruments:
      walk-1: {simulate: {edge: 0, days: 1700, seed: 21}}
      walk-2: {simulate: {edge: 0, days: 1700, seed: 22}}
      walk-3: {simulate: {edge: 0, days: 1700, seed: 23}}
      walk-4: {simulate: {edge: 0, days: 1700, seed: 24}}
      walk-5: {simulate: {edge: 0, days: 1700, seed: 25}}
      walk-6: {simulate: {edge: 0, days: 1700, seed: 26}}
    rule: null
    periods: {validation: 150, test: 1000, purge: 10, folds: 1}
    # Costs would hide a small leak.
    costs: {commission: 0, slippage: 0}
    regime: {}
    sizing: {}
    portfolio: true
    tried: {}

  trading-longer-walks:
    instruments:
      walk-1: {simulate: {edge: 0, days: 3200, seed: 31}}
      walk-2: {simulate: {edge: 0, days: 3200, seed: 32}}
      walk-3: {simulate: {edge: 0, days: 3200, seed: 33}}
      walk-4: {simulate: {edge: 0, days: 3200, seed: 34}}
      walk-5: {simulate: {edge: 0, days: 3200, seed: 35}}
      walk-6: {simulate: {edge: 0, days: 3200, seed: 36}}
      walk-7: {simulate: {edge: 0, days: 3200, seed: 37}}
      walk-8: {simulate: {edge: 0, days: 3200, seed: 38}}
      walk-9: {simulate: {edge: 0, days: 3200, seed: 39}}
      walk-10: {simulate: {edge: 0, days: 3200, seed: 40}}
    rule: null
    periods: {validation: 150, test: 2520, purge: 10, folds: 1}
    costs: {commission: 0, slippage: 0}
    regime: {}
    sizing: {}
    portfolio: true
    tried: {}

  trading-walk-forward:
    # piekstra/market-data (MIT): split-adjusted prices from the IEX feed.
    instruments:
      TQQQ:
        fetch:
          repository: https://github.com/piekstra/market-data
          commit: ad39e6020457403fa1bd3bb0a74d691879d2270d
          folder: data/TQQQ
          digest: 0854690c4d71d2febd909a72463ea66ccbdfe939a5b2778d3ddc7f918fc79a9d
    rule: null
    periods: {validation: 120, test: 200, purge: 10, folds: 4}
    costs: {commission: 0.5, slippage: 2}
    regime: {}
    sizing: {}
    portfolio: true
    tried:
      the arms that release 0.1.0 tested on TQQQ: 8
      repeats of its full system with other advisers: 2
      the arms that release 0.2.0 tested on TQQQ, LABU and FAS: 5

defaults:
  compress: true
  # All seeds are tested on the same months, so the verdicts cover the luck of those too.
  items: independent
  base:
    use: {trading: v1}
  report:
    sections:
      - rlrepro.studies.trading.v1.sections:portfolio
      - rlrepro.studies.trading.v1.sections:performance
      - rlrepro.studies.trading.v1.sections:decisions
