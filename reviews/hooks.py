"""Imports every module of this app that declares a job, or registers with a hook or a registry."""

import reviews.adjudication.bulk
import reviews.agreement.drift_alerts
import reviews.emotion_naming.masked_sets
import reviews.figures.cache
