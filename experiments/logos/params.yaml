logos:
  # With `own: true`, the PNG and JPEG files in `images` take the place of the packaged artwork.
  own: false
  images: experiments/logos/images
  # Packaged logos of each kind in each split.
  counts:
    geometric: {train: 20, validation: 10, test: 40}
    text: {train: 20, validation: 10, test: 40}
    flat: {train: 20, validation: 10, test: 40}
    gradient: {train: 20, validation: 10, test: 40}
    complex: {train: 20, validation: 10, test: 40}
    wordmark: {train: 20, validation: 10, test: 40} # npm downloads these
    jpeg: {train: 20, validation: 10, test: 40}

experiments:
  - logos-presets
  - logos-geometric
  - logos-curriculum

defaults:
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
    agent: {gamma: 1.0, ent_coef: 0.02}
    reward: {terms: {quality: {weight: 0.05}}}
    env: {id: "rlrepro.studies.logos.v1.env:Logos-v1"}
    evaluation:
      env: {kwargs: {split: test}, numbered: true}
      validation_env: {kwargs: {split: validation}, numbered: true}
