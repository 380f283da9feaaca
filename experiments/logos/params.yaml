logos:
  # With `own: true`, the PNG and JPEG files in `images` take the place of the packaged artwork.
  own: false
  images: experiments/logos/images
  # Packaged logos of each kind in each split.
  counts:
    geometric: {train: 35, validation: 15, test: 50}
    text: {train: 35, validation: 15, test: 50}
    flat: {train: 35, validation: 15, test: 50}
    gradient: {train: 35, validation: 15, test: 50}
    complex: {train: 35, validation: 15, test: 50}
    jpeg: {train: 35, validation: 15, test: 50}

experiments:
  - logos-wide
  - logos-geometric
  - logos-curriculum

defaults:
  seeds: 5
  compress: true
  # All seeds are tested on the same logos, so the verdicts cover the luck of those too.
  items: {order: independent, by: logo}
  libraries: [vtracer, resvg_py, pillow]
  report:
    labels: [logo, setting]
    sections:
      - rlrepro.studies.logos.v1.sections:scores
      - rlrepro.studies.logos.v1.sections:gallery
      - rlrepro.studies.logos.v1.sections:kinds
  base:
    use: {agent: ppo-logos}
    # The best of five recipes on the validation logos, with seeds 100 and 101.
    agent: {gamma: 1.0, ent_coef: 0.02}
    reward: {terms: {quality: {weight: 0.05}}}
    env: {id: "rlrepro.studies.logos.v1.env:Logos-v1"}
    evaluation:
      env: {kwargs: {split: test}, numbered: true}
      validation_env: {kwargs: {split: validation}, numbered: true}
