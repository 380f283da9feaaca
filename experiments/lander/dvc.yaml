# `nox -s generate` writes this file from tools/pipelines/. Edit the stages there.
# `python src rlrepro` runs the code of this folder: see src/__main__.py.
# `persist` leaves an output in place for its stage, which replaces only the files that it wrote.
stages:
  plan:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro plan experiments/lander/${item}.yaml
      params:
        - experiments/lander/params.yaml:
            - defaults
        - src/rlrepro/training/behaviour.py:
      # It looks at all that runs use, so of their inputs `deps` needs only those that a stage makes.
      always_changed: true
      deps:
        - requirements/constraints.txt
        - src/rlrepro/__init__.py
        - src/rlrepro/__main__.py
        - src/rlrepro/analysis
        - src/rlrepro/charts.py
        - src/rlrepro/cli
        - src/rlrepro/descendants.py
        - src/rlrepro/errors.py
        - src/rlrepro/experiments
        - src/rlrepro/files.py
        - src/rlrepro/forking.py
        - src/rlrepro/formatting.py
        - src/rlrepro/migrations
        - src/rlrepro/outputs.py
        - src/rlrepro/planning
        - src/rlrepro/processes.py
        - src/rlrepro/reports
        - src/rlrepro/results
        - src/rlrepro/store
        - src/rlrepro/toolkit
        - src/rlrepro/tracking
        - src/rlrepro/training
        - src/rlrepro/workers
        - experiments/lander/${item}.yaml
      outs:
        - plans/${item}/train.json
        - plans/${item}/test.json
        - plans/${item}/render.json

  train:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro train experiments/lander/${item}.yaml
      # The plan changes with the runs' keys and reads, so no other edit reruns this stage.
      deps:
        - plans/${item}/train.json
      outs:
        - runs/${item}:
            persist: true

  evaluate:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro evaluate experiments/lander/${item}.yaml
      deps:
        - plans/${item}/test.json
        - runs/${item}
      outs:
        - results/${item}/experiment.json:
            cache: false
            persist: true
        - results/${item}/runs.csv:
            cache: false
            persist: true
        - results/${item}/scores.csv:
            cache: false
            persist: true
        - results/${item}/test.csv.bz2:
            cache: false
            persist: true
        - results/${item}/training.csv.bz2:
            cache: false
            persist: true
        - results/${item}/updates.csv.bz2:
            cache: false
            persist: true
        - results/${item}/validation.csv:
            cache: false
            persist: true
        - results/${item}/stages.csv:
            cache: false
            persist: true
        - results/${item}/checkpoints.csv:
            cache: false
            persist: true
      metrics:
        - results/${item}/metrics.json:
            cache: false
            persist: true
      plots:
        - results/${item}/curves.csv:
            cache: false
            persist: true
            x: step
            y: return
            template: by_arm

  render:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro render experiments/lander/${item}.yaml
      deps:
        - plans/${item}/render.json
        - results/${item}
        - runs/${item}
      outs:
        - reports/${item}/videos:
            persist: true
        - reports/${item}/preview:
            cache: false
            persist: true

  report:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro report experiments/lander/${item}.yaml
      params:
        - experiments/lander/params.yaml:
            - defaults
      # Only what git holds, so that `dvc repro -s report@NAME` works in a fresh clone.
      deps:
        - experiments/lander/${item}.yaml
        - reports/${item}/preview
        - results/${item}
        - requirements/constraints.txt
        - src/rlrepro/__init__.py
        - src/rlrepro/analysis
        - src/rlrepro/cli/report.py
        - src/rlrepro/cli/run.py
        - src/rlrepro/descendants.py
        - src/rlrepro/errors.py
        - src/rlrepro/experiments
        - src/rlrepro/files.py
        - src/rlrepro/forking.py
        - src/rlrepro/formatting.py
        - src/rlrepro/migrations/notes.py
        - src/rlrepro/migrations/registration.py
        - src/rlrepro/migrations/results.py
        - src/rlrepro/outputs.py
        - src/rlrepro/planning/matching.py
        - src/rlrepro/planning/registering.py
        - src/rlrepro/processes.py
        - src/rlrepro/reports
        - src/rlrepro/results/colours.py
        - src/rlrepro/results/description.py
        - src/rlrepro/results/differences.py
        - src/rlrepro/results/loading.py
        - src/rlrepro/results/scales.py
        - src/rlrepro/results/table_files.py
        - src/rlrepro/results/tables.py
        - src/rlrepro/store/certificate.py
        - src/rlrepro/store/defaults.py
        - src/rlrepro/store/differences.py
        - src/rlrepro/store/keys.py
        - src/rlrepro/store/stored_runs.py
        - src/rlrepro/training/behaviour.py
        - src/rlrepro/training/engines/table.py
        - src/rlrepro/training/environments/episode_rows.py
        - src/rlrepro/training/environments/spaces.py
        - src/rlrepro/training/reads/lists.py
        - src/rlrepro/training/reads/watcher.py
        - src/rlrepro/training/simulators/catalogue.py
        - src/rlrepro/training/simulators/classic.py
        - src/rlrepro/training/simulators/interface.py
      outs:
        - reports/${item}/index.html:
            persist: true
        - reports/${item}/pdf:
            persist: true
        - reports/${item}/README.md:
            cache: false
            persist: true
        - reports/${item}/anomalies.json:
            cache: false
            persist: true
        - reports/${item}/convergence.json:
            cache: false
            persist: true
        - reports/${item}/figures:
            cache: false
            persist: true
        - reports/${item}/summary.json:
            cache: false
            persist: true
        - reports/${item}/summary.txt:
            cache: false
            persist: true
      metrics:
        - reports/${item}/verdicts.json:
            cache: false
            persist: true

  publish:
    foreach: ${experiments}
    do:
      wdir: ../..
      cmd: python src rlrepro publish experiments/lander/${item}.yaml
      # As parameters, the file's keys appear in `dvc exp show`.
      params:
        - experiments/lander/params.yaml:
            - defaults
        - experiments/lander/${item}.yaml:
      deps:
        - reports/${item}/summary.json
        - reports/${item}/videos
        - results/${item}
        - runs/${item}
      # Git holds it, since `dvc pull` fails on an output of DVC's that was never made.
      outs:
        - receipts/${item}.json:
            cache: false
            persist: true
