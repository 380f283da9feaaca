# The trading study. The first four stages prepare a market; the rest are the root pipeline's,
# with `backtest` in place of `render`.
stages:
  bars:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro.studies.trading bars ${item}
      params:
        - experiments/trading/params.yaml:
            - markets.${item}.bars
      deps:
        - src/rlrepro/studies/trading/features/gaps.py
        - src/rlrepro/studies/trading/market
        - src/rlrepro/studies/trading/prepare.py
        - src/rlrepro/studies/trading/settings.py
      outs:
        - data/trading/${item}/bars.parquet

  setups:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro.studies.trading setups ${item}
      params:
        - experiments/trading/params.yaml:
            - markets.${item}.costs
            - markets.${item}.periods
      deps:
        - data/trading/${item}/bars.parquet
        - src/rlrepro/studies/trading/features
        - src/rlrepro/studies/trading/prepare.py
        - src/rlrepro/studies/trading/settings.py
        - src/rlrepro/studies/trading/trader/book.py
      outs:
        - data/trading/${item}/setups.npz

  regime:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro.studies.trading regime ${item}
      params:
        - experiments/trading/params.yaml:
            - markets.${item}.regime
      deps:
        - data/trading/${item}/setups.npz
        - src/rlrepro/studies/trading/advisers/regime.py
        - src/rlrepro/studies/trading/advisers/regime_checks.py
        - src/rlrepro/studies/trading/advisers/seeding.py
        - src/rlrepro/studies/trading/prepare.py
        - src/rlrepro/studies/trading/settings.py
        - src/rlrepro/studies/trading/trader/book.py
      outs:
        - data/trading/${item}/regime

  risk:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro.studies.trading risk ${item}
      params:
        - experiments/trading/params.yaml:
            - markets.${item}.risk
      deps:
        - data/trading/${item}/regime
        - data/trading/${item}/setups.npz
        - src/rlrepro/studies/trading/advisers/risk.py
        - src/rlrepro/studies/trading/advisers/seeding.py
        - src/rlrepro/studies/trading/prepare.py
        - src/rlrepro/studies/trading/settings.py
        - src/rlrepro/studies/trading/trader/book.py
        - src/rlrepro/studies/trading/trader/ledger.py
      outs:
        - data/trading/${item}/risk

  plan:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro plan experiments/trading/${item}.yaml
      params:
        - experiments/trading/params.yaml:
            - defaults
      deps:
        - data/trading/${item}
        - experiments/trading/${item}.yaml
        - requirements/constraints.txt
        - src/rlrepro/agents/suitability.py
        - src/rlrepro/experiments
        - src/rlrepro/stages/plan.py
        - src/rlrepro/stages/planning.py
        - src/rlrepro/studies/trading/trader
      outs:
        - plans/${item}/train.json
        - plans/${item}/test.json
        - plans/${item}/render.json

  train:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro train experiments/trading/${item}.yaml
      deps:
        - plans/${item}/train.json
        - src/rlrepro/agents
        - src/rlrepro/environments
        - src/rlrepro/evaluation/episodes.py
        - src/rlrepro/experiments/seeds.py
        - src/rlrepro/runs/keys.py
        - src/rlrepro/runs/store.py
        - src/rlrepro/training
      outs:
        # Kept until the stage has taken pulled runs back into the store.
        - runs/${item}:
            persist: true

  evaluate:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro evaluate experiments/trading/${item}.yaml
      deps:
        - plans/${item}/test.json
        - runs/${item}
        - src/rlrepro/evaluation/csv_files.py
        - src/rlrepro/evaluation/tables.py
        - src/rlrepro/evaluation/testing.py
        - src/rlrepro/stages/evaluate.py
      outs:
        - results/${item}/experiment.json:
            cache: false
        - results/${item}/runs.csv:
            cache: false
        - results/${item}/scores.csv:
            cache: false
        - results/${item}/test.csv:
            cache: false
        - results/${item}/training.csv:
            cache: false
        - results/${item}/updates.csv:
            cache: false
        - results/${item}/validation.csv:
            cache: false
        - results/${item}/stages.csv:
            cache: false
        - results/${item}/checkpoints.csv:
            cache: false
      metrics:
        - results/${item}/metrics.json:
            cache: false
      plots:
        - results/${item}/curves.csv:
            cache: false
            x: step
            y: return
            template: by_arm

  backtest:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro.studies.trading backtest experiments/trading/${item}.yaml
      deps:
        - data/trading/${item}
        - results/${item}/scores.csv
        - results/${item}/test.csv
        - runs/${item}
        - src/rlrepro/studies/trading/backtest.py
      outs:
        - results/${item}-backtest:
            cache: false

  report:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro report experiments/trading/${item}.yaml
      params:
        - experiments/trading/params.yaml:
            - defaults
      # Only what git holds, so that `dvc repro -s report@NAME` works in a fresh clone.
      deps:
        - experiments/trading/${item}.yaml
        - results/${item}
        - results/${item}-backtest
        - src/rlrepro/analysis
        - src/rlrepro/reporting
        - src/rlrepro/stages/report.py
        - src/rlrepro/studies/trading/report
        - src/rlrepro/studies/trading/trader/scores.py
        - src/rlrepro/visualization
      outs:
        - reports/${item}/index.html
        - reports/${item}/pdf
        - reports/${item}/README.md:
            cache: false
        - reports/${item}/anomalies.json:
            cache: false
        - reports/${item}/convergence.json:
            cache: false
        - reports/${item}/figures:
            cache: false
        - reports/${item}/summary.json:
            cache: false
        - reports/${item}/summary.txt:
            cache: false

  publish:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro publish experiments/trading/${item}.yaml
      # As parameters, the file's keys appear in `dvc exp show`.
      params:
        - experiments/trading/params.yaml:
            - defaults
        - experiments/trading/${item}.yaml:
      deps:
        - reports/${item}/summary.json
        - results/${item}
        - runs/${item}
      outs:
        - receipts/${item}.json
