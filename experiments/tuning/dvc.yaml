# A search on the lander, and the experiment that tests its winner with the root pipeline's stages.
stages:
  search:
    wdir: ../..
    cmd: >-
      python src rlrepro tune experiments/tuning/tuning-lander.yaml
      --preset searches/tuning-lander/preset.yaml
    deps:
      - experiments/tuning/tuning-lander.yaml
      - src/rlrepro/agents
      - src/rlrepro/environments
      - src/rlrepro/evaluation/episodes.py
      - src/rlrepro/experiments/presets/agent/ppo-lander.yaml
      - src/rlrepro/experiments/seeds.py
      - src/rlrepro/stages/tune.py
      - src/rlrepro/training
      - src/rlrepro/tuning
      - src/rlrepro/visualization/charts.py
      - src/rlrepro/visualization/static.py
    outs:
      - searches/tuning-lander:
          cache: false

  plan:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro plan experiments/tuning/${item}.yaml
      params:
        - experiments/tuning/params.yaml:
            - defaults
      # `rlrepro add` and this stage append the modules and inputs that experiments name.
      deps:
        - experiments/tuning/${item}.yaml
        - requirements/constraints.txt
        - src/rlrepro/agents/suitability.py
        - src/rlrepro/experiments
        - src/rlrepro/stages/plan.py
        - src/rlrepro/stages/planning.py
      outs:
        - plans/${item}/train.json
        - plans/${item}/test.json
        - plans/${item}/render.json

  train:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro train experiments/tuning/${item}.yaml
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
      cmd: python src rlrepro evaluate experiments/tuning/${item}.yaml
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

  render:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro render experiments/tuning/${item}.yaml
      deps:
        - plans/${item}/render.json
        - results/${item}
        - runs/${item}
        - src/rlrepro/evaluation/videos.py
        - src/rlrepro/stages/render.py
      outs:
        - reports/${item}/videos
        - reports/${item}/preview:
            cache: false

  report:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro report experiments/tuning/${item}.yaml
      params:
        - experiments/tuning/params.yaml:
            - defaults
      # Only what git holds, so that `dvc repro -s report@NAME` works in a fresh clone.
      deps:
        - experiments/tuning/${item}.yaml
        - reports/${item}/preview
        - results/${item}
        - src/rlrepro/analysis
        - src/rlrepro/reporting
        - src/rlrepro/stages/report.py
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
      cmd: python src rlrepro publish experiments/tuning/${item}.yaml
      # As parameters, the file's keys appear in `dvc exp show`.
      params:
        - experiments/tuning/params.yaml:
            - defaults
        - experiments/tuning/${item}.yaml:
      deps:
        - reports/${item}/summary.json
        - reports/${item}/videos
        - results/${item}
        - runs/${item}
      outs:
        - receipts/${item}.json
