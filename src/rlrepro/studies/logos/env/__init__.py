"""The environment `rlrepro.studies.logos.env:Logos-v0`, and all that its rewards depend on."""

import gymnasium

gymnasium.register("Logos-v0", entry_point=f"{__name__}.environment:LogoEnv")
