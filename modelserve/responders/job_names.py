"""The names of jobs that are looked up by modules which those jobs themselves import."""

GENERATE = "respond"
TUNE = "tune"
