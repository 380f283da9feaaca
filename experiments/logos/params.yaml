logos:
  # With `own: true`, the PNG and JPEG files in `images` take the place of the packaged artwork.
  own: false
  images: experiments/logos/images
  # Packaged logos of each kind in each split.
  counts:
    geometric: {train: 48, validation: 30, test: 100}
    text: {train: 12, validation: 5, test: 50}
    flat: {train: 10, validation: 5, test: 50}
    gradient: {train: 10, validation: 5, test: 50}
    complex: {train: 10, validation: 5, test: 50}
    jpeg: {train: 12, validation: 5, test: 50}

experiments:
  - logos-geometric
  - logos-curriculum

defaults:
  seeds: 5
  # All seeds are tested on the same logos, so the verdicts cover the luck of those too.
  items: {order: independent, by: logo}
  libraries: [vtracer, resvg_py, pillow]
  report:
    labels: [logo, setting]
    sections:
      - rlrepro.studies.logos.sections:scores
      - rlrepro.studies.logos.sections:gallery
      - rlrepro.studies.logos.sections:kinds
      - rlrepro.studies.logos.sections:exploration
  base:
    use: {agent: ppo-logos}
    env: {id: "rlrepro.studies.logos.env:Logos-v0"}
    evaluation:
      env: {kwargs: {split: test}, numbered: true}
      validation_env: {kwargs: {split: validation}, numbered: true}
