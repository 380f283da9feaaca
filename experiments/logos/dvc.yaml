# The logo study: `dvc repro experiments/logos/dvc.yaml`. From `plan` on it follows the root's.
stages:
  prepare:
    cmd: python src rlrepro.studies.logos prepare
    wdir: ../..
    params:
      - experiments/logos/params.yaml:
          - logos
    deps:
      - ${logos.images}
      - requirements/constraints.txt
      - src/rlrepro/studies/logos/artwork.py
      - src/rlrepro/studies/logos/env
      - src/rlrepro/studies/logos/images.py
      - src/rlrepro/studies/logos/own_images.py
      - src/rlrepro/studies/logos/prepare.py
      - src/rlrepro/studies/logos/search.py
    outs:
      - data/logos
      - results/logos/examples:
          cache: false
      - results/logos/logos.csv:
          cache: false

  # The baselines for stage 1 alone, and for all four stages.
  fit:
    foreach: [1, 4]
    do:
      cmd: >-
        python src rlrepro.studies.logos fit data/logos results/logos/baselines-${item}.json
        --stage ${item}
      wdir: ../..
      deps:
        - data/logos
        - src/rlrepro/studies/logos/env
        - src/rlrepro/studies/logos/fit.py
        - src/rlrepro/studies/logos/search.py
      outs:
        - results/logos/baselines-${item}.json:
            cache: false

  plan:
    foreach: ${experiments}
    do:
      cmd: python src rlrepro plan experiments/logos/${item}.yaml
      wdir: ../..
      params:
        - experiments/logos/params.yaml:
            - defaults
      deps:
        - experiments/logos/${item}.yaml
        - requirements/constraints.txt
        - src/rlrepro/agents/suitability.py
        - src/rlrepro/experiments
        - src/rlrepro/stages/plan.py
        - src/rlrepro/stages/planning.py
        - data/logos
        - results/logos/baselines-1.json
        - results/logos/baselines-4.json
        - src/rlrepro/studies/logos/baselines.py
        - src/rlrepro/studies/logos/env
      outs:
        - plans/${item}/train.json
        - plans/${item}/test.json
        - plans/${item}/render.json

  train:
    foreach: ${experiments}
    do:
      cmd: python src rlrepro train experiments/logos/${item}.yaml
      wdir: ../..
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
      cmd: python src rlrepro evaluate experiments/logos/${item}.yaml
      wdir: ../..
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
      cmd: python src rlrepro render experiments/logos/${item}.yaml
      wdir: ../..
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
      cmd: python src rlrepro report experiments/logos/${item}.yaml
      wdir: ../..
      params:
        - experiments/logos/params.yaml:
            - defaults
      # Only what git holds, so that `dvc repro -s report@NAME` works in a fresh clone.
      deps:
        - experiments/logos/${item}.yaml
        - reports/${item}/preview
        - results/${item}
        - src/rlrepro/analysis
        - src/rlrepro/reporting
        - src/rlrepro/stages/report.py
        - results/logos/examples
        - results/logos/logos.csv
        - src/rlrepro/studies/logos/env
        - src/rlrepro/studies/logos/sections.py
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
      cmd: python src rlrepro publish experiments/logos/${item}.yaml
      wdir: ../..
      # As parameters, the file's keys appear in `dvc exp show`.
      params:
        - experiments/logos/params.yaml:
            - defaults
        - experiments/logos/${item}.yaml:
      deps:
        - reports/${item}/summary.json
        - reports/${item}/videos
        - results/${item}
        - runs/${item}
      outs:
        - receipts/${item}.json

  export:
    cmd: >-
      python src rlrepro.studies.logos export results/logos-curriculum runs/logos-curriculum
      src/rlrepro/studies/logos/policy.json
    wdir: ../..
    deps:
      - results/logos-curriculum
      - runs/logos-curriculum
      - src/rlrepro/studies/logos/export.py
    outs:
      - src/rlrepro/studies/logos/policy.json:
          cache: false
